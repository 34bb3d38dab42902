"""XLA_SAVE_TENSORS_FILE: a block for each graph that was cut or run."""

import hashlib
import re
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct

from tracepage.formats.chunks import bytes_of
from tracepage.formats.interface import Notes, Reader
from tracepage.formats.xla.graphs import describe
from tracepage.formats.xla.model import NAME, Graph, Trigger
from tracepage.formats.xla.parsing import frame_in, hash_in
from tracepage.inputs.log import Marker
from tracepage.inputs.payloads import restored
from tracepage.model.compile import Artifact
from tracepage.model.payload import Ending, Layout, Lines, Payload, Stretch
from tracepage.model.stack import Stack
from tracepage.model.text import Public

_MODULE = rb"^(?:HloModule [\w.<>-]+|module (?:@[\w.\"<>-]+ )?(?:attributes \{[^\n]*\} )?\{\s+func\.func )"
_START = re.compile(
    rb"\[(?:ScheduleSyncTensorsGraph|\w+OpByOp)\]\s*$|TensorsGraphInfo:\s*$|## BEGIN_GRAPH\s*$|" + _MODULE, re.MULTILINE
)
_TAG = rb"\[(ScheduleSyncTensorsGraph|dynamo|GetTensorsOpByOp|SyncTensorsGraphOpByOp)\][ \t\r]*"
_TAG_ENDING_A_LINE = re.compile(_TAG + b"$", re.MULTILINE)
_BEGIN, _END, _HASH = b"## BEGIN_GRAPH", b"## END_GRAPH", b"Graph Hash: "
_CUT_OFF = "the graph is cut off or too large; it is left out"
_SYNC_CALLED_FROM = {
    "dynamo_bridge": Trigger.DYNAMO_INPUTS,
    "parallel_loader": Trigger.LOADER,
    "profiler": Trigger.PROFILER,
}
_SYNC_CALLED_BY = {
    "_clear_pending_ops_before_compile": Trigger.PENDING,
    "_compile": Trigger.STEP,
    "_step": Trigger.STEP,
}


class Dump(NamedTuple):
    trigger: Trigger
    hash: Public
    stack: Stack


class DumpsChunk(Struct, frozen=True):
    dumps: list[Dump]
    graphs: dict[Public, Graph]
    """A bare module has no dump."""


def _trigger(stack: Stack) -> Trigger:
    """A dump does not name its trigger, but its innermost frames show it."""
    if not stack:
        return Trigger.UNKNOWN
    top, caller = stack[-1], stack[max(len(stack) - 2, 0)]
    if "torch_xla" not in top.file:
        return Trigger.READ
    if "dynamo_bridge" in top.file:
        return Trigger.DYNAMO_INPUTS if top.function == "optimized_mod" else Trigger.DYNAMO_COMPILE
    if top.function not in ("sync", "mark_step"):
        return Trigger.UNKNOWN
    for module, trigger in _SYNC_CALLED_FROM.items():
        if module in caller.file and "torch_xla" in caller.file:
            return trigger
    return _SYNC_CALLED_BY.get(caller.function, Trigger.SYNC)


