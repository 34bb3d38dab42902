"""Every scenario keeps its cause when it is renamed, wrapped over lines, commented and given temporaries."""

import pytest
from prove import diagnosed_in, run, runs_on_this_torch
from respelling import respelled
from scenarios import SCENARIOS, script_of


@pytest.mark.parametrize("name", sorted(script.parent.name for script in SCENARIOS.glob("*/scenario.py")))
def test_the_cause_stays(name, tmp_path):
    script = respelled(script_of(name))
    if not runs_on_this_torch(script):
        pytest.skip("this torch does not show the cause")
    (tmp_path / "scenario.py").write_text(script, encoding="utf-8")
    ran = run(script)
    diagnosed = diagnosed_in(tmp_path, ran)
    assert diagnosed.finding_of(name), ([finding.cause for finding in diagnosed.findings], ran.errors)
