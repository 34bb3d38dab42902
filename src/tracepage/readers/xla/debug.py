"""PT_XLA_DEBUG output and the metrics report, amid whatever else the program printed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from tracepage.model.recording import Input, Marker, Recording
from tracepage.model.stack import Frame
from tracepage.model.xla import Cause, Cut, Event, Graph
from tracepage.readers.lines import line_batches
from tracepage.readers.tools import Tools
from tracepage.readers.xla.common import frame_in, hash_in, run_of

_START = re.compile(
    rb"(?:Post Compilation|Unexpected Execution|Compilation|Execution) Analysis: (?:={20}|\w+ Cause|Graph "
    rb"| *\S+ \(.*:\d+\))"
    rb"|(?:WARNING:)?pt-xla-profiler: ?(?:\w+ too |Op\(s\)|={20})|Unlowered Op usage summary \(more"
    rb"|Metric: \w+\r?\n[^\n]{0,300}?TotalSamples: |Metric: (?:Compile|Execute|DeviceLock)\w+\s*$"
    rb"|Counter: \w+Compile\s*$",
    re.MULTILINE,
)
MARKER = Marker(_START, (b" Analysis: ", b"pt-xla-profiler", b"Unlowered Op", b"Metric: ", b"Counter: "))

_PREFIX = re.compile(r"(Post Compilation|Unexpected Execution|Compilation|Execution) Analysis:")
_EVENTS = {"Compilation": Event.COMPILE, "Execution": Event.RUN, "Unexpected Execution": Event.REFUSED}
_CAUSES = (
    ("most likely user code", Cause.READ),
    ("in parallel loader", Cause.LOADER),
    ("profiler StepTrace", Cause.PROFILER),
    ("dynamo processing input", Cause.DYNAMO_INPUTS),
    ("dynamo is compiling", Cause.DYNAMO_COMPILE),
    ("dynamo is executing", Cause.DYNAMO_RUN),
    ("clear the pending graph", Cause.PENDING),
    ("torch_xla.compile", Cause.STEP),
    ("user mark_step", Cause.SYNC),
    ("user torch_xla.sync", Cause.SYNC),
)
_MEMORY = (
    "Graph input size",
    "Graph output size",
    "Aliased Input size",
    "Intermediate tensor size",
    "Compiled program size",
)
_METRIC_FIELDS = ("TotalSamples", "Accumulator", "ValueRate", "Rate", "Percentiles")
_ADVICE = re.compile(r"(\w+ too (?:frequent|slow)|Op\(s\) not lowered): ")
_ENTRY = re.compile(r"FRAME \(count=(\d{1,18})\):")
_NAMED = re.compile(r"(Metric|Counter): ([\w:.]+)$")
_NUMBER = re.compile(r"\d{1,18}(?:\.\d+)?(?!\d)")


@lru_cache(maxsize=256)
def _cause(text: str) -> Cause:
    return next((cause for words, cause in _CAUSES if words in text), Cause.UNKNOWN)


@dataclass(slots=True)
class _Block:
    line: int
    cause: str | None = None
    facts: dict[str, str] = field(default_factory=dict)
    frames: list[Frame] = field(default_factory=list)
    is_cut: bool = False


class DebugReader:
    def __init__(self, recording: Recording, tools: Tools) -> None:
        self._run = run_of(recording)
        self._cuts: dict[Cut, Cut] = {}
        self._open: dict[Event, _Block] = {}
        self._compiled: Graph | None = None
        self._entry: tuple[int, list[Frame]] | None = None
        self._metric: tuple[str, str] | None = None

    def read(self, blocks: Iterable[bytes], source: Input) -> list[tuple[int, int]]:
        self._source, number = source, 0
        for lines in line_batches(blocks):
            for line in lines:
                number += 1
                if "Analysis:" in line:
                    # Threads can tear lines, so one may hold several.
                    _, *parts = _PREFIX.split(line)
                    for prefix, text in zip(parts[::2], parts[1::2], strict=True):
                        self._block_line(prefix, text.strip(), number)
                elif line:
                    self._other_line(line.rpartition("pt-xla-profiler:")[2].strip())
        for event in list(self._open):
            self._close(event, whole=False)
        self._end_entry()
        return []

    def finish(self) -> None:
        pass

    def _block_line(self, prefix: str, text: str, number: int) -> None:
        if (event := _EVENTS.get(prefix)) is None:
            name, _, value = text.partition(": ")
            if self._compiled and name in _MEMORY:
                self._compiled.memory[name] = float(found[0]) if (found := _NUMBER.match(value)) else None
        elif text.startswith(("Compilation Cause", "Execution Cause")):
            self._close(event, whole=False)
            self._open[event] = _Block(number)
        elif (block := self._open.get(event)) is None or not text:
            pass
        elif text.startswith(("-----", "=====")):
            self._close(event, whole=text[0] == "-")
        elif block.cause is None:
            block.cause = text
        elif frame := frame_in(text):
            block.frames.append(frame)
        elif text.startswith("....."):
            block.is_cut = True
        else:
            name, _, value = text.partition(":")
            block.facts[name] = value.strip()

    def _close(self, event: Event, *, whole: bool) -> None:
        if (block := self._open.pop(event, None)) is None:
            return
        if not whole:
            self._source.complain(block.line, "the block is cut off; what there is was read")
        graph_hash = None if event is Event.REFUSED else hash_in(block.facts.get("Graph Hash", ""))
        graph = self._run.graph(graph_hash) if graph_hash else None
        if graph and graph.inputs is None:
            counts = (_NUMBER.match(block.facts.get(f"Number of Graph {side}", "")) for side in ("Inputs", "Outputs"))
            graph.inputs, graph.outputs = (int(float(count[0])) if count else None for count in counts)
            graph.name = block.facts.get("Graph Name") or graph.name
        if event is Event.COMPILE:
            self._compiled = graph
        cause = _cause(block.cause or "")
        if cause is Cause.READ and block.frames and block.frames[0].function == "optimized_mod":
            cause = Cause.DYNAMO_INPUTS
        cut = Cut(event, cause, graph_hash, tuple(reversed(block.frames)), block.is_cut or not whole, block.cause)
        self._run.blocks.append(self._cuts.setdefault(cut, cut))
        self._source.records += 1

    def _other_line(self, text: str) -> None:
        if self._entry and (frame := frame_in(text)):
            self._entry[1].append(frame)
        elif (
            not text or text.startswith(("Unlowered Op:", "Python Frames:")) or self._metric and self._metric_line(text)
        ):
            pass
        else:
            self._end_entry()
            self._source.records += self._starts_record(text)

    def _starts_record(self, text: str) -> bool:
        if entry := _ENTRY.search(text):
            self._entry = int(entry[1]), []
        elif advice := _ADVICE.match(text):
            self._run.advice[advice[1]] = text  # it is cumulative, so the last is kept
            ops = re.findall(r"\b\w+::[\w.]+", text) if advice[1].startswith("Op(s)") else []
            self._run.unlowered += [op for op in ops if op not in self._run.unlowered]
        elif text.startswith("Dynamo fallback ops are"):
            self._run.advice["Dynamo fallback ops"] = text
        elif named := _NAMED.search(text[-300:]):
            self._metric = named[1], named[2]
        else:
            return text.startswith("Unlowered Op usage summary")
        return True

    def _metric_line(self, text: str) -> bool:
        kind, metric = self._metric or ("", "")
        name, _, value = text.partition(": ")
        if kind == "Metric" and name in _METRIC_FIELDS:
            self._run.metrics.setdefault(metric, {})[name] = value
        elif kind == "Counter" and name == "Value" and (count := _NUMBER.match(value)):
            self._run.counters[metric] = int(float(count[0]))
        else:
            return False
        return True

    def _end_entry(self) -> None:
        # An entry without frames is the tag's, whose count is the sum of the others.
        if self._entry and self._entry[1]:
            stack = tuple(reversed(self._entry[1]))
            self._run.fallbacks[stack] = self._run.fallbacks.get(stack, 0) + self._entry[0]
        self._entry = None
