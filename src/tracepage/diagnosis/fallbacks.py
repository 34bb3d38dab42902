"""The last resort for a finding whose cause is unknown, or has no cure that fits."""

from msgspec.structs import replace

from tracepage.diagnosis.cause import AnyCure, Cure, blanks_for
from tracepage.model.finding import AnyFinding
from tracepage.model.stack import Origin
from tracepage.model.text import Public

IN_A_LIBRARY: AnyCure = Cure(
    "call-the-library-outside",
    "The line at fault is inside `{library}`, which your compiled function calls. Move that call out of the compiled "
    "function, and compile only the modules that do the heavy work.",
    gives_up="That call then runs uncompiled.",
    safe=True,
)


def offer_as_a_last_resort(finding: AnyFinding, cure: AnyCure | None, library: str | None = None) -> None:
    """A library's line cannot be edited, so the advice there is to move the user's call, if that call is compiled."""
    blanks = finding.diagnosis.blanks | blanks_for([], {"library": library})
    if Public("library") in blanks:
        cure = IN_A_LIBRARY if _is_called_by_compiled_code(finding) else None
    finding.diagnosis = replace(finding.diagnosis, cures=(cure.offer(None),) if cure else (), blanks=blanks)


def _is_called_by_compiled_code(finding: AnyFinding) -> bool:
    function = finding.function.shown_place if finding.function else None
    return bool(function and function.origin is Origin.USER and finding.place and finding.place.origin is Origin.USER)
