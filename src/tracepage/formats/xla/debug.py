"""PT_XLA_DEBUG output and the metrics report, amid whatever else the program printed."""

import re
import sys
from functools import lru_cache

from msgspec import Struct

from tracepage.formats.chunks import lines_of
from tracepage.formats.interface import Notes, Reader
from tracepage.formats.xla.model import Cut, Event, Trigger, XlaRun
from tracepage.formats.xla.parsing import frame_in, hash_in
from tracepage.inputs.log import Marker
from tracepage.model.payload import Stretch
from tracepage.model.stack import Frame, Stack
from tracepage.model.text import Public

_START = re.compile(
    rb"(?:Post Compilation|Unexpected Execution|Compilation|Execution) Analysis: (?:={20}|\w+ Cause|Graph "
    rb"| *\S+ \(.*:\d+\))"
    rb"|(?:WARNING:)?pt-xla-profiler: ?(?:\w+ too |Op\(s\)|={20})|Unlowered Op usage summary \(more"
    rb"|Metric: \w+\r?\n[^\n]{0,300}?TotalSamples: |Metric: (?:Compile|Execute|DeviceLock)\w+\s*$"
    rb"|Counter: \w+Compile\s*$",
    re.MULTILINE,
)
_BEFORE_A_BLOCK = re.compile(rb"\n(Compilation|Execution) Analysis: ={20,200}\n+\1 Analysis: \w+ Cause")
_PREFIX = re.compile(r"(Post Compilation|Unexpected Execution|Compilation|Execution) Analysis:")
_EVENTS = {"Compilation": Event.COMPILE, "Execution": Event.RUN, "Unexpected Execution": Event.REFUSED}
_TRIGGERS = {
    "most likely user code": Trigger.READ,
    "in parallel loader": Trigger.LOADER,
    "profiler StepTrace": Trigger.PROFILER,
    "dynamo processing input": Trigger.DYNAMO_INPUTS,
    "dynamo is compiling": Trigger.DYNAMO_COMPILE,
    "dynamo is executing": Trigger.DYNAMO_RUN,
    "clear the pending graph": Trigger.PENDING,
    "torch_xla.compile": Trigger.STEP,
    "user mark_step": Trigger.SYNC,
    "user torch_xla.sync": Trigger.SYNC,
}
_MEMORY = {
    name: Public(name)
    for name in (
        "Graph input size",
        "Graph output size",
        "Aliased Input size",
        "Intermediate tensor size",
        "Compiled program size",
    )
}
_METRIC_FIELDS = ("TotalSamples", "Accumulator", "ValueRate", "Rate", "Percentiles")
_ADVICE = re.compile(r"(\w+ too (?:frequent|slow)|Op\(s\) not lowered): ")
_SUMMARY_ENTRY = re.compile(r"FRAME \(count=(\d{1,18})\):")
_METRIC = re.compile(r"(Metric|Counter): ([\w:.]+)$")
_NUMBER = re.compile(r"\d{1,18}(?:\.\d+)?(?!\d)")
_GIB = 2**30


class DebugChunk(Struct, frozen=True):
    run: XlaRun
    earlier_memory: dict[Public, float | None]
    """Figures that came before the chunk's first compile, and so are of the last one before the chunk."""


@lru_cache(maxsize=256)
def _trigger(text: str) -> Trigger:
    return next((trigger for words, trigger in _TRIGGERS.items() if words in text), Trigger.UNKNOWN)


def _number(text: str) -> float | None:
    match = _NUMBER.match(text)
    return float(match[0]) if match else None


def _count(text: str) -> int | None:
    number = _number(text)
    return None if number is None else int(number)


class _Block(Struct):
    line: int
    trigger: str | None = None
    facts: dict[str, str] = {}
    frames: list[Frame] = []
    is_cut: bool = False


class _SummaryEntry(Struct):
    count: int
    frames: list[Frame] = []


