"""What a PyTorch/XLA run adds to the report."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct

from tracepage.compiles.summaries import summary_of
from tracepage.formats.xla.cuts import CutSite, line_of
from tracepage.formats.xla.facts import XlaFacts
from tracepage.formats.xla.model import NAME, Cut, Event, Graph, XlaRun
from tracepage.model.compile import Artifact, Compile, CompileSummary
from tracepage.model.sections import Count, GraphOutline, GraphPage, Outline, Section, TraceStep
from tracepage.model.stack import Frame, Stack
from tracepage.model.text import Operator, Private, Public

_BARS = 160
_QUIET_HEIGHT = 25
_LEAST_HEIGHT = 55
_MOST_SITES_OF_A_GRAPH = 20
_GRAPHS_NAMED_AT_A_SITE = 4


class Bar(Struct, frozen=True):
    compiles: int
    cached_runs: int

    @property
    def percent_high(self) -> int:
        """Any compile makes the bar stand out from its neighbours, and more of them make it higher still."""
        if not self.compiles:
            return _QUIET_HEIGHT
        return _LEAST_HEIGHT + (100 - _LEAST_HEIGHT) * self.compiles // (self.compiles + self.cached_runs)


class Picture(Struct, frozen=True):
    """The run in order, as compiles and cached runs."""

    bars: list[Bar]
    per_bar: int
    has_runs: bool
    has_settled: bool
    since_last_compile: int


class Visit(Struct, frozen=True):
    """A graph at one site."""

    place: Frame | None
    cut: Cut
    runs: int
    previous: Artifact | None
    """The text of the site's graph before this one."""


class GraphRow(Struct):
    graph: Graph
    visits: list[Visit]
    runs: int
    compile: CompileSummary | None

    @property
    def place(self) -> Frame | None:
        return self.visits[0].place if self.visits else None


class SiteRow(NamedTuple):
    site: CutSite
    first_graphs: list[Public]
    more_graphs: int


class XlaSection(Section, kw_only=True):
    name = NAME
    label = Public("XLA")
    track = "PyTorch/XLA"

    compilations: int | None
    executions: int | None
    cuts: list[Cut]
    is_from_dumps: bool
    picture: Picture | None
    sites: list[SiteRow]
    graphs: list[GraphRow]
    all_stacks: list[Stack]
    fallbacks: dict[Stack, int]
    unlowered: list[Operator]
    advice: Private[list[str]]
    metrics: Private[dict[str, dict[Public, str]]]
    counters: dict[Operator, int]

    @property
    def fallback_rows(self) -> list[tuple[Frame | None, int, Stack]]:
        return [(line_of(stack), count, stack) for stack, count in self.fallbacks.items()]

    def outline(self) -> Outline:
        counts = [
            Count(Public("compilations"), Public("XLA compiles"), self.compilations),
            Count(Public("executions"), Public("XLA executions"), self.executions),
        ]
        graphs = [GraphOutline(row.graph.hash, row.graph.instructions, row.graph.artifact) for row in self.graphs]
        return Outline(self.name, self.label, counts, graphs)

    def trace_steps(self) -> tuple[int, Iterator[TraceStep]]:
        return len(self.cuts), (_trace_step(position, cut) for position, cut in enumerate(self.cuts))

    def graph_pages(self) -> Iterator[GraphPage]:
        for row in self.graphs:
            yield GraphPage(
                hash=row.graph.hash,
                name=row.graph.name,
                place=row.place,
                compile=row.compile.key if row.compile else None,
                sources=row.graph.sources or (),
                content=row,
            )

    def stacks(self) -> Iterable[Stack]:
        return self.all_stacks


def _trace_step(position: int, cut: Cut) -> TraceStep:
    place = line_of(cut.stack)
    return TraceStep(
        name=f"{cut.event} {cut.hash[:8]}" if cut.hash else str(cut.event),
        position=position,
        length=1,
        facts={"cause": cut.trigger, "place": place.where if place else None},
        has_link=True,
        graph=cut.hash,
    )


