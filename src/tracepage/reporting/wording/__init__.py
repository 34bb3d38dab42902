"""A finding's words, made from its cause and its evidence."""

from collections.abc import Callable
from typing import Any

from tracepage.model.finding import AnyFinding, Finding, Kind
from tracepage.reporting.wording import breaks, caches, export, failures, ranks, recompiles, specializations, xla
from tracepage.reporting.wording.parts import Wording

_BY_KIND: dict[Kind, Callable[[Finding[Any]], Wording]] = {
    Kind.FAILURE: failures.failure,
    Kind.UNFINISHED: failures.unfinished,
    Kind.GRAPH_BREAK: breaks.graph_break,
    Kind.RECOMPILE: recompiles.recompile,
    Kind.RECOMPILE_LIMIT: recompiles.limit,
    Kind.SPECIALIZATION: specializations.specialization,
    Kind.CACHE_MISS: caches.miss,
    Kind.CACHE_BYPASS: caches.bypass,
    Kind.EXPORT: export.obstacle,
    Kind.RANK_DIVERGENCE: lambda finding: ranks.divergence(finding, wording_of),
    Kind.XLA_RECOMPILE: xla.recompile,
    Kind.XLA_HOST_SYNC: xla.host_read,
    Kind.XLA_FALLBACK: xla.fallback,
}


def wording_of(finding: AnyFinding) -> Wording:
    return _BY_KIND[finding.kind](finding)
