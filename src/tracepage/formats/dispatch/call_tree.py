"""Builds the call tree from the steps of a dispatcher trace."""

from array import array
from collections import Counter

from tracepage.formats.dispatch.model import DispatchStep, DispatchTrace, Printed
from tracepage.formats.dispatch.scanning import Indented, ScannedTrace
from tracepage.formats.interface import Reading
from tracepage.model.payload import Read
from tracepage.model.recording import Recording

MOST_DEPTH = 200
_MOST_LINES_IN_A_ROW = 200
_MOST_OUTPUT = 10_000_000


def assemble(recording: Recording, readings: list[Reading], read: Read) -> None:
    builder = _TreeBuilder()
    for reading in readings:
        for scan in reading.scans:
            builder.add(scan.content.open())
        builder.close(0)
    recording.extras.append(builder.trace())


def _is_doubtful(item: Indented | str) -> bool:
    return isinstance(item, Indented) and item.follows_output and item.indent > 0


class _TreeBuilder:
    def __init__(self) -> None:
        self._steps: dict[DispatchStep, int] = {}
        self._counts: Counter[int] = Counter()
        self._nodes: dict[bytes, int] = {}
        self._roots = array("i")
        self._open: list[tuple[int, list[int]]] = []
        """The indent of each call that has not ended, and its node so far."""
        self._indents: set[int] = set()
        self._outputs: dict[Printed, int] = {}
        self._printed: list[str] = []
        self._lines_left_out = self._output_size = 0

    def add(self, chunk: ScannedTrace) -> None:
        events = {
            position: (item.indent, self._steps.setdefault(item.step, len(self._steps)))
            for position, item in enumerate(chunk.items)
            if isinstance(item, Indented)
        }
        self._indents.update(indent for indent, _ in events.values())
        for position, count in Counter(chunk.order).items():
            if position in events:
                self._counts[events[position][1]] += count
        doubtful = {position for position, item in enumerate(chunk.items) if _is_doubtful(item)}
        for at, position in enumerate(chunk.order):
            if position in events:
                indent, step = events[position]
                if position in doubtful:
                    indent = self._likely_indent(indent, [chunk.items[one] for one in chunk.order[at : at + 2]])
                self.close(indent if len(self._open) < MOST_DEPTH else min(indent, self._open[-1][0]))
                self._open.append((indent, [step]))
            else:
                self._print(str(chunk.items[position]))

    def _likely_indent(self, seen: int, own_and_next: list[Indented | str]) -> int:
        """The indent of a call that shares its line with other output.

        A call is at most one level deeper than the one before, and exactly one level above its own redispatch.
        """
        match own_and_next:
            case [Indented(step=own), Indented(indent=below, step=then)] if then.op == own.op and not then.is_entry:
                return below - 1
        return min(seen, self._open[-1][0] + 1) if self._open else min(seen, 1)

    def close(self, indent: int) -> None:
        """Ends the calls at this depth and deeper, and then adds what the program has printed since they began."""
        while self._open and self._open[-1][0] >= indent:
            node = array("i", self._open.pop()[1]).tobytes()
            self._append(self._nodes.setdefault(node, len(self._nodes)))
        if self._printed or self._lines_left_out:
            printed = Printed("\n".join(self._printed), self._lines_left_out)
            self._append(~self._outputs.setdefault(printed, len(self._outputs)))
            self._printed, self._lines_left_out = [], 0

    def _append(self, child: int) -> None:
        children = self._open[-1][1] if self._open else self._roots
        if len(children) > 1 and children[-2] == child:
            children[-1] += 1
        else:
            children.extend((child, 1))

    def _print(self, line: str) -> None:
        if len(self._printed) < _MOST_LINES_IN_A_ROW and self._output_size < _MOST_OUTPUT:
            self._printed.append(line)
            self._output_size += len(line)
        else:
            self._lines_left_out += 1

    def trace(self) -> DispatchTrace:
        return DispatchTrace(
            steps=list(self._steps),
            counts=[self._counts[step] for step in self._steps.values()],
            nodes=list(self._nodes),
            roots=self._roots,
            output=list(self._outputs),
            flat=len(self._indents) == 1 and any(not step.is_entry for step in self._steps),
        )
