"""Which line keeps giving new graphs, and what changed in them?"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest

from msgspec import Struct

from tracepage.compiles.common import identity_of
from tracepage.compiles.noise import without_noise
from tracepage.diagnosis.cause import diagnosis_of
from tracepage.diagnosis.xla import causes
from tracepage.diagnosis.xla.evidence import Differs, FirstChange, NewGraphs
from tracepage.formats.xla.cuts import line_of
from tracepage.formats.xla.graph_text import Instruction, dimensions_of, dtype_of, instructions_in, without_layout
from tracepage.formats.xla.model import Cut, Event, Graph, Trigger, XlaRun
from tracepage.model.compile import Compile, text_of
from tracepage.model.finding import Finding, Kind, Severity
from tracepage.model.payload import Read
from tracepage.model.stack import Frame, Origin, Stack
from tracepage.model.text import Public, joined

_NUMBERING = re.compile(r"%[\w.-]+")
_CAUSES = {
    Differs.INPUT_SHAPE: causes.CHANGING_SHAPE,
    Differs.INPUT_DTYPE: causes.CHANGING_DTYPE,
    Differs.SHAPE: causes.CHANGING_SHAPE,
    Differs.OPERATION: causes.CHANGING_OPERATIONS,
    Differs.WIRING: causes.CHANGING_OPERATIONS,
    Differs.CONSTANT: causes.CHANGING_CONSTANT,
    Differs.NOT_DUMPED: causes.CHANGE_NOT_DUMPED,
}


def first_change(before: Graph, after: Graph, read: Read) -> FirstChange:
    if not (before.artifact and after.artifact):
        return FirstChange(Differs.NOT_DUMPED)
    if len(before.input_shapes) == len(after.input_shapes):
        for number, (was, now) in enumerate(zip(before.input_shapes, after.input_shapes, strict=True)):
            if was != now:
                differs = Differs.INPUT_DTYPE if dimensions_of(was) == dimensions_of(now) else Differs.INPUT_SHAPE
                return FirstChange(differs, input=number, before=was, after=now)
    constant = None
    earlier, later = (instructions_in(text_of(graph.artifact, read), graph.syntax) for graph in (before, after))
    for old, new in zip_longest(earlier, later):
        if old is None or new is None or old.op != new.op:
            return FirstChange(Differs.OPERATION, before=old.op if old else None, after=new.op if new else None)
        if old.shape != new.shape:
            was, now = without_layout(old.shape), without_layout(new.shape)
            return FirstChange(Differs.SHAPE, operation=old.op, before=was, after=now)
        # A size often becomes a constant too, so a changed constant is blamed only if no shape changed.
        if not constant and ("constant" in old.op or "scalar" in old.op) and _value(old) != _value(new):
            constant = FirstChange(Differs.CONSTANT, before=_value(old), after=_value(new))
    return constant or FirstChange(Differs.WIRING)


def _value(instruction: Instruction) -> str:
    return _NUMBERING.sub("", without_noise(instruction.text)).partition(" = ")[2]


class _Compiled(Struct, frozen=True):
    hash: Public | None
    runs_before: int


class _History(Struct, eq=False):
    """The graphs from one call stack."""

    first: Cut
    """The first cut. For a backward, it is the first cut of the matching forward."""
    is_a_backward: bool = False
    compiled: list[_Compiled] = []
    hashes: set[Public | None] = set()
    runs: int = 0

    def add(self, cut: Cut) -> None:
        self.runs += cut.event is Event.RUN
        # Dynamo may split one function into several graphs, which are compiled in a row.
        is_part = cut.trigger is Trigger.DYNAMO_COMPILE and self.compiled and self.compiled[-1].runs_before == self.runs
        if cut.event is Event.COMPILE and not is_part and cut.hash not in self.hashes:
            self.hashes.add(cut.hash)
            self.compiled.append(_Compiled(cut.hash, self.runs))

    @property
    def is_warm_up(self) -> bool:
        """The first step also holds the set-up, so the second differs from it."""
        return len(self.compiled) == 2 and self.compiled[1].runs_before == 1 and self.runs > 2


def _is_of_a_backward(cut: Cut) -> bool:
    """Autograd calls a backward, so its stack has no frame of the user's code."""
    is_a_graph = cut.trigger in (Trigger.DYNAMO_COMPILE, Trigger.DYNAMO_RUN)
    return is_a_graph and not line_of(cut.stack) and any(frame.function == "backward" for frame in cut.stack)