class _Scanner:
    def __init__(self, chunk: Stretch, notes: Notes) -> None:
        self._chunk = chunk
        self._notes = notes
        self._stacks: dict[Stack, Stack] = {}
        self.result = DumpsChunk([], {})

    def add_block(self, tag: bytes, text: bytes, offset: int) -> None:
        head, began, rest = text.partition(_BEGIN)
        body, ended, tail = rest.partition(_END)
        if not ended:
            if tag or began:
                self._notes.complain(offset, _CUT_OFF)
            return
        body_offset = offset + len(head) + len(_BEGIN)
        head, _, root_hashes = head.rpartition(b"Hashes: (") if b"Hashes: (" in head else (head, b"", body)
        body, _, logged_hash = body.rpartition(_HASH) if _HASH in body[-200:] else (body, b"", b"")
        # Before 2.2 there is no graph hash, and the hashes of the outputs stand in for it.
        graph_hash = hash_in(_text(logged_hash)) or _hash_of(root_hashes.strip())
        frames = _text(head).rpartition("TensorsGraphInfo:")[2].split("\n")
        stack = tuple(filter(None, map(frame_in, reversed(frames))))
        stack = self._stacks.setdefault(stack, stack)

        if graph_hash not in self.result.graphs:
            graph = self.result.graphs[graph_hash] = Graph(graph_hash, name=_name(head), sharding=_sharding(tail))
            graph.artifact, graph_text = self._artifact(body, body_offset)
            describe(graph, graph_text, stack)
        self.result.dumps.append(Dump(Trigger.DYNAMO_RUN if tag == b"dynamo" else _trigger(stack), graph_hash, stack))
        self._notes.records += 1
        if _BEGIN in tail:
            self._notes.complain(offset + len(text) - len(tail), "a block has lost its first line; it is left out")

    def add_module(self, text: bytes, offset: int) -> None:
        """Adds a bare module, as XLA's own dumps give it."""
        ends = [end.end() for end in re.finditer(rb"(?m)^(?:\}|#loc\d* = ).*", text)]
        if not ends:
            self._notes.complain(offset, _CUT_OFF)
            return
        body = text[: ends[-1]]
        name = re.match(rb"(?:HloModule |module @)([\w.<>-]+)", body)
        graph = Graph(_hash_of(body), name=_text(name[1]) if name else None)
        graph.artifact, graph_text = self._artifact(body, offset)
        describe(graph, graph_text, ())
        self.result.graphs[graph.hash] = graph
        self._notes.records += 1

    def _artifact(self, body: bytes, offset: int) -> tuple[Artifact, str]:
        start, end = len(body) - len(body.lstrip(b"\n\r")), len(body.rstrip(b"\n\r"))
        layout = Layout(ending=Ending.ONE)
        if b"\n\n" in body[start:end] and start and not re.search(rb"[^\n]\n[^\n]", body):
            self._notes.repaired("dropped doubled blank lines")
            start, layout = start - 1, layout._replace(lines=Lines.EVERY_SECOND)
        logged = body[start:end]
        data = restored(logged, layout)
        payload = Payload(self._chunk.file, offset + start, len(logged), layout)
        return Artifact("xla_graph", "graph", payload, len(data), shelf=NAME), _text(data)


def _hash_of(data: bytes) -> Public:
    """A stand-in for a graph's hash, of the same length."""
    return Public(hashlib.sha256(data).hexdigest()[:32])


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _name(head: bytes) -> str | None:
    match = re.search(rb"Graph Name: (.*)", head)
    return _text(match[1]).strip() if match else None


def _sharding(tail: bytes) -> tuple[str, ...]:
    listed = tail.partition(b"#OUTPUT_SHARDING_BEGIN")[2].partition(b"#OUTPUT_SHARDING_END")[0]
    return tuple(filter(None, map(str.strip, _text(listed).split("\n"))))


def scan(chunk: Stretch, notes: Notes) -> DumpsChunk:
    data, scanner = bytes_of(chunk), _Scanner(chunk, notes)
    if _BEGIN not in data and _END not in data:
        for start, end in pairwise([*(module.start() for module in re.finditer(b"(?m)" + _MODULE, data)), len(data)]):
            scanner.add_module(data[start:end], chunk.start + start)
    tags = {0: b""} | {tag.start(): tag[1] for tag in _TAG_ENDING_A_LINE.finditer(data)}
    for start, end in pairwise([*tags, len(data)]):
        scanner.add_block(tags[start], data[start:end], chunk.start + start)
    return scanner.result


READER = Reader(
    name=Public("xla-graphs"),
    marker=Marker(_START, (b"TensorsGraph", b"OpByOp]", b"## BEGIN_GRAPH", b"HloModule ", b"func.func ")),
    boundary=re.compile(b"\n" + _TAG + b"\n"),
    scan=scan,
)
