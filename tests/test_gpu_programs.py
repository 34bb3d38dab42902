"""A GPU is rarely at hand, so what can be known of the programs for it without one is checked here."""

import pytest
from record_gpu import PROGRAMS, declared

from tracepage.diagnosis.topics import TOPICS

CAUSES = {cause.name: cause for topic in TOPICS for cause in topic.causes}


@pytest.mark.parametrize("name", sorted({file.stem for file in PROGRAMS.glob("*.py")} - {"device"}))
def test_it_names_real_causes_and_only_cures_of_those(name):
    causes = [CAUSES[cause] for cause in declared(name, "SHOWS") or ()]
    assert causes or declared(name, "KERNELS") is not None
    assert set(declared(name, "CURES") or ()) <= {cure.name for cause in causes for cure in cause.cures}
