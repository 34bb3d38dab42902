"""The words for a graph break."""

import re

from tracepage.model.evidence import Broke
from tracepage.model.finding import Finding, Severity
from tracepage.model.stack import Origin
from tracepage.reporting.urls import Link
from tracepage.reporting.wording.parts import Wording, advice_of, as_code, lines, phrase_of, subject_of, title_of
from tracepage.spelling import clip, some

_CALLED = re.compile(r"module: ([\w.]+), qualname: ([\w.<>]+)")
_USELESS_HINT = re.compile(r"report an issue|file an issue|Dynamo bug|is fundamental|may be possible to write Dynamo")
_GENERAL_ADVICE = "Move this code out of the compiled function, or rewrite it with tensor operations."
_MOST_RESUMED = 4


def graph_break(finding: Finding[Broke]) -> Wording:
    logged = finding.evidence.graph_break
    return Wording(
        title=f"{_what_happened(finding)}: {_why(finding)}",
        detail=_detail(finding.evidence),
        advice=_advice(finding),
        stacks=[("Reached from", stack) for stack in finding.evidence.stacks],
        listings=[("Hints from torch", "\n".join(logged.hints)), ("Debug context", logged.context or "")],
        links=[Link("Torch's page on this break", logged.url)] if logged.url else [],
    )


def _what_happened(finding: Finding[Broke]) -> str:
    site = finding.evidence.graph_break.site
    if finding.evidence.uncompiled:
        return f"{subject_of(finding.evidence.uncompiled)} runs uncompiled after a graph break"
    if site and site.origin is not Origin.USER:
        return f"Graph break inside {site.where}"
    return f"Graph break in `{finding.place.plain_function}`" if finding.place else "Graph break"


def _why(finding: Finding[Broke]) -> str:
    logged = finding.evidence.graph_break
    if phrase := phrase_of(finding):
        return phrase
    if called := _CALLED.search(logged.context or ""):
        return f"a call to `{called[1]}.{called[2]}`, which Dynamo does not trace"
    return clip(logged.reason, 110)


def _detail(evidence: Broke) -> str:
    logged = evidence.graph_break
    explanation = (logged.explanation or "").partition("\n\n")[0]
    told = [f"{logged.reason}: {clip(explanation, 500)}" if explanation else clip(logged.reason, 500)]
    if evidence.uncompiled:
        effect = f" ({logged.effect})" if logged.effect else ""
        told.append(f"Torch could not resume after it{effect}.")
    if logged.inferred:
        line = (
            "the break is at this line or in a function that it calls" if logged.site else "nor can one be worked out"
        )
        told.append(f"This torch logs no line for a break; {line}.")
    callers = list(dict.fromkeys(map(title_of, evidence.callers)))
    if len(callers) > 1:
        told.append(f"Hit while compiling {some(as_code(callers))}.")
    resumed = list(dict.fromkeys(map(title_of, evidence.resumed)))
    if resumed:
        more = f"; and {len(resumed) - _MOST_RESUMED} more" if len(resumed) > _MOST_RESUMED else ""
        told.append(f"Compiled separately: {'; '.join(resumed[:_MOST_RESUMED])}{more}.")
    return lines(*told)


def _advice(finding: Finding[Broke]) -> str:
    evidence, site = finding.evidence, finding.evidence.graph_break.site
    if finding.severity is Severity.INFO:
        return "This break is in torch's own code, and is normal." if evidence.is_torchs_own else advice_of(finding)
    hints = [hint for hint in evidence.graph_break.hints if not _USELESS_HINT.search(hint)]
    if site and site.origin is Origin.LIBRARY:
        in_place = advice_of(finding) or " ".join(hints[:1]) or _GENERAL_ADVICE
        avoid = f"The break is in a library: try a newer version, or a setting that avoids {site.where}."
        return f"{avoid} If you can edit it: {in_place}"
    advice = advice_of(finding) or " ".join(hints[:2]) or _GENERAL_ADVICE
    if evidence.uncompiled:
        advice += " Or move the loop or block around it out of the compiled function."
    return advice
