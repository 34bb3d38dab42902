"""Which line keeps giving new graphs, and what changed in them?"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest

from msgspec import Struct

from tracepage.catalogue import xla as causes
from tracepage.catalogue.entry import diagnosis_of
from tracepage.compiles.common import identity_of
from tracepage.compiles.noise import without_noise
from tracepage.formats.xla.cuts import line_of
from tracepage.formats.xla.evidence import Differs, FirstChange, NewGraphs
from tracepage.formats.xla.graph_text import Instruction, instructions_in, without_layout
from tracepage.formats.xla.model import Cut, Event, Graph, Trigger, XlaRun
from tracepage.model.compile import Compile, text_of
from tracepage.model.finding import Finding, Kind, Severity
from tracepage.model.payload import Read
from tracepage.model.stack import Frame, Origin, Stack
from tracepage.model.text import Own, joined

_NUMBERING = re.compile(r"%[\w.-]+")
_CAUSES = {
    Differs.INPUT_SHAPE: causes.CHANGING_SHAPE,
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
                return FirstChange(Differs.INPUT_SHAPE, input=number, before=was, after=now)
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
    hash: Own | None
    runs_before: int


class _History(Struct):
    """The graphs from one call stack."""

    first: Cut
    compiled: list[_Compiled] = []
    hashes: set[Own | None] = set()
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


def _recompiling(cuts: list[Cut]) -> Iterator[_History]:
    histories: dict[tuple[Stack, Trigger], _History] = {}
    history_of: dict[Cut, _History] = {}
    for cut in cuts:
        if cut not in history_of:
            own = tuple(frame for frame in cut.stack if frame.origin is not Origin.FRAMEWORK)
            trigger = Trigger.DYNAMO_COMPILE if cut.trigger is Trigger.DYNAMO_RUN else cut.trigger
            history_of[cut] = histories.setdefault((own, trigger), _History(cut))
        history_of[cut].add(cut)
    for (own, kind), history in histories.items():
        is_dynamos = kind in (Trigger.DYNAMO_COMPILE, Trigger.DYNAMO_INPUTS)
        is_known = own and not history.first.stack_is_cut
        if len(history.compiled) > 1 and (not is_dynamos or is_known):
            yield history


def find_recompiles(
    run: XlaRun, cuts: list[Cut], compile_of: dict[Own, Compile], read: Read
) -> Iterator[Finding[NewGraphs]]:
    by_line: dict[Frame | None, list[_History]] = defaultdict(list)
    for history in _recompiling(cuts):
        by_line[line_of(history.first.stack)].append(history)
    for place, histories in by_line.items():
        later = [compiled.hash for history in histories for compiled in history.compiled[1:]]
        graphs = [run.graphs[compiled.hash] for compiled in histories[0].compiled if compiled.hash][:2]
        change = first_change(graphs[0], graphs[1], read) if len(graphs) == 2 else None
        cause = _CAUSES[change.differs] if change else causes.CHANGING_SHAPE
        is_warm_up = all(history.is_warm_up for history in histories)
        yield Finding(
            kind=Kind.XLA_RECOMPILE,
            severity=Severity.INFO if is_warm_up else Severity.WARNING,
            diagnosis=diagnosis_of(causes.WARM_UP if is_warm_up else cause),
            evidence=NewGraphs(
                graphs=len(later) + len(histories),
                runs=sum(history.runs for history in histories),
                first_two={graph.hash: graph.artifact for graph in graphs},
                change=change,
                stack=histories[0].first.stack,
            ),
            former_identity=joined(Kind.XLA_RECOMPILE, *identity_of(place)),
            place=place,
            count=len(later),
            compiles=list(dict.fromkeys(compile_of[key].key for key in later if key and key in compile_of)),
        )
