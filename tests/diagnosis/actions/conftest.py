"""Makes the patch of one cure for a program as people write it. `test_proofs.py` has what the patches do."""

from functools import partial

import pytest

from tracepage.diagnosis.patching import patch_for
from tracepage.diagnosis.topics import CURES
from tracepage.inputs.source_files import find_under
from tracepage.model.compile import Function
from tracepage.model.finding import Diagnosis, Finding, Kind, Severity
from tracepage.model.stack import Frame
from tracepage.source_code.files import SourceCode


@pytest.fixture
def patch(tmp_path):
    """The line at fault ends in `#!`, and the compiled function is `f`, or the `forward` of `Net`."""

    def make(cure, text, **blanks):
        lines = text.split("\n")
        at_fault = next((number for number, line in enumerate(lines, 1) if "#!" in line), 1)
        name = "forward" if "def forward" in text else "f"
        start = next((number for number, line in enumerate(lines, 1) if f"def {name}(" in line), 1)
        (tmp_path / "train.py").write_bytes(text.replace("#!", "").encode())
        place = Frame("/project/train.py", at_fault, name, lines[at_fault - 1].replace("#!", ""))
        compiled = Function(id="f", lineage=(), place=Frame(place.file, start, name), class_name="Net")
        finding = Finding(
            kind=Kind.GRAPH_BREAK,
            severity=Severity.WARNING,
            diagnosis=Diagnosis(blanks=blanks),
            evidence=None,
            plain_identity="",
            function=compiled,
            place=place,
        )
        return patch_for(finding, CURES[cure], SourceCode(partial(find_under, tmp_path), lambda: [place]))

    return make


@pytest.fixture
def patched(patch):
    def make(cure, text, **blanks):
        made = patch(cure, text, **blanks)
        return made and "".join(made.texts.values())

    return make
