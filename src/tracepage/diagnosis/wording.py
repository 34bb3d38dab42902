"""A finding's words, made by its topic from its cause and its evidence."""

from functools import lru_cache
from typing import cast

from tracepage.diagnosis.breaks.evidence import Broke
from tracepage.diagnosis.ranks.evidence import Diverged
from tracepage.diagnosis.ranks.words import divergence
from tracepage.diagnosis.topics import TOPIC_OF
from tracepage.diagnosis.words import Wording
from tracepage.model.finding import AnyFinding, Finding
from tracepage.spelling import brief_duration, plural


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


def what_it_led_to(root: AnyFinding, consequences: list[AnyFinding], most: int | None) -> list[str]:
    """The lines to show beneath a root, for at most `most` of its consequences."""
    told = list(dict.fromkeys(_beneath(root, finding) for finding in consequences[:most]))
    if more := len(consequences) - len(told):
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