def section_of(facts: XlaFacts) -> XlaSection:
    run, cuts, sites, joined = facts.run, facts.cuts, facts.sites, facts.joined
    # Dumps alone do not say what was compiled or run. A log without execution blocks may just be of debug level 1.
    compiles = sum(cut.event is Event.COMPILE for cut in run.blocks)
    runs = sum(cut.event is Event.RUN for cut in run.blocks)
    return XlaSection(
        compilations=compiles if run.blocks else _samples(run, "CompileTime"),
        executions=runs or _samples(run, "ExecuteTime", "ExecuteReplicatedTime"),
        cuts=cuts,
        is_from_dumps=not run.blocks,
        picture=_picture(cuts),
        sites=[_site_row(site) for site in sites],
        graphs=_graph_rows(run, sites, joined),
        all_stacks=list(dict.fromkeys([*run.fallbacks, *(cut.stack for cut in run.blocks + run.dumps)])),
        fallbacks=run.fallbacks,
        unlowered=list(dict.fromkeys([*run.unlowered, *(name for name in run.counters if name.startswith("aten::"))])),
        advice=list(run.advice.values()),
        metrics=run.metrics,
        counters=run.counters,
    )


def _samples(run: XlaRun, *metrics: str) -> int | None:
    logged = [run.metrics[name].get(Public("TotalSamples"), "") for name in metrics if name in run.metrics]
    return sum(int(count) for count in logged if count.isdecimal() and len(count) < 18) if logged else None


def _site_row(site: CutSite) -> SiteRow:
    named = list(site.graphs)[:_GRAPHS_NAMED_AT_A_SITE]
    return SiteRow(site, named, len(site.graphs) - len(named))


def _graph_rows(run: XlaRun, sites: list[CutSite], joined: dict[Public, Compile]) -> list[GraphRow]:
    visits: dict[Public, list[Visit]] = defaultdict(list)
    for site in sites:
        previous = None
        for graph_hash, runs in site.graphs.items():
            visits[graph_hash].append(Visit(site.place, site.example, runs, previous))
            previous = run.graphs[graph_hash].artifact
    return [
        GraphRow(
            graph=graph,
            visits=visits[graph_hash][:_MOST_SITES_OF_A_GRAPH],
            runs=sum(visit.runs for visit in visits[graph_hash]),
            compile=summary_of(joined[graph_hash]) if graph_hash in joined else None,
        )
        for graph_hash, graph in run.graphs.items()
    ]


def _picture(cuts: list[Cut]) -> Picture | None:
    """The run that follows a compile belongs to it, so each step is either a compile or a cached run."""
    is_compile: list[bool] = []
    not_yet_run: set[str | None] = set()
    for cut in cuts:
        if cut.event is Event.COMPILE:
            is_compile.append(True)
            not_yet_run.add(cut.hash)
        elif cut.event is Event.RUN and cut.hash in not_yet_run:
            not_yet_run.remove(cut.hash)
        elif cut.event is Event.RUN:
            is_compile.append(False)
    if not is_compile:
        return None
    per_bar = math.ceil(len(is_compile) / _BARS)
    bars = (is_compile[start : start + per_bar] for start in range(0, len(is_compile), per_bar))
    quiet = is_compile[::-1].index(True) if True in is_compile else len(is_compile)
    # After a single compile, one cached run is enough. After several, a quarter of the run must be free of them.
    least_quiet = 1 if is_compile.count(True) == 1 else max(2, len(is_compile) / 4)
    return Picture(
        bars=[Bar(compiles=bar.count(True), cached_runs=bar.count(False)) for bar in bars],
        per_bar=per_bar,
        has_runs=any(cut.event is Event.RUN for cut in cuts),
        has_settled=quiet >= least_quiet,
        since_last_compile=quiet,
    )
