"""What is advised for an export where no cause has a cure. An export is one graph, so nothing can be left out of it."""

import re

from msgspec.structs import replace

from tracepage.diagnosis.cause import AnyCure, Cure, blanks_for
from tracepage.model.finding import AnyFinding, Diagnosis
from tracepage.model.text import Public

_ONLY_FOR_COMPILING = re.compile(r"torch\.compile\b|compiler\.disable|fullgraph|backend=|mode=|\.compile\(\)")

_IN_OWN_CODE: AnyCure = Cure(
    "rewrite-for-export",
    "Call the module on the example inputs without export. If that fails too, or the error is about the arguments of "
    "export, fix what the error names. If not, write this step with tensor operators only, or move it out of "
    "`forward`.",
)
_IN_A_LIBRARY: AnyCure = Cure(
    "export-around-the-library",
    "The line at fault is inside `{library}`. Look for a setting, an export recipe or a newer version of that "
    "library that avoids the line. Until then, export the submodules that do not reach this line.",
)
CURES = [_IN_OWN_CODE, _IN_A_LIBRARY]


def for_export(diagnosis: Diagnosis, library: str | None = None) -> Diagnosis:
    """Drops each cure whose words speak of `torch.compile` or its options, and offers a fallback if no cure is left."""
    if cures := tuple(cure for cure in diagnosis.cures if not _ONLY_FOR_COMPILING.search(cure.text)):
        return replace(diagnosis, cures=cures)
    blanks = diagnosis.blanks | blanks_for([], {"library": library})
    cure = _IN_A_LIBRARY if Public("library") in blanks else _IN_OWN_CODE
    return replace(diagnosis, cures=(cure.offer(None),), blanks=blanks)


def fall_back(finding: AnyFinding) -> None:
    finding.diagnosis = for_export(finding.diagnosis)
