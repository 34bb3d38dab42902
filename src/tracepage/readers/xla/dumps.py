"""XLA_SAVE_TENSORS_FILE: a block for each graph that was cut or run."""

import hashlib
import re
from collections.abc import Iterable

from tracepage.model.recording import Input, Marker, Recording
from tracepage.model.stack import Stack
from tracepage.model.xla import Cause, Cut, Event
from tracepage.readers.lines import line_batches
from tracepage.readers.tools import Tools
from tracepage.readers.xla.common import frame_in, hash_in, run_of
from tracepage.readers.xla.graphs import describe

_START = re.compile(
    rb"\[(?:ScheduleSyncTensorsGraph|\w+OpByOp)\]\s*$|TensorsGraphInfo:\s*$|## BEGIN_GRAPH\s*$", re.MULTILINE
)
MARKER = Marker(_START, (b"TensorsGraph", b"OpByOp]", b"## BEGIN_GRAPH"))
MOST_GRAPH_BYTES = 256 << 20

_TAG = re.compile(
    r"\[(ScheduleSyncTensorsGraph|dynamo|GetTensorsOpByOp|SyncTensorsGraphOpByOp)\][ \t\r]*$", re.MULTILINE
)
_SYNCS = ("sync", "mark_step")


def _cause(stack: Stack) -> Cause:
    """A dump names no cause, but the innermost frames show it."""
    if not stack:
        return Cause.UNKNOWN
    top, caller = stack[-1], stack[max(len(stack) - 2, 0)]
    if "torch_xla" not in top.file:
        return Cause.READ
    if "dynamo_bridge" in top.file:
        return Cause.DYNAMO_INPUTS if top.function == "optimized_mod" else Cause.DYNAMO_COMPILE
    if top.function not in _SYNCS:
        return Cause.UNKNOWN
    callers = {"dynamo_bridge": Cause.DYNAMO_INPUTS, "parallel_loader": Cause.LOADER, "profiler": Cause.PROFILER}
    known = (cause for file, cause in callers.items() if file in caller.file and "torch_xla" in caller.file)
    own = {"_clear_pending_ops_before_compile": Cause.PENDING, "_compile": Cause.STEP, "_step": Cause.STEP}
    return next(known, own.get(caller.function, Cause.SYNC))


class DumpReader:
    def __init__(self, recording: Recording, tools: Tools) -> None:
        self._run = run_of(recording)
        self._store = tools.store
        self._cuts: dict[Cut, Cut] = {}
        self._seen: set[str] = set()

    def read(self, blocks: Iterable[bytes], source: Input) -> list[tuple[int, int]]:
        tag, held, held_bytes, line, start = "", list[str](), 0, 1, 1
        for lines in line_batches(blocks):
            first, *parts = _TAG.split("\n".join(lines) + "\n")
            for next_tag, text in zip([None, *parts[::2]], [first, *parts[1::2]], strict=True):
                if next_tag:
                    self._block(tag, "".join(held), start, source)
                    tag, held, held_bytes, start = next_tag, [], 0, line
                if held_bytes < MOST_GRAPH_BYTES:
                    held.append(text)
                held_bytes += len(text)
                line += text.count("\n")
        self._block(tag, "".join(held), start, source)
        return []

    def finish(self) -> None:
        pass

    def _block(self, tag: str, text: str, line: int, source: Input) -> None:
        head, began, rest = text.partition("## BEGIN_GRAPH")
        body, ended, tail = rest.partition("## END_GRAPH")
        if not ended:
            if tag or began:
                source.complain(line, "the graph is cut off or too large; it is left out")
            return
        head, _, roots = head.rpartition("Hashes: (") if "Hashes: (" in head else (head, "", body)
        body, _, logged = body.rpartition("Graph Hash: ") if "Graph Hash: " in body[-200:] else (body, "", "")
        # Before 2.2 there is no graph hash, and the hashes of the outputs stand in for it.
        graph_hash = hash_in(logged) or hashlib.sha256(roots.strip().encode()).hexdigest()[:32]
        stack = tuple(filter(None, map(frame_in, reversed(head.rpartition("TensorsGraphInfo:")[2].split("\n")))))
        if graph_hash not in self._seen:
            graph, body = self._run.graph(graph_hash), body.strip("\n\r")
            if "\n\n" in body and not re.search(r"[^\n]\n[^\n]", body):
                body = body.replace("\n\n", "\n")
                source.repaired("dropped doubled blank lines")
            graph.name = found[1].strip() if (found := re.search(r"Graph Name: (.*)", head)) else graph.name
            sharding = tail.partition("#OUTPUT_SHARDING_BEGIN")[2].partition("#OUTPUT_SHARDING_END")[0]
            graph.sharding = tuple(filter(None, map(str.strip, sharding.split("\n"))))
            graph.artifact = self._store.put("xla", "xla_graph", ".txt", body.encode() + b"\n", "graph")
            describe(graph, body, stack)
        cause = Cause.DYNAMO_RUN if tag == "dynamo" else _cause(stack)
        # Dynamo dumps a graph once as it extracts it, which is no run.
        events = [Event.COMPILE] * (graph_hash not in self._seen and tag != "dynamo")
        events += [Event.RUN] * (cause is not Cause.DYNAMO_COMPILE)
        for cut in (Cut(event, cause, graph_hash, stack) for event in events):
            self._run.dumps.append(self._cuts.setdefault(cut, cut))
        self._seen.add(graph_hash)
        source.records += 1
        if "## BEGIN_GRAPH" in tail:
            source.complain(
                line + text.count("\n", 0, len(text) - len(tail)), "a block has lost its first line; it is left out"
            )
