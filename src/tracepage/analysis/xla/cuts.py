"""The debug output and the dumps as one sequence of cuts, and that sequence by the user's line."""

from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from tracepage.model.compile import Compile
from tracepage.model.digest import GraphBrief, XlaBrief
from tracepage.model.graph_text import dimensions_of
from tracepage.model.pages import graph_page
from tracepage.model.recording import Recording
from tracepage.model.stack import Frame, Origin, Stack, user_frame
from tracepage.model.words import plural
from tracepage.model.xla import Cause, Cut, Event, Graph, XlaRun

AVOIDABLE = (Cause.READ, Cause.PENDING)
_BINS = 160


def cuts_of(run: XlaRun) -> list[Cut]:
    """Blocks know the cause and dumps the whole stack. At debug level 1, only the dumps have the runs."""
    if not run.blocks:
        return run.dumps
    if run.dumps and not any(cut.event is Event.RUN for cut in run.blocks):
        return run.dumps + [cut for cut in run.blocks if cut.event is Event.REFUSED]
    whole: dict[tuple[str | None, Stack], Stack] = {}
    lengths = {len(cut.stack) for cut in set(run.blocks) if cut.stack_is_cut}
    for cut in dict.fromkeys(run.dumps):
        for length in lengths:
            whole.setdefault((cut.hash, cut.stack[-length:]), cut.stack)
        if cut.cause is Cause.DYNAMO_RUN:
            whole.setdefault((cut.hash, ()), cut.stack)
    borrowed = {
        cut: cut._replace(stack=stack, stack_is_cut=False)
        for cut in set(run.blocks)
        if cut.stack_is_cut and (stack := whole.get((cut.hash, cut.stack)) or whole.get((cut.hash, ())))
    }
    return [borrowed.get(cut, cut) for cut in run.blocks]


@lru_cache(maxsize=4096)
def line_of(stack: Stack) -> Frame | None:
    """The user's line. For a graph from Dynamo, that is the call of the compiled function."""
    inside = next((at for at, frame in enumerate(stack) if frame.file.endswith("eval_frame.py")), 0)
    is_dynamos = bool(stack) and any("dynamo_bridge" in frame.file for frame in stack[-3:])
    return (is_dynamos and user_frame(stack[:inside])) or user_frame(stack) or None


@dataclass(slots=True)
class Site:
    place: Frame | None
    cause: Cause
    example: Cut
    events: Counter[Event] = field(default_factory=Counter)
    graphs: Counter[str] = field(default_factory=Counter)
    """How often each ran from here."""

    @property
    def avoidable(self) -> bool:
        return self.cause in AVOIDABLE

    @property
    def visits(self) -> int:
        return (self.events[Event.RUN] or self.events[Event.COMPILE]) + self.events[Event.REFUSED]


def sites_of(cuts: list[Cut]) -> list[Site]:
    sites: dict[tuple[Frame | None, Cause], Site] = {}
    for cut, count in Counter(cuts).items():
        key = line_of(cut.stack), cut.cause
        site = sites.get(key) or sites.setdefault(key, Site(*key, cut))
        site.events[cut.event] += count
        if cut.hash:
            site.graphs[cut.hash] += count * (cut.event is Event.RUN)
    return list(sites.values())


class Picture(NamedTuple):
    bins: list[tuple[int, int]]
    """Compiles and cached runs, in order."""
    per_bin: int
    verdict: str


def picture_of(cuts: list[Cut]) -> Picture | None:
    """The run that follows a compile belongs to it, so each step is either a compile or a cached run."""
    steps: list[bool] = []
    fresh: set[str | None] = set()
    for cut in cuts:
        if cut.event is Event.COMPILE:
            steps.append(True)
            fresh.add(cut.hash)
        elif cut.event is Event.RUN and cut.hash in fresh:
            fresh.remove(cut.hash)
        elif cut.event is Event.RUN:
            steps.append(False)
    if not steps:
        return None
    width = -(-len(steps) // _BINS)
    bins = [
        (sum(part), len(part) - sum(part)) for at in range(0, len(steps), width) for part in [steps[at : at + width]]
    ]
    quiet = steps[::-1].index(True) if True in steps else len(steps)
    if not any(cut.event is Event.RUN for cut in cuts):
        verdict = "Runs were not logged, so whether it settles is unknown. Set PT_XLA_DEBUG_LEVEL=2."
    elif quiet >= max(2, len(steps) / 4):
        verdict = f"It settles: the last {plural(quiet, 'graph')} ran without a compile."
    else:
        verdict = "It has not settled: it still compiles near the end of the log."
    return Picture(bins, width, verdict)


def join_compiles(recording: Recording, cuts: list[Cut]) -> dict[str, Compile]:
    """A forward graph's innermost user frame is its compile's function. Shapes, then order, tell recompiles apart."""
    functions = {
        place[:3]: [one for one in compiles if one.graph or one.inputs]
        for place, compiles in recording.functions().items()
    }
    joined: dict[str, Compile] = {}
    taken: Counter[Compile] = Counter()
    for cut in dict.fromkeys(cuts) if functions and recording.xla else ():
        own = next((frame for frame in reversed(cut.stack) if frame.origin is not Origin.FRAMEWORK), None)
        candidates = functions.get(own[:3]) if own else None
        if candidates and cut.hash and recording.xla and cut.hash not in joined and cut.cause is Cause.DYNAMO_COMPILE:
            joined[cut.hash] = _best_fit(recording.xla.graphs[cut.hash], candidates, taken)
            taken[joined[cut.hash]] += 1
    return joined


def _best_fit(graph: Graph, candidates: list[Compile], taken: Counter[Compile]) -> Compile:
    shapes = set(map(dimensions_of, graph.input_shapes))

    def misfit(at: int) -> tuple[int, bool, int]:
        compile = candidates[at]
        return (
            sum(tensor.shape not in shapes for tensor in compile.inputs),
            compile in taken,
            -at if compile in taken else at,
        )

    return candidates[min(range(len(candidates)), key=misfit)]


def brief_of(run: XlaRun) -> XlaBrief:
    """Dumps alone do not say what was compiled or run. No execution blocks may just mean debug level 1."""
    events = Counter(cut.event for cut in run.blocks)

    def samples(*metrics: str) -> int | None:
        logged = [run.metrics[name].get("TotalSamples", "") for name in metrics if name in run.metrics]
        return sum(int(count) for count in logged if count.isdecimal() and len(count) < 18) if logged else None

    return XlaBrief(
        events[Event.COMPILE] if run.blocks else samples("CompileTime"),
        events[Event.RUN] or samples("ExecuteTime", "ExecuteReplicatedTime"),
        [
            GraphBrief(key, graph.instructions, graph_page(key), graph.artifact.path if graph.artifact else None)
            for key, graph in run.graphs.items()
        ],
    )
