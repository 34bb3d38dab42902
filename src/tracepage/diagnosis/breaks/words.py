"""The words for a graph break."""

import re
from typing import Any

from tracepage.compiles.titles import subject_of, title_of, without_a_name
from tracepage.diagnosis.breaks.evidence import Broke
from tracepage.diagnosis.breaks.families import in_plain_words
from tracepage.diagnosis.phrases import (
    Wording,
    advice_of,
    as_code,
    explanation_of,
    foreign_line,
    lines,
    origins_of,
    phrase_of,
)
from tracepage.model.finding import Finding, Severity, Trait
from tracepage.model.stack import Origin
from tracepage.spelling import clip, some
from tracepage.urls import Link

_LOGGED_MESSAGE = re.compile(r"Logger.*?args: \[ConstantVariable\(str: (['\"].*?['\"])\)")
_MOST_RESUMED = 4
_LONGEST_EXPLANATION = 5000


def graph_break(finding: Finding[Broke]) -> Wording:
    logged = finding.evidence.graph_break
    hints = "" if _shows_the_hints(finding) else "\n".join(logged.hints)
    return Wording(
        title=f"{_what_happened(finding)}: {why_it_broke(finding)}",
        detail=_detail(finding),
        advice=_advice(finding),
        stacks=[("Reached from", stack) for stack in finding.evidence.stacks],
        listings=[("Hints from torch", hints), ("Debug context", logged.context or "")],
        links=[Link("Torch's page on this break", logged.url)] if logged.url else [],
    )


def _what_happened(finding: Finding[Broke]) -> str:
    site = finding.evidence.graph_break.site
    place, is_at_the_call = finding.place, finding.has(Trait.AT_THE_CALL)
    if finding.evidence.uncompiled and not is_at_the_call:
        return f"{subject_of(finding.evidence.uncompiled)} runs uncompiled after a graph break"
    if site and site.origin is not Origin.USER and not is_at_the_call:
        return f"Graph break inside {site.where}"
    if place is None:
        return "Graph break"
    if unnamed := without_a_name(place):
        return f"Graph break in {unnamed}"
    # The innermost function that was compiled on the way to the break knows its class.
    for function in reversed(finding.evidence.callers):
        frame = function.shown_place
        if function.class_name and frame and (frame.file, frame.plain_function) == (place.file, place.plain_function):
            return f"Graph break in `{function.class_name}.{place.plain_function}`"
    return f"Graph break in `{place.plain_function}`"


def why_it_broke(finding: Finding[Any]) -> str:
    return phrase_of(finding) or in_plain_words(finding.evidence.graph_break)


def _detail(finding: Finding[Broke]) -> str:
    evidence, logged = finding.evidence, finding.evidence.graph_break
    told = [_torchs_words(finding)]
    told.insert(0, foreign_line(logged.stack) or "")
    if message := _LOGGED_MESSAGE.search(logged.context or ""):
        told.insert(0, f"The call logs {clip(message[1], 300)}")
    told += [explanation_of(finding), *origins_of(evidence.symbols)]
    if logged.inside:
        operator = logged.inside.rpartition(".")[2]
        told.insert(
            0, f"The break is inside `{operator}`, so the whole function that `{operator}` calls runs uncompiled."
        )
    if evidence.uncompiled:
        effect = f" ({logged.effect})" if logged.effect else ""
        told.append(f"Torch could not resume tracing after the break{effect}.")
    if logged.inferred:
        line = (
            "the break is at this line or in a function that it calls"
            if logged.site
            else "tracepage cannot work out the line either"
        )
        told.append(f"This version of torch logs no line for a break; {line}.")
    callers = list(dict.fromkeys(map(title_of, evidence.callers)))
    if len(callers) > 1:
        told.append(f"Torch hit this break while compiling {some(as_code(callers))}.")
    resumed = list(dict.fromkeys(map(title_of, evidence.resumed)))
    if resumed:
        more = f"; and {len(resumed) - _MOST_RESUMED} more" if len(resumed) > _MOST_RESUMED else ""
        told.append(f"Compiled separately: {'; '.join(resumed[:_MOST_RESUMED])}{more}.")
    return lines(*told)


def _torchs_words(finding: Finding[Broke]) -> str:
    """If the cause is unknown, torch's message is all that the reader has, so it is given in full."""
    logged = finding.evidence.graph_break
    if not finding.cause:
        whole = f"{logged.reason}: {logged.explanation}" if logged.explanation else logged.reason
        return f"Torch says: {clip(whole, _LONGEST_EXPLANATION)}"
    explanation = (logged.explanation or "").partition("\n\n")[0]
    reason = logged.reason.removesuffix(", consider setting:")  # the setting is on the next line, which is not kept
    return f"{reason}: {clip(explanation, 500)}" if explanation else clip(reason, 500)


def _shows_the_hints(finding: Finding[Broke]) -> bool:
    return not finding.cause and finding.severity is not Severity.INFO


def _advice(finding: Finding[Broke]) -> str:
    advice = advice_of(finding) or "This break is in torch's own code, and is normal."
    hints = finding.evidence.graph_break.hints if _shows_the_hints(finding) else ()
    return lines(advice, *(f"Torch's hint: {' '.join(hint.split())}" for hint in hints))
