"""TORCH_SHOW_DISPATCH_TRACE: a line for each step through the dispatcher, indented by depth."""

import re
from array import array
from collections.abc import Iterable

from tracepage.model.dispatch import DispatchTrace, Step
from tracepage.model.recording import Input, Marker, Recording
from tracepage.model.words import clip, plural
from tracepage.readers.lines import line_batches
from tracepage.readers.tools import Tools

_KINDS = r"\[((?:call|redispatch)(?:Boxed)?)\] op=\["
_EVENT = re.compile(_KINDS + r"([^\]]{1,300})\], key=\[([^\]]{1,100})\]")
MARKER = Marker(re.compile(rb"(?<! ) *" + _EVENT.pattern.encode()), (b"] op=[",))

MOST_DEPTH = 200
_MOST_LINES_IN_A_ROW = 200
_MOST_OUTPUT = 10_000_000
_CACHED_LINES = 100_000


def _append(children: "array[int] | list[int]", node: int) -> None:
    """Children come in pairs of a node and how often it repeats."""
    if len(children) > 1 and children[-2] == node:
        children[-1] += 1
    else:
        children.extend((node, 1))


class DispatchReader:
    def __init__(self, recording: Recording, tools: Tools) -> None:
        self._trace = recording.dispatch = DispatchTrace()
        self._steps: dict[Step, int] = {}
        self._nodes: dict[bytes, int] = {}
        self._outputs: dict[str, int] = {}
        self._open: list[tuple[int, list[int]]] = []
        self._printed: list[str] = []
        self._skipped = self._output_bytes = 0
        self._indents: set[int] = set()

    def read(self, blocks: Iterable[bytes], source: Input) -> list[tuple[int, int]]:
        known: dict[str, tuple[int, int]] = {}
        number = 0
        for lines in line_batches(blocks):
            for line in lines:
                number += 1
                if event := known.get(line):
                    self._enter(*event)
                    source.records += 1
                    continue
                # Threads and the program's own output can share a line with an event.
                end, found = 0, []
                for match in _EVENT.finditer(line) if "] op=[" in line else ():
                    before = line[end : match.start()]
                    self._print(before)
                    found.append((len(before) - len(before.rstrip(" ")), self._step(Step(*match.groups()))))
                    self._indents.add(found[-1][0])
                    self._enter(*found[-1])
                    end = match.end()
                if re.search(_KINDS, line[end:]):
                    source.complain(number, "the event is cut off")
                self._print(line[end:])
                source.records += len(found)
                if len(found) == 1 and line.strip() == match[0] and len(known) < _CACHED_LINES:
                    known[line] = found[0]
        self._close(0)
        return []

    def finish(self) -> None:
        trace = self._trace
        trace.nodes, trace.steps, trace.output = list(self._nodes), list(self._steps), list(self._outputs)
        trace.flat = len(self._indents) == 1 and any(step.kind.startswith("redispatch") for step in trace.steps)

    def _step(self, step: Step) -> int:
        if step not in self._steps:
            self._steps[step] = len(self._steps)
            self._trace.counts.append(0)
        return self._steps[step]

    def _enter(self, indent: int, step: int) -> None:
        self._close(indent if len(self._open) < MOST_DEPTH else min(indent, self._open[-1][0]))
        self._open.append((indent, [step]))
        self._trace.counts[step] += 1

    def _close(self, indent: int) -> None:
        """End the calls at this depth and below it, and put what was printed since after them."""
        stack, nodes = self._open, self._nodes
        while stack and stack[-1][0] >= indent:
            node = nodes.setdefault(array("i", stack.pop()[1]).tobytes(), len(nodes))
            _append(stack[-1][1] if stack else self._trace.roots, node)
        if self._printed or self._skipped:
            more = [f"({plural(self._skipped, 'more line')} of output, in raw.log)"] * bool(self._skipped)
            output = self._outputs.setdefault("\n".join(self._printed + more), len(self._outputs))
            _append(stack[-1][1] if stack else self._trace.roots, ~output)
            self._printed, self._skipped = [], 0

    def _print(self, text: str) -> None:
        if not text.strip():
            return
        if len(self._printed) < _MOST_LINES_IN_A_ROW and self._output_bytes < _MOST_OUTPUT:
            self._printed.append(clip(text.rstrip(), 2000))
            self._output_bytes += len(self._printed[-1])
        else:
            self._skipped += 1
