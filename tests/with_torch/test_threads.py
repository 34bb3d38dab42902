"""The environment variable that a cure gives for every thread ends the cause in a thread."""

import shlex
import textwrap

import pytest
from prove import run
from scenarios import Diagnosed, script_of
from torch_names import release_of
from workspace import torch_version

from tracepage.diagnosis.settings_in_use import variable_for
from tracepage.diagnosis.topics import CURES

CURED_BY_A_VARIABLE = {
    "scalar-read": "capture-scalar-outputs",
    "data-dependent-size": "capture-dynamic-sizes",
    "module-counter": "allow-module-integers-to-vary",
    "static-parameters": "allow-dynamic-parameters",
}


@pytest.mark.skipif(release_of(torch_version()) < (2, 13), reason="these cures are not all offered for an older torch")
@pytest.mark.parametrize(("scenario", "cure"), CURED_BY_A_VARIABLE.items())
def test_in_a_thread(scenario, cure, tmp_path):
    body = textwrap.indent(script_of(scenario), "    ")
    script = f"import threading\n\ndef main():\n{body}\nthread = threading.Thread(target=main)\n"
    script += "thread.start()\nthread.join()\n"
    name, _, value = shlex.split(variable_for(CURES[cure].action))[0].partition("=")
    for settings, is_there in (({}, True), ({name: value}, False)):
        (tmp_path / "trace.log").write_bytes(run(script, **settings).log)
        finding = Diagnosed(tmp_path / "trace.log").finding_of(scenario)
        assert bool(finding) == is_there
        assert not finding or f"{name}=" in next(one.text for one in finding.diagnosis.cures if one.name == cure)
