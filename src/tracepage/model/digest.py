"""The small summary that a worker hands back for its rank."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tracepage.model.causes import CacheLookup
from tracepage.model.compile import InductorGraph, Phase, Status
from tracepage.model.finding import Finding
from tracepage.model.recording import Input
from tracepage.model.stack import Frame
from tracepage.model.words import ranges


class Setback(NamedTuple):
    """A failure, a fallback or a restart."""

    what: str
    reason: str
    place: Frame | None


@dataclass(slots=True, eq=False)
class Brief:
    """A compile. Its paths are relative to its rank's folder."""

    key: str
    id: str
    status: Status
    place: Frame | None
    user_place: Frame | None
    """The same, unless the function is a library's: then the user's line that led to it."""
    function_key: tuple[object, ...]
    title: str
    seconds: float | None
    page: str
    is_recompile: bool
    nested: bool
    graph: str | None
    setbacks: list[Setback]
    caches: list[CacheLookup]
    graphs: list[InductorGraph]
    start: int | None
    graph_hash: str | None


@dataclass(slots=True)
class Timing:
    total: float | None = None
    phases: dict[Phase, float] = field(default_factory=dict)
    recompiles: float = 0
    restarts: float = 0
    saved: float = 0


class GraphBrief(NamedTuple):
    hash: str
    instructions: int | None
    page: str
    path: str | None


class XlaBrief(NamedTuple):
    compilations: int | None
    executions: int | None
    graphs: list[GraphBrief]


@dataclass(slots=True)
class Digest:
    rank: int | None
    home: str
    """Its folder in the report, such as "rank_3/"; empty if it is the whole report."""
    inputs: list[Input]
    versions: dict[str, str]
    compiles: list[Brief]
    findings: list[Finding]
    timing: Timing
    break_sites: set[tuple[str, int | None]]
    failures: int
    gaps: list[str]
    """What this log cannot tell."""
    execution_order: list[int] | None = None
    """Positions in `compiles`."""
    config: dict[str, list[str]] = field(default_factory=dict)
    xla: XlaBrief | None = None
    dispatch: tuple[int, int] | None = None
    """Events and calls."""


class Totals(NamedTuple):
    compiles: int
    recompiles: int
    graph_breaks: int
    failures: int
    compile_seconds: float | None


@dataclass(slots=True)
class Result:
    """A whole run."""

    digests: list[Digest]
    findings: list[Finding]
    skipped: list[tuple[str, str]] = field(default_factory=list)
    """Paths that hold no log, with the reason."""
    left_out: list[str] = field(default_factory=list)
    """Logs of other runs."""
    unreadable: list[Input] = field(default_factory=list)
    """The logs of ranks that gave nothing."""

    @property
    def inputs(self) -> list[Input]:
        return [source for digest in self.digests for source in digest.inputs] + self.unreadable

    @property
    def versions(self) -> dict[str, str]:
        found: dict[str, dict[str, None]] = {}
        for digest in self.digests:
            for product, version in digest.versions.items():
                found.setdefault(product, {})[version] = None
        return {product: ", ".join(found[product]) for product in sorted(found, key=lambda name: name != "torch")}

    @property
    def gaps(self) -> list[str]:
        ranks: dict[str, list[int | None]] = {}
        for digest in self.digests:
            for gap in digest.gaps:
                ranks.setdefault(gap, []).append(digest.rank)
        return [
            gap
            if len(found) == len(self.digests) or None in found
            else f"Rank {ranges(rank or 0 for rank in found)}: {gap}"
            for gap, found in ranks.items()
        ]

    @property
    def totals(self) -> Totals:
        seconds = [digest.timing.total for digest in self.digests if digest.timing.total is not None]
        return Totals(
            sum(len(digest.compiles) for digest in self.digests),
            sum(brief.is_recompile for digest in self.digests for brief in digest.compiles),
            len({site for digest in self.digests for site in digest.break_sites}),
            sum(digest.failures for digest in self.digests),
            round(sum(seconds), 6) if seconds else None,
        )

    @property
    def other_counts(self) -> dict[str, int]:
        """Those of the logs that are not TORCH_TRACE's, as far as they were logged."""
        counts: dict[str, int] = {}
        for digest in self.digests:
            xla = (*digest.xla[:2], len(digest.xla.graphs) or None) if digest.xla else ()
            labelled = [*zip(("XLA compiles", "XLA executions", "XLA graphs"), xla, strict=False)]
            labelled += zip(("Dispatcher events", "Operator calls"), digest.dispatch or (), strict=False)
            counts |= {label: counts.get(label, 0) + count for label, count in labelled if count is not None}
        return counts

    @property
    def timing(self) -> Timing:
        whole = Timing(self.totals.compile_seconds)
        for part in (digest.timing for digest in self.digests):
            whole.recompiles += part.recompiles
            whole.restarts += part.restarts
            whole.saved += part.saved
            for phase, seconds in part.phases.items():
                whole.phases[phase] = whole.phases.get(phase, 0) + seconds
        return whole
