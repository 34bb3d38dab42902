"""The debug output and the dumps as one sequence of cuts, and that sequence by the user's line."""

from collections import Counter, defaultdict
from functools import lru_cache

from msgspec import Struct

from tracepage.formats.xla.graph_text import dimensions_of
from tracepage.formats.xla.model import Cut, Event, Graph, Trigger, XlaRun
from tracepage.model.compile import Compile
from tracepage.model.stack import Frame, Stack, innermost_outside_torch, user_frame
from tracepage.model.text import Public


def cuts_of(run: XlaRun) -> list[Cut]:
    """The debug output has the trigger of each cut, and the dumps have its whole stack.

    At debug level 1, only the dumps have the runs.
    """
    if not run.blocks or not run.dumps:
        return run.blocks or run.dumps
    if not any(cut.event is Event.RUN for cut in run.blocks):
        return run.dumps + [cut for cut in run.blocks if cut.event is Event.REFUSED]
    shortened = {cut for cut in run.blocks if cut.stack_is_cut}
    lengths = {len(cut.stack) for cut in shortened}
    full_stacks: dict[tuple[str | None, Stack], Stack] = {}
    for cut in dict.fromkeys(run.dumps):
        for length in lengths:
            full_stacks.setdefault((cut.hash, cut.stack[-length:]), cut.stack)
        if cut.trigger is Trigger.DYNAMO_RUN:
            full_stacks.setdefault((cut.hash, ()), cut.stack)
    borrowed = {
        cut: cut._replace(stack=stack, stack_is_cut=False)
        for cut in shortened
        if (stack := full_stacks.get((cut.hash, cut.stack)) or full_stacks.get((cut.hash, ())))
    }
    return [borrowed.get(cut, cut) for cut in run.blocks]


@lru_cache(maxsize=4096)
def line_of(stack: Stack) -> Frame | None:
    """The user's line. For a graph from Dynamo, that is the call of the compiled function."""
    if any("dynamo_bridge" in frame.file for frame in stack[-3:]):
        entry = next((depth for depth, frame in enumerate(stack) if frame.file.endswith("eval_frame.py")), 0)
        return user_frame(stack[:entry]) or user_frame(stack)
    return user_frame(stack)


class CutSite(Struct, eq=False):
    """A line of the user's at which the graph is cut for one reason."""

    place: Frame | None
    trigger: Trigger
    example: Cut
    compiles: int = 0
    runs: int = 0
    refusals: int = 0
    graphs: dict[Public, int] = {}
    """How often each graph ran from here."""

    @property
    def is_avoidable(self) -> bool:
        return self.trigger in (Trigger.READ, Trigger.PENDING)

    @property
    def visits(self) -> int:
        return (self.runs or self.compiles) + self.refusals


def sites_of(cuts: list[Cut]) -> list[CutSite]:
    sites: dict[tuple[Frame | None, Trigger], CutSite] = {}
    for cut, count in Counter(cuts).items():
        key = line_of(cut.stack), cut.trigger
        if key not in sites:
            sites[key] = CutSite(*key, example=cut)
        site, runs = sites[key], count if cut.event is Event.RUN else 0
        site.runs += runs
        site.compiles += count if cut.event is Event.COMPILE else 0
        site.refusals += count if cut.event is Event.REFUSED else 0
        if cut.hash:
            site.graphs[cut.hash] = site.graphs.get(cut.hash, 0) + runs
    return list(sites.values())


def join_compiles(compiles: list[Compile], run: XlaRun, cuts: list[Cut]) -> dict[Public, Compile]:
    """A forward graph's innermost user frame is its compile's function. Shapes, then order, tell recompiles apart."""
    by_place: dict[Frame | None, list[Compile]] = defaultdict(list)
    for compile in compiles:
        if compile.function.place and (compile.graph or compile.inputs):
            by_place[compile.function.place].append(compile)
    joined: dict[Public, Compile] = {}
    taken: set[Compile] = set()
    for cut in dict.fromkeys(cut for cut in cuts if cut.trigger is Trigger.DYNAMO_COMPILE):
        innermost = innermost_outside_torch(cut.stack)
        if innermost in by_place and cut.hash and cut.hash not in joined:
            joined[cut.hash] = _best_fit(run.graphs[cut.hash], by_place[innermost], taken)
            taken.add(joined[cut.hash])
    return joined


def _best_fit(graph: Graph, candidates: list[Compile], taken: set[Compile]) -> Compile:
    shapes = set(map(dimensions_of, graph.input_shapes))
    # The earliest that has no graph yet, or else the latest.
    in_order = [compile for compile in candidates if compile not in taken]
    in_order += [compile for compile in reversed(candidates) if compile in taken]
    return min(in_order, key=lambda compile: sum(tensor.shape not in shapes for tensor in compile.inputs))
