"""The files that tlparse writes for many ranks. Each rank is added as it comes in."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, BinaryIO

import orjson

from tracepage.analysis.ranks.checks import parity_of
from tracepage.exports.tlparse import RANK_EVENTS, label_of
from tracepage.model.compile import InductorGraph
from tracepage.model.digest import Digest
from tracepage.store.sink import Sink, append_file


def write_parity(sink: Sink, digest: Digest) -> None:
    graphs = [
        {"graph": graph.folder, "compile_id": label_of(graph.folder), **parity._asdict()}
        for brief in digest.compiles
        for graph in brief.graphs
        if (parity := parity_of(graph)) and any(parity)
    ]
    description = "Graphs whose output code has other collectives than their schedule, or collectives without a wait"
    sink.write("collectives_parity.json", orjson.dumps({"description": description, "graphs": graphs}))


def _estimated_run(rank: int, track: int, graph: InductorGraph) -> Iterator[dict[str, Any]]:
    where = {"pid": rank, "tid": track}
    yield {"name": "thread_name", "ph": "M", **where, "args": {"name": f"graph {graph.folder}"}}
    yield {"name": "thread_sort_index", "ph": "M", **where, "args": {"sort_index": track}}
    time = 0
    for op in graph.operations or ():
        nanoseconds = min(op.nanoseconds or 0, 1e15)
        length = max(math.ceil(nanoseconds / 1000), 1)
        args = {"graph": graph.folder, "rank": rank, "runtime_ns": int(nanoseconds)}
        yield {"name": op.name, "cat": "runtime", "ph": "X", "ts": time, "dur": length, **where, "args": args}
        time += length


class RankFiles:
    """Each file is one JSON array, and is written only if some rank has data for it."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._stack = ExitStack()
        self._files: dict[str, BinaryIO] = {}

    def _continued(self, name: str) -> BinaryIO:
        if name in self._files:
            self._files[name].write(b",\n")
        else:
            self._files[name] = self._stack.enter_context(self._sink.open(name))
            self._files[name].write(b"[\n")
        return self._files[name]

    def _extend(self, name: str, items: list[dict[str, Any]]) -> None:
        if items:
            self._continued(name).write(orjson.dumps(items)[1:-1])

    def add(self, digest: Digest) -> None:
        if (rank := digest.rank) is None:
            return
        events = self._sink.root / digest.home / RANK_EVENTS
        if events.exists():
            if events.stat().st_size:
                append_file(events, self._continued("chromium_events.json"))
            events.unlink()
        graphs = [graph for brief in digest.compiles for graph in brief.graphs]
        schedules = [{"rank": rank, "graph": graph.folder, "ops": graph.schedule} for graph in graphs if graph.schedule]
        self._extend("collective_schedules.json", schedules)
        estimated = [graph for graph in graphs if graph.operations]
        for track, graph in enumerate(estimated, 1):
            ops = [{"name": op.name, "estimated_runtime_ns": op.nanoseconds} for op in graph.operations or ()]
            self._extend("runtime_estimations.json", [{"rank": rank, "graph": graph.folder, "ops": ops}])
            naming = [{"name": "process_name", "ph": "M", "pid": rank, "args": {"name": f"Rank {rank}"}}] * (track == 1)
            self._extend("chromium_trace_with_runtime.json", [*naming, *_estimated_run(rank, track, graph)])

    def finish(self) -> None:
        if "chromium_events.json" not in self._files:
            self._continued("chromium_events.json")
        for file in self._files.values():
            file.write(b"\n]\n")
        self.close()

    def close(self) -> None:
        self._stack.close()
