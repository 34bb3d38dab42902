"""A GPU is rarely at hand, so what can be known of the programs for it without one is checked here."""

import pytest
from record_gpu import PROGRAMS, source_of
from workspace import declared

from tracepage.diagnosis.topics import CAUSES


@pytest.mark.parametrize("name", sorted({file.stem for file in PROGRAMS.glob("*.py")} - {"device"}))
def test_it_names_real_causes_and_only_cures_of_those(name):
    causes = [CAUSES[cause] for cause in declared(source_of(name), "SHOWS") or ()]
    assert causes or declared(source_of(name), "KERNELS") is not None
    assert set(declared(source_of(name), "CURES") or ()) <= {cure.name for cause in causes for cure in cause.cures}