class _Scanner:
    def __init__(self, chunk: Stretch, notes: Notes) -> None:
        self._chunk = chunk
        self._notes = notes
        self._result = DebugChunk(XlaRun(), {})
        self._run = self._result.run
        self._memory = self._result.earlier_memory
        self._stacks: dict[Stack, Stack] = {}
        self._cuts: dict[Cut, Cut] = {}
        self._open: dict[Event, _Block] = {}
        self._entry: _SummaryEntry | None = None
        self._metric: tuple[str, str] | None = None

    def scan(self) -> DebugChunk:
        for number, line in enumerate(lines_of(self._chunk)):
            if "Analysis:" in line:
                # Threads can tear lines, so one may hold several.
                _, *parts = _PREFIX.split(line)
                for prefix, text in zip(parts[::2], parts[1::2], strict=True):
                    self._block_line(prefix, text.strip(), number)
            elif line:
                self._other_line(line.rpartition("pt-xla-profiler:")[2].strip())
        for event in list(self._open):
            self._close(event, is_whole=False)
        self._end_entry()
        return self._result

    def _block_line(self, prefix: str, text: str, number: int) -> None:
        event = _EVENTS.get(prefix)
        if event is None:
            name, _, value = text.partition(": ")
            if name in _MEMORY:
                gib = _number(value)
                self._memory[_MEMORY[name]] = None if gib is None else gib * _GIB
        elif text.startswith(("Compilation Cause", "Execution Cause")):
            self._close(event, is_whole=False)
            self._open[event] = _Block(number)
        elif text.startswith(("-----", "=====")):
            self._close(event, is_whole=text[0] == "-")
        elif text and event in self._open:
            _add_line(self._open[event], text)

    def _close(self, event: Event, *, is_whole: bool) -> None:
        block = self._open.pop(event, None)
        if block is None:
            return
        if not is_whole:
            message = "the block is cut off; what there is was read"
            self._notes.complain(self._chunk.start, message, lines_further=block.line)
        graph_hash = None if event is Event.REFUSED else hash_in(block.facts.get("Graph Hash", ""))
        graph = self._run.graph(graph_hash) if graph_hash else None
        if graph and graph.inputs is None:
            graph.inputs = _count(block.facts.get("Number of Graph Inputs", ""))
            graph.outputs = _count(block.facts.get("Number of Graph Outputs", ""))
            graph.name = block.facts.get("Graph Name") or graph.name
        if event is Event.COMPILE:
            self._memory = graph.memory if graph else {}
        trigger = _trigger(block.trigger or "")
        if trigger is Trigger.READ and block.frames and block.frames[0].function == "optimized_mod":
            trigger = Trigger.DYNAMO_INPUTS
        stack = tuple(reversed(block.frames))
        cut = Cut(
            event=event,
            trigger=trigger,
            hash=graph.hash if graph else None,
            stack=self._stacks.setdefault(stack, stack),
            stack_is_cut=block.is_cut or not is_whole,
            trigger_text=block.trigger and sys.intern(block.trigger),
        )
        self._run.blocks.append(self._cuts.setdefault(cut, cut))
        self._notes.records += 1

    def _other_line(self, text: str) -> None:
        if self._entry and (frame := frame_in(text)):
            self._entry.frames.append(frame)
        elif text and not text.startswith(("Unlowered Op:", "Python Frames:")) and not self._continues_metric(text):
            self._end_entry()
            self._notes.records += self._starts_record(text)

    def _starts_record(self, text: str) -> bool:
        if entry := _SUMMARY_ENTRY.search(text):
            self._entry = _SummaryEntry(int(entry[1]))
        elif advice := _ADVICE.match(text):
            self._run.advice[advice[1]] = text  # it is cumulative, so the last is kept
            if advice[1].startswith("Op(s)"):
                self._run.unlowered += re.findall(r"\b\w+::[\w.]+", text)
        elif text.startswith("Dynamo fallback ops are"):
            self._run.advice["Dynamo fallback ops"] = text
        elif metric := _METRIC.search(text[-300:]):
            self._metric = metric[1], metric[2]
        else:
            return text.startswith("Unlowered Op usage summary")
        return True

    def _continues_metric(self, text: str) -> bool:
        kind, metric = self._metric or ("", "")
        name, _, value = text.partition(": ")
        if kind == "Metric" and name in _METRIC_FIELDS:
            self._run.metrics.setdefault(metric, {})[Public(name)] = value
        elif kind == "Counter" and name == "Value" and (count := _count(value)) is not None:
            self._run.counters[metric] = count
        else:
            return False
        return True

    def _end_entry(self) -> None:
        # An entry without frames only sums up the counts of the others.
        if self._entry and self._entry.frames:
            stack = tuple(reversed(self._entry.frames))
            self._run.fallbacks[stack] = self._run.fallbacks.get(stack, 0) + self._entry.count
        self._entry = None


def _add_line(block: _Block, text: str) -> None:
    if block.trigger is None:
        block.trigger = text
    elif frame := frame_in(text):
        block.frames.append(frame)
    elif text.startswith("....."):
        block.is_cut = True
    else:
        name, _, value = text.partition(":")
        block.facts[name] = value.strip()


def scan(chunk: Stretch, notes: Notes) -> DebugChunk:
    return _Scanner(chunk, notes).scan()


READER = Reader(
    name=Public("xla-debug"),
    marker=Marker(_START, (b" Analysis: ", b"pt-xla-profiler", b"Unlowered Op", b"Metric: ", b"Counter: ")),
    boundary=_BEFORE_A_BLOCK,
    scan=scan,
)
