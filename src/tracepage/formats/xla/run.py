"""The scans of both kinds of log to one run. They join by graph hash."""

from typing import Any

from msgspec.structs import replace

from tracepage.formats.interface import Reading
from tracepage.formats.xla.debug import DebugChunk
from tracepage.formats.xla.dumps import DumpsChunk
from tracepage.formats.xla.model import Cut, Event, Graph, Trigger, XlaRun
from tracepage.model.payload import Read
from tracepage.model.recording import Recording
from tracepage.model.stack import Stack
from tracepage.model.text import Public


def assemble(recording: Recording, readings: list[Reading], read: Read) -> None:
    assembler = _Assembler(recording)
    for scan in (scan for reading in readings for scan in reading.take_scans()):
        content = scan.content.open()
        if isinstance(content, DebugChunk):
            assembler.add_debug(content)
        else:
            assembler.add_dumps(content)
    _share_equal_tables(assembler.run)
    recording.extras.append(assembler.run)


def _share_equal_tables(run: XlaRun) -> None:
    """A program that keeps recompiling has thousands of graphs that differ in little but their hashes."""
    tables: dict[tuple[object, ...], Any] = {}
    for graph in run.graphs.values():
        graph.memory = tables.setdefault(tuple(graph.memory.items()), graph.memory)
        if graph.opcodes:
            graph.opcodes = tables.setdefault(tuple(graph.opcodes.items()), graph.opcodes)


class _Assembler:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._stacks: dict[Stack, Stack] = {}
        self._cuts: dict[Cut, Cut] = {}
        self._last_compiled: Public | None = None
        self.run = XlaRun()

    def _shared(self, cut: Cut) -> Cut:
        """A loop gives the same few cuts millions of times."""
        if cut not in self._cuts:
            cut = cut._replace(stack=self._stacks.setdefault(cut.stack, cut.stack))
            self._cuts[cut] = cut
        return self._cuts[cut]

    def add_debug(self, chunk: DebugChunk) -> None:
        run, part = self.run, chunk.run
        if self._last_compiled:
            run.graphs[self._last_compiled].memory |= chunk.earlier_memory
        for logged in part.graphs.values():
            graph = run.graphs.setdefault(logged.hash, logged)
            graph.memory |= logged.memory
            if graph.inputs is None:
                graph.inputs, graph.outputs, graph.name = logged.inputs, logged.outputs, logged.name or graph.name
        run.blocks += map(self._shared, part.blocks)
        compiled = (cut.hash for cut in reversed(part.blocks) if cut.event is Event.COMPILE)
        self._last_compiled = next(compiled, self._last_compiled)
        run.advice |= part.advice
        run.unlowered = list(dict.fromkeys(run.unlowered + part.unlowered))
        run.counters |= part.counters
        for name, fields in part.metrics.items():
            run.metrics.setdefault(name, {}).update(fields)
        for stack, count in part.fallbacks.items():
            run.fallbacks[stack] = run.fallbacks.get(stack, 0) + count

    def add_dumps(self, chunk: DumpsChunk) -> None:
        dumped_hashes = {dump.hash for dump in chunk.dumps}
        for bare in chunk.graphs.values():
            if bare.hash not in dumped_hashes and bare.artifact and bare.hash not in self.run.graphs:
                bare.artifact.number = self._recording.next_number()
                self.run.graphs[bare.hash] = bare
        for trigger, graph_hash, stack in chunk.dumps:
            known = self.run.graph(graph_hash)
            is_new = known.artifact is None
            if is_new:
                self._add_the_text(known, chunk.graphs[graph_hash])
            if is_new and trigger is not Trigger.DYNAMO_RUN:
                self.run.dumps.append(self._shared(Cut(Event.COMPILE, trigger, known.hash, stack)))
            # Dynamo dumps a graph once as it extracts it, which is no run.
            if trigger is not Trigger.DYNAMO_COMPILE:
                self.run.dumps.append(self._shared(Cut(Event.RUN, trigger, known.hash, stack)))

    def _add_the_text(self, known: Graph, dumped: Graph) -> None:
        """What the debug output said of the graph is kept."""
        graph = self.run.graphs[known.hash] = replace(dumped, name=dumped.name or known.name, memory=known.memory)
        if known.inputs is not None:
            graph.inputs, graph.outputs = known.inputs, known.outputs
        if graph.artifact:
            graph.artifact.number = self._recording.next_number()
