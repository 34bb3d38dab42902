"""Where the time went."""

import pytest
from support import cache_run, compiles_in

from tracepage.model.spans import Phase


@pytest.mark.parametrize("version", ["2.5.1", "2.13.0"])
def test_phases_add_up_to_the_compile(version):
    [compile] = compiles_in([cache_run("1cold", version)])
    phases, metrics = compile.phases, compile.metrics
    assert sum(phases.values()) == pytest.approx(compile.seconds)
    assert phases[Phase.BACKWARD] == pytest.approx(compile.backward[0].seconds)
    assert phases[Phase.DYNAMO] == pytest.approx(metrics.seconds - metrics.backend, abs=0.05)
    assert phases[Phase.CODEGEN] + phases.get(Phase.KERNELS, 0) == pytest.approx(metrics.codegen, rel=0.1)
