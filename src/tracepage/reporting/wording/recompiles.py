"""The words for recompiles, and for the limit on them."""

import re

from tracepage.model.evidence import GuardDifference, HitLimit, Recompiled
from tracepage.model.finding import Finding
from tracepage.reporting.urls import Link, diff_page, function_page
from tracepage.reporting.wording.guards import change_in_words, history, variable_of
from tracepage.reporting.wording.parts import Wording, advice_of, lines, subject_of
from tracepage.spelling import clip, plural, times

_DISPATCH_KEYS = re.compile(r"Tensor, DispatchKeySet\(.*?\), ")
_GENERAL_ADVICE = "The guard above is a condition that the compiled code relies on. Keep it true from call to call."


def recompile(finding: Finding[Recompiled]) -> Wording:
    evidence, guards = finding.evidence, finding.evidence.guards
    happened = f"{subject_of(finding.function)} recompiled {times(evidence.times)}"
    if not guards:
        return Wording(
            title=f"{happened}, and torch logged no reason",
            detail=_without_a_reason(evidence),
            advice=advice_of(finding),
            stacks=[("Called from", evidence.called_from)],
            listings=[("How the guards differ", lines(*_signed(evidence.difference)))] if evidence.difference else [],
            links=_links(finding),
        )
    pinned_at = f" at {evidence.pinned_at.where}" if evidence.pinned_at else ""
    advice = advice_of(finding, of=variable_of(guards[-1]), dim=guards[-1].dimension, pinned_at=pinned_at)
    failed = (f"[{blamed.id}] {blamed.guard.text}" for blamed in evidence.blamed)
    return Wording(
        title=f"{happened} because {change_in_words(guards[0])}",
        detail=lines(clip(history(guards), 400), f"Failed guard: `{clip(guards[0].text, 400)}`"),
        advice=advice or _GENERAL_ADVICE,
        stacks=[("Guard added at", guards[0].stack), ("Called from", evidence.called_from)],
        listings=[("The guard that explains each recompile", lines(*failed))],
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
        if evidence.after_failure_of:
            return f"[{evidence.after_failure_of}] failed, so the next call compiled it again."
        return "The log lacks the guards of this compile or the one before, so they cannot be compared."
    if not difference.differs:
        return "The guards differ only in the identity of objects, as when each instance is compiled apart."
    examples = (f"`{clip(_DISPATCH_KEYS.sub('', line), 240)}`" for line in _signed(difference, 1))
    return lines(f"The guards of [{difference.earlier}] and [{difference.later}] differ:", *examples)


def limit(finding: Finding[HitLimit]) -> Wording:
    evidence = finding.evidence
    reason = recompile(evidence.main_reason) if evidence.main_reason else None
    title = f"{subject_of(finding.function)} hit the recompile limit"
    effect = (
        "torch raised an error" if evidence.raised else "a call that fits none of them runs without `torch.compile`"
    )
    return Wording(
        title=title if evidence.raised else f"{title} and now runs uncompiled",
        detail=lines(
            f"After {plural(evidence.compiles, 'compile')} torch stopped, and {effect}.",
            f"{reason.title}." if reason else None,
        ),
        advice=advice_of(finding),
        stacks=[("Called from", evidence.called_from)],
        links=reason.links[:1] if reason else [],
    )
