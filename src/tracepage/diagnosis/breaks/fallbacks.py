"""What is advised where no cause has a cure."""

from msgspec.structs import replace

from tracepage.diagnosis.breaks.evidence import Broke
from tracepage.diagnosis.cause import AnyCure, Cure
from tracepage.diagnosis.fallbacks import IN_A_LIBRARY, offer_as_a_last_resort
from tracepage.diagnosis.library_calls.cures import COMPILE_THE_MODULES
from tracepage.model.finding import Finding, Severity
from tracepage.model.stack import innermost_outside_torch

REWRITE: AnyCure = Cure(
    "rewrite-the-line", "Move this line out of the compiled function, or write it with tensor operations.", edits=True
)
_SPLIT_THE_BLOCK: AnyCure = Cure(
    "compile-around-the-block",
    "The break itself is intended, but torch cannot resume inside a loop or a `with` or `try` block. Compile the "
    "code before and after the call as functions of their own, and leave the loop or block in Python.",
    safe=True,
)


def fall_back(finding: Finding[Broke]) -> None:
    if finding.severity is Severity.INFO:
        return
    if finding.diagnosis.is_normal:
        finding.diagnosis = replace(finding.diagnosis, cures=(_SPLIT_THE_BLOCK.offer(None),))
        return
    stack = finding.evidence.graph_break.stack
    at_fault = innermost_outside_torch(stack)
    if at_fault or not stack:  # a line of torch's own cannot be rewritten
        offer_as_a_last_resort(finding, REWRITE, at_fault.library if at_fault else None)


CURES = [REWRITE, _SPLIT_THE_BLOCK, IN_A_LIBRARY, COMPILE_THE_MODULES]
