"""The words for recompiles, and for the limit on them."""

import re

from tracepage.compiles.titles import subject_of
from tracepage.diagnosis.foreign_names import in_words
from tracepage.diagnosis.phrases import Wording, advice_of, as_code, explanation_of, foreign_line, lines, phrase_of
from tracepage.diagnosis.recompiles.evidence import Course, GuardDifference, HitLimit, Recompiled
from tracepage.diagnosis.recompiles.guard_words import change_in_words, history
from tracepage.model.finding import Finding, Severity, Trait
from tracepage.model.reasons import Change
from tracepage.model.shapes import spoken
from tracepage.spelling import after, clip, some, times
from tracepage.urls import Link, diff_page, function_page

_DISPATCH_KEYS = re.compile(r"Tensor, DispatchKeySet\(.*?\), ")
_HARMLESS = "One extra compile is harmless, as long as no more follow."
_NO_REASON = "What kept changing is not shown here; `TORCH_LOGS=recompiles` prints it."
_COURSES = {
    Course.SETTLED: "The recompiles have settled: this change needs no further compile.",
    Course.ONCE: "The function recompiled for this reason once, and not again before the log ended.",
    Course.PAUSED: "The recompiles had stopped well before the log ended, but a new value would cause another.",
    Course.ONGOING: "The function was still recompiling when the log ended.",
    Course.STOPPED: "The recompiles went on until torch refused to compile more.",
    Course.UNKNOWN: "",
}


def recompile(finding: Finding[Recompiled]) -> Wording:
    evidence, guards = finding.evidence, finding.evidence.guards
    if not guards:
        return _unexplained(finding)
    happened = f"recompiled {times(evidence.times)}" if evidence.times else "had to recompile"
    advice = advice_of(finding)
    if finding.severity is Severity.INFO and not finding.diagnosis.is_normal:
        advice = after(f"{_HARMLESS} To avoid it:", advice) if finding.diagnosis.cures else _HARMLESS
    failed = (f"[{blamed.id}] {blamed.guard.text}" for blamed in evidence.blamed)
    hint = guards[0].hint
    reason, values = (
        in_words(text, guards[0].subject, evidence.subject_in_words)
        for text in (phrase_of(finding) or change_in_words(guards[0]), _what_changed(finding))
    )
    return Wording(
        title=f"{subject_of(finding.function)} {happened} because {reason}",
        detail=lines(
            values,
            explanation_of(finding),
            _COURSES[evidence.course],
            foreign_line(guards[0].stack) if finding.severity is not Severity.INFO else None,
            f"Torch's hint: {hint}" if hint and not finding.cause else None,
        ),
        advice=advice,
        stacks=[("Guard added at", guards[0].stack), ("Called from", evidence.called_from)],
        listings=[("The guard that explains each recompile", lines(*failed)), ("Torch's hint", hint or "")],
        links=_links(finding),
    )


def _what_changed(finding: Finding[Recompiled]) -> str:
    evidence, first = finding.evidence, finding.evidence.guards[0]
    subjects = list(dict.fromkeys(clip(spoken(guard.subject), 100) for guard in evidence.guards))
    if finding.has(Trait.VALUES_SAY_NOTHING):
        return ""
    if len(subjects) > 1:
        return f"The change showed in {some(as_code(subjects), 3)}."
    if first.change is Change.CONDITION or (first.change is Change.UNKNOWN and not finding.cause):
        return f"The earlier compile assumed `{clip(spoken(first.text), 300)}`."
    values = evidence.values or [value for value in (first.old, first.new) if value is not None]
    told = clip(history(first, values, is_whole=evidence.has_last_value or first.new is not None), 400)
    return f"{told} (there may have been others, which torch did not log)" if told and evidence.lacks_values else told


def _unexplained(finding: Finding[Recompiled]) -> Wording:
    evidence = finding.evidence
    happened = phrase_of(finding) or f"recompiled {times(evidence.times)}, and torch logged no reason"
    return Wording(
        title=f"{subject_of(finding.function)} {happened}",
        detail=explanation_of(finding) or _without_a_reason(evidence),
        advice=advice_of(finding),
        stacks=[("Called from", evidence.called_from)],
        listings=[("How the guards differ", lines(*_signed(evidence.difference)))] if evidence.difference else [],
        links=_links(finding),
    )


def _links(finding: Finding[Recompiled]) -> list[Link]:
    evidence, place = finding.evidence, finding.function.place if finding.function else None
    links = [Link("Compiles side by side", function_page(place))] if place else []
    if evidence.guards_before and evidence.guards_after:
        links.append(Link("Diff of the guards", diff_page(evidence.guards_before, evidence.guards_after)))
    return links


def _signed(difference: GuardDifference, most: int | None = None) -> list[str]:
    return [f"- {line}" for line in difference.lost[:most]] + [f"+ {line}" for line in difference.gained[:most]]


def _without_a_reason(evidence: Recompiled) -> str:
    difference = evidence.difference
    if difference is None:
        return "The log lacks the guards of this compile or the one before, so they cannot be compared."
    if not difference.differs:
        return "The guards differ only in the identity of objects, as when each instance is compiled separately."
    examples = (f"`{clip(_DISPATCH_KEYS.sub('', line), 240)}`" for line in _signed(difference, 1))
    return lines(f"The guards of [{difference.earlier}] and [{difference.later}] differ:", *examples)


def limit(finding: Finding[HitLimit]) -> Wording:
    evidence = finding.evidence
    reason = recompile(evidence.main_reason) if evidence.main_reason else None
    title = f"{subject_of(finding.function)} hit the recompile limit"
    effect = (
        "torch raised an error"
        if evidence.raised
        else "a call that matches no earlier compile runs without `torch.compile`"
    )
    no_main_reason = (
        "No single reason dominates: several reasons together used up the limit."
        if evidence.has_reasons
        else _NO_REASON
    )
    stopped = f"After {evidence.compiles} compiles torch stopped" if evidence.compiles > 1 else "Torch stopped"
    return Wording(
        title=title if evidence.raised else f"{title} and now runs uncompiled",
        detail=lines(
            f"{stopped}, and {effect}.",
            f"{reason.title}." if reason else no_main_reason,
            explanation_of(finding),
        ),
        advice=advice_of(finding),
        stacks=[("Called from", evidence.called_from)],
        links=reason.links[:1] if reason else [],
    )
