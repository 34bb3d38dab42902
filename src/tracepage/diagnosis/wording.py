"""A finding's words, made by its topic from its cause and its evidence."""

from collections import Counter
from functools import lru_cache
from typing import cast

from tracepage.diagnosis.breaks.evidence import Broke
from tracepage.diagnosis.phrases import Wording
from tracepage.diagnosis.ranks.evidence import Diverged
from tracepage.diagnosis.ranks.words import divergence
from tracepage.diagnosis.topics import TOPIC_OF
from tracepage.model.finding import AnyFinding, Finding
from tracepage.spelling import brief_duration, duration, plural

FEW_CONSEQUENCES = 3


@lru_cache(maxsize=128)  # the pages, the trace, the summary and the Markdown each ask
def wording_of(finding: AnyFinding) -> Wording:
    if isinstance(finding.evidence, Diverged):
        return divergence(cast(Finding[Diverged], finding), wording_of)
    evidence = type(finding.evidence)
    return TOPIC_OF[evidence].words[evidence](finding)


def run_cost_of(finding: AnyFinding) -> str:
    """Empty if no profile measured it."""
    if finding.run_seconds is None:
        return ""
    is_a_bound = isinstance(finding.evidence, Broke) and finding.evidence.is_cost_a_bound
    return f"{'up to ' if is_a_bound else ''}{brief_duration(finding.run_seconds)} of run time"


def cost_of(finding: AnyFinding) -> str:
    """Its run time if a profile measured that, and else its compile time. Empty if it has neither."""
    return run_cost_of(finding) or (duration(finding.seconds) if finding.seconds else "")


def what_it_led_to(root: AnyFinding, consequences: list[AnyFinding], most: int | None = FEW_CONSEQUENCES) -> list[str]:
    """At most `most` lines to show beneath a root. Consequences that read alike share a line."""
    counts = list(Counter(_beneath(root, finding) for finding in consequences).items())
    told = [line if count == 1 else f"{line} ({count} findings)" for line, count in counts[:most]]
    if more := sum(count for _, count in counts[len(told) :]):
        told.append(f"And {plural(more, 'more finding')}.")
    return told


def _beneath(root: AnyFinding, finding: AnyFinding) -> str:
    title = wording_of(finding).title
    if not finding.is_like(root):
        return f"Led to: {title}"
    if title != wording_of(root).title:
        return f"Likewise: {title}"
    is_elsewhere = finding.place and root.place and finding.place.where != root.place.where
    return f"Likewise at {finding.place.where}." if finding.place and is_elsewhere else "Likewise in other compiles."