def _recompiling(cuts: list[Cut]) -> Iterator[_History]:
    histories: dict[tuple[Stack, Trigger], _History] = {}
    history_of: dict[Cut, _History] = {}
    backwards: dict[_History, _History] = {}
    forwards: list[_History] = []
    for cut in cuts:
        if forwards and _is_of_a_backward(cut):
            # Backwards run in the reverse order of their forwards.
            forward = forwards.pop() if cut.event is Event.RUN else forwards[-1]
            backwards.setdefault(forward, _History(forward.first, is_a_backward=True)).add(cut)
            continue
        if cut not in history_of:
            own = tuple(frame for frame in cut.stack if frame.origin is not Origin.FRAMEWORK)
            trigger = Trigger.DYNAMO_COMPILE if cut.trigger is Trigger.DYNAMO_RUN else cut.trigger
            history_of[cut] = histories.setdefault((own, trigger), _History(cut))
        history_of[cut].add(cut)
        if cut.trigger is Trigger.DYNAMO_RUN and line_of(cut.stack) and not cut.stack_is_cut:
            forwards.append(history_of[cut])
    yield from (history for history in backwards.values() if len(history.compiled) > 1)
    for (own, kind), history in histories.items():
        is_dynamos = kind in (Trigger.DYNAMO_COMPILE, Trigger.DYNAMO_INPUTS)
        is_known = own and not history.first.stack_is_cut
        if len(history.compiled) > 1 and (not is_dynamos or is_known):
            yield history


def _telling_pair(graphs: list[Graph]) -> list[Graph]:
    """The first step also holds the set-up, such as an optimizer's state, so later ones show what goes on changing."""
    has_a_set_up = len(graphs) > 2 and (graphs[0].inputs, graphs[0].instructions) != (
        graphs[1].inputs,
        graphs[1].instructions,
    )
    return graphs[1:3] if has_a_set_up else graphs[:2]


def _shapes_of_the_input(change: FirstChange, usual: Graph, graphs: list[Graph]) -> list[str]:
    if change.input is None or not (change.before and change.after):
        return []
    before, after = dimensions_of(change.before), dimensions_of(change.after)
    fixed = {at: size for at, size in enumerate(before) if after[at : at + 1] == (size,)}

    def fits(shape: str) -> bool:
        sizes = dimensions_of(shape)
        is_alike = len(sizes) == len(before) and dtype_of(shape) == dtype_of(change.before or "")
        return is_alike and shape not in usual.input_shapes and all(sizes[at] == size for at, size in fixed.items())

    # In a graph with a different number of inputs, this input is at another position.
    shapes = (
        graph.input_shapes[change.input]
        if len(graph.input_shapes) == len(usual.input_shapes)
        else next(filter(fits, graph.input_shapes), None)
        for graph in graphs
    )
    return list(dict.fromkeys(filter(None, shapes)))


def find_recompiles(
    run: XlaRun, cuts: list[Cut], compile_of: dict[Public, Compile], read: Read
) -> Iterator[Finding[NewGraphs]]:
    by_line: dict[tuple[Frame | None, bool], list[_History]] = defaultdict(list)
    for history in sorted(_recompiling(cuts), key=lambda history: history.is_a_backward):
        by_line[line_of(history.first.stack), history.is_a_backward].append(history)
    for (place, is_a_backward), histories in by_line.items():
        later = [compiled.hash for history in histories for compiled in history.compiled[1:]]
        all_graphs = [run.graphs[compiled.hash] for compiled in histories[0].compiled if compiled.hash]
        graphs = _telling_pair(all_graphs)
        change = first_change(graphs[0], graphs[1], read) if len(graphs) == 2 else None
        cause = _CAUSES[change.differs] if change else causes.CHANGING_SHAPE
        is_warm_up = all(history.is_warm_up for history in histories)
        yield Finding(
            kind=Kind.XLA_RECOMPILE,
            severity=Severity.INFO if is_warm_up or (is_a_backward and (place, False) in by_line) else Severity.WARNING,
            diagnosis=diagnosis_of(causes.WARM_UP if is_warm_up else cause),
            evidence=NewGraphs(
                is_a_backward=is_a_backward,
                shapes=_shapes_of_the_input(change, graphs[0], all_graphs) if change else [],
                graphs=len(later) + len(histories),
                runs=sum(history.runs for history in histories),
                first_two={graph.hash: graph.artifact for graph in graphs},
                change=change,
                stack=histories[0].first.stack,
            ),
            plain_identity=joined(Kind.XLA_RECOMPILE, *identity_of(place), *(["backward"] if is_a_backward else [])),
            place=place,
            count=len(later),
            compiles=list(dict.fromkeys(compile_of[key].key for key in later if key and key in compile_of)),
        )
