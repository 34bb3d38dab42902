"""Which line keeps giving new graphs, and what changed in them?"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest

from tracepage.analysis.common import identity_of
from tracepage.analysis.xla.cuts import join_compiles, line_of
from tracepage.model.compile import Link
from tracepage.model.finding import Finding, Kind, Severity
from tracepage.model.graph_text import instructions_in, without_layout
from tracepage.model.noise import without_noise
from tracepage.model.pages import diff_page, graph_page
from tracepage.model.recording import Recording
from tracepage.model.stack import Frame, Origin, Stack
from tracepage.model.words import clip, plural, times
from tracepage.model.xla import Cause, Cut, Event, Graph, XlaRun
from tracepage.store.artifacts import Store

_NUMBERING = re.compile(r"%[\w.-]+")
_SHAPE_ADVICE = "XLA compiles for exact shapes. Pad the inputs to a few fixed sizes, and drop or pad the last batch."
_CONSTANT_ADVICE = "A Python number became part of the graph. Pass it as a tensor on the device."
_BRANCH_ADVICE = (
    "The step runs other operations from one time to the next. Take the branch out of it, or use `torch.where`."
)


def first_change(before: Graph, after: Graph, store: Store) -> tuple[str, str]:
    """What differs first, and the advice that fits."""
    if not (before.artifact and after.artifact and (text := store.text(before.artifact))):
        hint = "The logs never say what changed. With `XLA_SAVE_TENSORS_FILE` set, this report compares the graphs."
        return hint, f"{_SHAPE_ADVICE} If the shapes are fixed, look for a branch or a Python number that varies."
    for number, (was, now) in enumerate(zip(before.input_shapes, after.input_shapes, strict=False)):
        if was != now and len(before.input_shapes) == len(after.input_shapes):
            return f"First change: the shape of input {number} went from `{was}` to `{now}`.", _SHAPE_ADVICE
    constant: str | None = None
    old, new = instructions_in(text, before.syntax), instructions_in(store.text(after.artifact), after.syntax)
    for one, other in zip_longest(old, new):
        if one is None or other is None or one.op != other.op:
            was, now = ("the end of the graph" if step is None else f"`{step.op}`" for step in (one, other))
            return f"First change: where {was} was, there is {now}.", _BRANCH_ADVICE
        if one.shape != other.shape:
            was, now = (clip(without_layout(step.shape)) for step in (one, other))
            return f"First change: the shape of `{one.op}` went from `{was}` to `{now}`.", _SHAPE_ADVICE
        # A size often becomes a constant too, so a changed constant is blamed only if no shape changed.
        if not constant and ("constant" in one.op or "scalar" in one.op):
            was, now = (_NUMBERING.sub("", without_noise(step.text)).partition(" = ")[2] for step in (one, other))
            constant = None if was == now else f"First change: `{clip(was)}` became `{clip(now)}`."
    if constant:
        return constant, _CONSTANT_ADVICE
    return "The operations and shapes are the same; their attributes, wiring or aliasing differ.", _BRANCH_ADVICE


class _History:
    """The graphs from one call stack."""

    def __init__(self) -> None:
        self.first: Cut | None = None
        self.new: list[tuple[str | None, int]] = []
        """Each graph that was compiled, with the count of runs before it."""
        self.hashes: set[str | None] = set()
        self.runs = 0


def _histories(cuts: list[Cut]) -> Iterator[_History]:
    histories: dict[tuple[Stack, Cause], _History] = defaultdict(_History)
    known: dict[Cut, _History] = {}
    for cut in cuts:
        if cut not in known:
            own = tuple(frame for frame in cut.stack if frame.origin is not Origin.FRAMEWORK)
            known[cut] = histories[own, Cause.DYNAMO_COMPILE if cut.cause is Cause.DYNAMO_RUN else cut.cause]
        history = known[cut]
        history.first = history.first or cut
        history.runs += cut.event is Event.RUN
        # Dynamo may split one function into several graphs, which are compiled in a row.
        is_part = cut.cause is Cause.DYNAMO_COMPILE and history.new and history.new[-1][1] == history.runs
        if cut.event is Event.COMPILE and not is_part and cut.hash not in history.hashes:
            history.hashes.add(cut.hash)
            history.new.append((cut.hash, history.runs))
    for (own, cause), history in histories.items():
        is_dynamos = cause in (Cause.DYNAMO_COMPILE, Cause.DYNAMO_INPUTS)
        is_known = history.first and own and not history.first.stack_is_cut
        if len(history.new) > 1 and (not is_dynamos or is_known):
            yield history


def find_recompiles(recording: Recording, run: XlaRun, cuts: list[Cut], store: Store) -> Iterator[Finding]:
    by_line: dict[Frame | None, list[_History]] = defaultdict(list)
    for history in _histories(cuts):
        by_line[line_of(history.first.stack) if history.first else None].append(history)
    joined = join_compiles(recording, cuts)
    for place, histories in by_line.items():
        first = histories[0]
        count = sum(len(history.new) - 1 for history in histories)
        graphs = [run.graphs[key] for key in dict.fromkeys(key for key, _ in first.new) if key][:2]
        change, advice = first_change(graphs[0], graphs[1], store) if len(graphs) == 2 else ("", _SHAPE_ADVICE)
        # The first step also holds the set-up, so the second differs from it.
        is_warm_up = all(len(one.new) == 2 and one.new[1][1] == 1 < one.runs - 1 for one in histories)
        links = [Link(f"Graph {graph.hash[:8]}", graph_page(graph.hash)) for graph in graphs]
        if len(paths := [graph.artifact.path for graph in graphs if graph.artifact]) == 2:
            links.append(Link("Diff of the two graphs", diff_page(*paths)))
        runs = sum(history.runs for history in histories)
        compiles = (joined[key].key for history in histories for key, _ in history.new[1:] if key in joined)
        yield Finding(
            Kind.XLA_RECOMPILE,
            Severity.INFO if is_warm_up else Severity.WARNING,
            identity_of(place),
            f"XLA recompiled {times(count)}" + (f" at {place.where}" if place else ""),
            f"It gave {plural(count + len(histories), 'graph')}{f' in {runs:,} runs' * bool(runs)}.\n{change}",
            "This is normal: the first step also holds the set-up, and then it settled." if is_warm_up else advice,
            place,
            count,
            compiles=list(dict.fromkeys(compiles)),
            stacks=[("Cut at", first.first.stack if first.first else ())],
            links=links,
        )
