"""The words for a compile that failed or never ended."""

import re

from tracepage.compiles.errors import error_line
from tracepage.compiles.titles import subject_of
from tracepage.diagnosis.breaks.families import error_in_plain_words
from tracepage.diagnosis.export.words import torchs_suggestions
from tracepage.diagnosis.failures.evidence import Failed, Unfinished
from tracepage.diagnosis.phrases import (
    Wording,
    advice_of,
    as_code,
    explanation_of,
    foreign_line,
    lines,
    origins_of,
    phrase_of,
    viewer_links,
)
from tracepage.diagnosis.recompiles.guard_words import change_in_words, history
from tracepage.diagnosis.torchs_advice import advice_in, without_advice
from tracepage.model.finding import Finding, Trait
from tracepage.model.reasons import GuardFailure
from tracepage.model.shapes import spoken
from tracepage.model.spans import Phase
from tracepage.spelling import clip

_END_OF_THE_OPENING = re.compile(r"(?<!:)\n\n|\n  Hint: | If you're using |\nSuggested fixes")
_END_OF_THE_ERROR = re.compile(
    r"^\s*(?:from user code:|Developer debug context:|For more details about|Set TORCH|Original traceback:)",
    re.MULTILINE,
)
_LONGEST_ERROR = 3000


def _what_was_new(guard: GuardFailure) -> str:
    values = history(guard, [guard.old, guard.new], is_whole=True) if guard.old and guard.new else ""
    return f"Earlier calls compiled without an error. In this call, {change_in_words(guard)}" + (
        f" ({values})." if values else "."
    )


def _is_understood(finding: Finding[Failed]) -> bool:
    return bool(finding.cause) and not finding.has(Trait.ONLY_A_CATEGORY)


def _error_in_words(finding: Finding[Failed]) -> str:
    """Where the cause is unknown, the error is all that the reader has, so it is given whole."""
    error = finding.evidence.failure
    message, told = error.message.strip() or "no message logged", error_line(error)
    if _is_understood(finding):
        shown = clip(" ".join(_END_OF_THE_OPENING.split(message)[0].split()), 700)
    else:
        own = _END_OF_THE_ERROR.split(without_advice(message))[0]
        shown = clip("\n".join(line.strip() for line in own.splitlines() if line.strip()), _LONGEST_ERROR)
    is_shown = told == error.type or " ".join(told.split()) in " ".join(shown.split())
    return lines(None if is_shown else clip(told, 400), f"{error.type or 'Error'}: {spoken(shown)}")


def failure(finding: Finding[Failed]) -> Wording:
    evidence, error = finding.evidence, finding.evidence.failure
    message = error.message.strip() or "no message logged"
    told = error_line(error)
    subject = "The program" if finding.has(Trait.AT_RUN_TIME) else subject_of(finding.function)
    if error.backward:
        subject = f"The backward of {subject}"
    outcome, hidden = "failed", None
    if error.backward and error.suppressed:
        outcome, hidden = (
            "failed to compile",
            "Torch carried on, because the backward may never be needed. Calling `backward()` would raise this error.",
        )
    elif error.suppressed:
        outcome, hidden = "failed to compile and runs uncompiled", "The error was hidden by `suppress_errors`."
    elif error.at_run_time and not finding.has(Trait.AT_RUN_TIME):
        subject, outcome = "The program", "failed at run time, in compiled code"
        hidden = "Compiling had already finished, so this is not a failed compile."
    elif finding.function and finding.function.place:
        outcome = "failed to compile"
    return Wording(
        title=f"{subject} {outcome}: {phrase_of(finding) or error_in_plain_words(error) or clip(spoken(told), 130)}",
        detail=lines(
            explanation_of(finding),
            *origins_of(evidence.symbols),
            foreign_line(error.stack),
            None if error.is_inferred else _error_in_words(finding),
            torchs_suggestions(message) if _is_understood(finding) else None,
            hidden,
            _what_was_new(evidence.changed) if evidence.changed else None,
        ),
        advice=lines(advice_of(finding), *(() if _is_understood(finding) else advice_in(message))),
        stacks=[("Your code", error.stack), ("Traceback", error.traceback), ("Called from", evidence.called_from)],
        listings=[] if error.is_inferred else [("The whole message", message)],
        links=viewer_links("Full traceback", evidence.traceback),
    )


def unfinished(finding: Finding[Unfinished]) -> Wording:
    evidence = finding.evidence
    subject = f"the backward of {subject_of(finding.function)}" if evidence.backward else subject_of(finding.function)
    phase = f", in {evidence.phase}" if evidence.phase else ""
    title = f"The log ends while {subject} was compiling{phase}"
    if evidence.was_interrupted:
        doing = "being traced by Dynamo" if evidence.phase is Phase.DYNAMO else f"compiling{phase}"
        title = f"The run was interrupted while {subject} was {doing}"
    detail = lines(
        "The run was stopped from outside, for instance by Ctrl-C." if evidence.was_interrupted else None,
        None
        if evidence.was_interrupted
        else "The compile's time is counted only up to the last record in the log, so it may have run for longer.",
        f"Still running: {' › '.join(as_code(evidence.running[-4:]))}" if evidence.running else None,
        f"The last output was `{evidence.last_output.name}`." if evidence.last_output else None,
        f"The processes that compile kernels last said: {clip(evidence.workers, 300)}" if evidence.workers else None,
    )
    return Wording(
        title=title,
        detail=detail,
        advice=advice_of(finding),
        stacks=[("Called from", evidence.called_from)],
        links=viewer_links("The last output", evidence.last_output),
    )
