"""A finding's words, made from its cause and its evidence."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from tracepage.model import evidence
from tracepage.model.finding import AnyFinding, Finding, Kind
from tracepage.reporting.wording import (
    breaks,
    caches,
    cudagraphs,
    export,
    failures,
    ranks,
    recompiles,
    slow,
    specializations,
    speed,
    xla,
)
from tracepage.reporting.wording.parts import Wording
from tracepage.spelling import brief_duration, plural

_Words = Callable[[Finding[Any]], Wording]

_BY_EVIDENCE: dict[type, _Words] = {
    evidence.Failed: failures.failure,
    evidence.Unfinished: failures.unfinished,
    evidence.Broke: breaks.graph_break,
    evidence.Recompiled: recompiles.recompile,
    evidence.HitLimit: recompiles.limit,
    evidence.Specialized: specializations.specialization,
    evidence.Repeated: slow.repetition,
    evidence.SlowStep: slow.step,
    evidence.SlowFallback: speed.fallback,
    evidence.TimeOutside: speed.outside,
    evidence.Overhead: speed.overhead,
    evidence.DeviceCopy: speed.device_copy,
    evidence.SlowGuards: speed.slow_guards,
    evidence.TinyGraphs: speed.tiny_graphs,
    evidence.Tuned: speed.tuned,
    evidence.MissedCache: caches.miss,
    evidence.BypassedCache: caches.bypass,
    evidence.ExportObstacle: export.obstacle,
    evidence.Assumed: export.assumed,
}
_BY_KIND: dict[Kind, _Words] = {
    Kind.RANK_DIVERGENCE: lambda finding: ranks.divergence(finding, _worded),
    Kind.CUDAGRAPH_SKIP: cudagraphs.skip,
    Kind.XLA_RECOMPILE: xla.recompile,
    Kind.XLA_HOST_SYNC: xla.host_read,
    Kind.XLA_FALLBACK: xla.fallback,
}


def _worded(finding: AnyFinding) -> Wording:
    return (_BY_KIND.get(finding.kind) or _BY_EVIDENCE[type(finding.evidence)])(finding)


wording_of = lru_cache(maxsize=128)(_worded)  # the pages, the trace, the summary and the Markdown each ask


def run_cost_of(finding: AnyFinding) -> str:
    """Empty if no profile measured it."""
    if finding.run_seconds is None:
        return ""
    is_a_bound = isinstance(finding.evidence, evidence.Broke) and finding.evidence.is_cost_a_bound
    return f"{'up to ' if is_a_bound else ''}{brief_duration(finding.run_seconds)} of run time"


def what_it_led_to(consequences: list[AnyFinding], most: int | None) -> list[str]:
    """A line for each of the first, as they stand beneath their root."""
    told = list(dict.fromkeys(f"Led to: {wording_of(finding).title}" for finding in consequences[:most]))
    if more := len(consequences) - len(told):
        told.append(f"And to {plural(more, 'more finding')}.")
    return told
