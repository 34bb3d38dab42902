"""`trace.json`, for Perfetto and for the report's timeline."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import orjson

from tracepage.exports.ordered_trace import ordered_tracks
from tracepage.model.compile import Compile, Phase, Records, Span
from tracepage.model.digest import Digest
from tracepage.model.finding import Finding
from tracepage.model.recording import Process, Recording
from tracepage.store.packs import write_data
from tracepage.store.sink import Sink

Event = dict[str, Any]

_HEAD, _FOOT = b'{"displayTimeUnit":"ms","traceEvents":[\n', b"\n]}\n"
_PIDS_PER_RANK = 1000


def _spans_of(owner: Records) -> list[Span]:
    """Where there are no events, the metrics still say when a compile ran."""
    metrics = owner.forward[-1] if owner.forward else None
    if owner.spans or not (metrics and metrics.start and metrics.seconds):
        return owner.spans
    start = round(metrics.start * 1e6)
    return [Span("compile", start, start + min(round(metrics.seconds * 1e6), 10**15), Phase.DYNAMO)]


def _trees(owner: Records) -> list[list[tuple[Span, str]]]:
    """Each outermost span with those inside it, and their phases. One that only overlaps another is outermost too."""
    trees: list[list[tuple[Span, str]]] = []
    around: list[tuple[int, str]] = []
    tree: list[tuple[Span, str]] = []
    for span in sorted(_spans_of(owner), key=lambda span: (span.start, -(span.end or 0))):
        end = span.end or span.start
        while around and around[-1][0] <= span.start and around[-1][0] < end:
            around.pop()
        if around and around[-1][0] < end:
            trees.append([(span, span.phase or "other")])
            continue
        if not around:
            trees.append(tree := [])
        tree.append((span, span.phase or (around[-1][1] if around else "other")))
        if span.end is not None:
            around.append((end, tree[-1][1]))
    return trees


def _slice(span: Span, phase: str, pid: int, tid: int) -> Event:
    event: Event = {"name": span.name, "cat": phase, "ph": "X", "ts": span.start, "pid": pid, "tid": tid}
    if span.end is None:
        event["ph"], event["s"] = "i", "t"
    else:
        event["dur"] = span.end - span.start
    if span.cut_off:
        event["name"] += " (unfinished)"
        event["args"] = {**(span.args or {}), "unfinished": True}
    elif span.args:
        event["args"] = span.args
    return event


def _name_after(compile: Compile, span: Span, event: Event, home: str) -> None:
    step = "" if span.phase is Phase.DYNAMO else " (backward)" if span.phase is Phase.BACKWARD else f": {span.name}"
    event["name"] = f"[{compile.id}] {compile.title}{step}" + " (unfinished)" * span.cut_off
    event["args"] = {**event.get("args", {}), "event": span.name, "status": compile.status, "page": home + compile.page}


def naming(pid: int, name: str, tracks: Iterable[str]) -> Iterator[Event]:
    yield {"name": "process_name", "ph": "M", "pid": pid, "tid": 0, "args": {"name": name}}
    yield {"name": "process_sort_index", "ph": "M", "pid": pid, "tid": 0, "args": {"sort_index": pid}}
    for tid, track in enumerate(tracks, 1):
        yield {"name": "thread_name", "ph": "M", "pid": pid, "tid": tid, "args": {"name": track}}


def _process_events(
    process: Process, pid: int, name: str, marks: dict[str, list[Finding]], home: str
) -> Iterator[Event]:
    owners: list[Records] = [*process.compiles, process.loose]
    trees = sorted(((tree, owner) for owner in owners for tree in _trees(owner)), key=lambda pair: pair[0][0][0].start)
    free_from: list[int] = []
    for tree, owner in trees:
        top = tree[0][0]
        track = next((track for track, time in enumerate(free_from) if time <= top.start), len(free_from))
        free_from[track : track + 1] = [top.end or top.start]
        events = [_slice(span, phase, pid, track + 1) for span, phase in tree]
        if isinstance(owner, Compile) and top.end is not None:
            _name_after(owner, top, events[0], home)
        yield from events
        for finding in marks.pop(owner.key, ()) if isinstance(owner, Compile) else ():
            yield mark(finding, top.start, pid, track + 1)
    for finding in marks.pop("", ()):
        yield mark(finding, trees[0][0][0][0].start if trees else 0, pid, 1)
    yield from naming(pid, name, ["compiles", *(f"overlapping compiles {track}" for track in range(1, len(free_from)))])


def mark(finding: Finding, time: int, pid: int, tid: int) -> Event:
    args = {"kind": finding.kind, "severity": finding.severity, "page": finding.home + finding.page}
    if finding.place:
        args["place"] = finding.place.where
    return {
        "name": finding.title,
        "cat": "finding",
        "ph": "i",
        "s": "t",
        "ts": time,
        "pid": pid,
        "tid": tid,
        "args": args,
    }


def events_of(recording: Recording, findings: list[Finding], slot: int, home: str) -> Iterator[Event]:
    """`slot` is the rank's position in the run, which keeps its pids apart from the others'."""
    marks: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        for key in finding.compiles or [""]:
            marks[key].append(finding)
    for number, process in enumerate(recording.processes):
        name = "torch.compile" if recording.rank is None else f"rank {recording.rank}"
        name += f" (pid {process.pid})" if len(recording.processes) > 1 and process.pid else ""
        yield from _process_events(
            process, slot * _PIDS_PER_RANK + number % (_PIDS_PER_RANK - 2) + 1, name, marks, home
        )
    starts = (span.start for owner in recording.owners() for span in _spans_of(owner)[:1])
    start = min(starts, default=0)
    for number, (name, track, events) in enumerate(ordered_tracks(recording, start, home)):
        pid = (slot + 1) * _PIDS_PER_RANK - number
        yield from naming(pid, name if recording.rank is None else f"rank {recording.rank}: {name}", [track])
        yield from (event | {"pid": pid, "tid": 1} for event in events)
        yield from (mark(finding, start, pid, 1) for finding in marks.pop("", ()))


def _write(sink: Sink, fragments: Iterable[Iterable[bytes]]) -> None:
    with sink.open("trace.json") as file:
        file.write(_HEAD)
        separator = b""
        for fragment in fragments:
            start = file.tell()
            for piece in fragment:
                file.write(separator * (file.tell() == start) + piece)
            separator = b",\n" if file.tell() > start else separator
        file.write(_FOOT)
    with (sink.root / "trace.json").open("rb") as file:
        write_data(sink, "trace", iter(partial(file.read, 1 << 20), b""))


def write_trace(sink: Sink, events: Iterator[Event]) -> None:
    batches = iter(lambda: list(islice(events, 2000)), [])
    _write(sink, ([orjson.dumps(batch)[1:-1]] for batch in batches))


def _fragment(trace: Path) -> Iterator[bytes]:
    with trace.open("rb") as file:
        left = trace.stat().st_size - len(_HEAD) - len(_FOOT)
        file.seek(len(_HEAD))
        while left > 0 and (block := file.read(min(left, 1 << 20))):
            left -= len(block)
            yield block


def join_traces(sink: Sink, digests: list[Digest], divergences: list[Finding], slots: dict[int | None, int]) -> None:
    """Each divergence is marked where its first compile starts."""
    marks = []
    for finding in divergences:
        starts = [brief.start for digest in digests for brief in digest.compiles if brief.key in finding.compiles[:1]]
        if starts and starts[0]:
            marks.append([orjson.dumps(mark(finding, starts[0], slots[finding.ranks[0]] * _PIDS_PER_RANK + 1, 1))])
    _write(sink, [*(_fragment(sink.root / digest.home / "trace.json") for digest in digests), *marks])
