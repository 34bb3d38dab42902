"""The words for a compile that failed or never ended."""

import re

from tracepage.compiles.failures import gist
from tracepage.model.evidence import Failed, Unfinished
from tracepage.model.finding import Finding
from tracepage.reporting.wording.parts import Wording, advice_of, as_code, lines, subject_of, viewer_links
from tracepage.spelling import clip

_GENERAL_ADVICE = (
    "Check that the function runs without `torch.compile`. If it does, exclude it with `torch.compiler.disable` and "
    "report the error to PyTorch with this report attached (`--bundle`)."
)


def failure(finding: Finding[Failed]) -> Wording:
    evidence, error = finding.evidence, finding.evidence.failure
    message = error.message.strip() or "no message logged"
    opening = re.split(r"\n\n|\n  Hint: ", message)[0]
    subject = subject_of(finding.function)
    if error.backward:
        subject = f"The backward of {subject}"
    outcome = "failed"
    if finding.function:
        outcome = "failed to compile and runs uncompiled" if error.suppressed else "failed to compile"
    return Wording(
        title=f"{subject} {outcome}: {clip(gist(error), 130)}",
        detail=lines(
            f"{error.type or 'Error'}: {clip(opening, 700)}",
            "The error was hidden by `suppress_errors`." if error.suppressed else None,
        ),
        advice=advice_of(finding) or _GENERAL_ADVICE,
        stacks=[("Your code", error.stack), ("Traceback", error.traceback), ("Called from", evidence.called_from)],
        listings=[("The whole message", message)],
        links=viewer_links("Full traceback", evidence.traceback),
    )


def unfinished(finding: Finding[Unfinished]) -> Wording:
    evidence = finding.evidence
    subject = f"the backward of {subject_of(finding.function)}" if evidence.backward else subject_of(finding.function)
    phase = f", in {evidence.phase}" if evidence.phase else ""
    detail = lines(
        f"Still running: {' › '.join(as_code(evidence.running[-4:]))}" if evidence.running else None,
        f"The last output was `{evidence.last_output.name}`." if evidence.last_output else None,
    )
    return Wording(
        title=f"The log ends while {subject} was compiling{phase}",
        detail=detail or "The compile started, and nothing more was logged.",
        advice=advice_of(finding),
        stacks=[("Called from", evidence.called_from)],
        links=viewer_links("The last output", evidence.last_output),
    )
