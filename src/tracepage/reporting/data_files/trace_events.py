"""One rank as Chrome trace events."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from msgspec.structs import replace

from tracepage import urls
from tracepage.compiles.titles import label_of, title_of
from tracepage.diagnosis.wording import wording_of
from tracepage.model.analysis import Details
from tracepage.model.compile import Compile, Records
from tracepage.model.finding import AnyFinding
from tracepage.model.profile import MOST_CALLS
from tracepage.model.recording import Process
from tracepage.model.sections import Section
from tracepage.model.spans import Phase, Span, nested
from tracepage.model.text import Public

Event = dict[str, Any]

MOST_STEPS = 100_000
_STEP_MICROSECONDS = 1000
_PIDS_PER_RANK = 1000
_PIDS_FOR_SECTIONS = 2
_PIDS_KEPT = _PIDS_FOR_SECTIONS + 1
_LONGEST_SPAN = 10**15
_NO_COMPILE = Public()


def first_pid(position: int) -> int:
    """A rank's position in the run keeps its pids apart from the others'."""
    return position * _PIDS_PER_RANK + 1


def mark_of(finding: AnyFinding, page: str) -> Event:
    """A finding as an instant event, which still lacks its time and its track."""
    args = {"kind": finding.kind, "severity": finding.severity, "page": page}
    if finding.place:
        args["place"] = finding.place.where
    return {"name": wording_of(finding).title, "cat": "finding", "ph": "i", "s": "t", "args": args}


class _Tree(NamedTuple):
    owner: Records
    top: Span
    phases: dict[Span, str]
    """The top span and all the spans inside it, each with its own phase or that of the span around it."""


def _spans_of(owner: Records) -> list[Span]:
    """Where there are no events, the metrics still say when a compile ran."""
    metrics = owner.forward[-1] if owner.forward else None
    if owner.spans or not (metrics and metrics.start and metrics.seconds):
        return owner.spans
    start = round(metrics.start * 1e6)
    return [Span("compile", start, start + min(round(metrics.seconds * 1e6), _LONGEST_SPAN), Phase.DYNAMO)]


def _cut_to_nest(spans: list[Span]) -> list[Span]:
    """Cuts spans so that they nest, which they may not, since kernels compile in the background of other steps.

    A span that outlasts the one that it began in is cut where that one ends, and its rest becomes a further span.
    """
    waiting = [(span.start, -span.last, number, span) for number, span in enumerate(spans)]
    heapq.heapify(waiting)
    pieces: list[Span] = []
    running: list[Span] = []
    while waiting:
        _, _, number, span = heapq.heappop(waiting)
        while running and running[-1].last <= span.start:
            running.pop()
        if running and running[0].holds(span) and not running[-1].holds(span):
            heapq.heappush(waiting, (running[-1].last, -span.last, number, replace(span, start=running[-1].last)))
            span = replace(span, end=running[-1].last)
        running.append(span)
        pieces.append(span)
    return pieces


def _trees(owner: Records) -> list[_Tree]:
    """Groups the spans into trees. One that only overlaps another begins a new tree, since Perfetto's tracks nest."""
    trees: list[_Tree] = []
    tree_of: dict[Span, _Tree] = {}
    for span, around in nested(_cut_to_nest(_spans_of(owner))):
        if around and around[-1].holds(span):
            tree = tree_of[span] = tree_of[around[-1]]
            tree.phases[span] = span.phase or tree.phases[around[-1]]
        else:
            tree_of[span] = _Tree(owner, span, {span: span.phase or "other"})
            trees.append(tree_of[span])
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


def _naming(pid: int, name: str, tracks: Iterable[str]) -> Iterator[Event]:
    yield {"name": "process_name", "ph": "M", "pid": pid, "tid": 0, "args": {"name": name}}
    yield {"name": "process_sort_index", "ph": "M", "pid": pid, "tid": 0, "args": {"sort_index": pid}}
    for tid, track in enumerate(tracks, 1):
        yield {"name": "thread_name", "ph": "M", "pid": pid, "tid": tid, "args": {"name": track}}


class RankEvents:
    def __init__(self, details: Details, position: int, folder: str) -> None:
        """`folder` is the path of the rank's folder from the top of the report."""
        self._recording, self._sections = details.recording, details.sections
        self._calls = details.calls
        self._first_pid = first_pid(position)
        self._folder = folder
        self._unmarked: dict[str, list[Event]] = defaultdict(list)
        for finding in details.findings:
            mark = mark_of(finding, folder + urls.finding_page(finding))
            for key in finding.compiles or [_NO_COMPILE]:
                self._unmarked[key].append(mark)

    def events(self) -> Iterator[Event]:
        recording = self._recording
        for number, process in enumerate(recording.processes):
            name = "torch.compile" if recording.rank is None else f"rank {recording.rank}"
            if len(recording.processes) > 1 and process.pid:
                name += f" (pid {process.pid})"
            yield from self._process(process, self._first_pid + number % (_PIDS_PER_RANK - _PIDS_KEPT), name)
        if self._calls:
            yield from self._compiled_calls(self._first_pid + _PIDS_PER_RANK - _PIDS_KEPT)
        start = min((span.start for owner in recording.owners() for span in _spans_of(owner)[:1]), default=0)
        for number, section in enumerate(self._sections, 1):
            yield from self._section(section, self._first_pid + _PIDS_PER_RANK - number, start)

    def _marks(self, key: str, *, time: int, pid: int, tid: int) -> Iterator[Event]:
        for mark in self._unmarked.pop(key, ()):
            yield mark | {"ts": time, "pid": pid, "tid": tid}

    def _process(self, process: Process, pid: int, name: str) -> Iterator[Event]:
        trees = [tree for owner in (*process.compiles, process.loose) for tree in _trees(owner)]
        trees.sort(key=lambda tree: tree.top.start)
        free_from: dict[int, int] = {}
        for owner, top, phases in trees:
            tid = next((tid for tid, time in free_from.items() if time <= top.start), len(free_from) + 1)
            free_from[tid] = top.last
            slices = [_slice(span, phase, pid, tid) for span, phase in phases.items()]
            if isinstance(owner, Compile) and top.end is not None:
                self._name_after(owner, top, slices[0])
            yield from slices
            if isinstance(owner, Compile):
                yield from self._marks(owner.key, time=top.start, pid=pid, tid=tid)
        yield from self._marks(_NO_COMPILE, time=trees[0].top.start if trees else 0, pid=pid, tid=1)
        yield from _naming(pid, name, ["compiles", *(f"overlapping compiles {n}" for n in range(1, len(free_from)))])

    def _name_after(self, compile: Compile, span: Span, event: Event) -> None:
        steps: dict[Phase | None, str] = {Phase.DYNAMO: "", Phase.BACKWARD: " (backward)"}
        name = f"{label_of(compile)}{steps.get(span.phase, ': ' + span.name)}"
        event["name"] = f"{name} (unfinished)" if span.cut_off else name
        page = self._folder + urls.compile_page(compile)
        event["args"] = {**event.get("args", {}), "event": span.name, "status": compile.status, "page": page}

    def _compiled_calls(self, pid: int) -> Iterator[Event]:
        compiles = self._recording.compiles_by_key()
        tids = {thread: tid for tid, thread in enumerate(dict.fromkeys(call.thread for call in self._calls), 1)}
        for label, backward, thread, start, end, key in self._calls:
            compile = compiles.get(key)
            title = f"[{label or '?'}] {title_of(compile.function) if compile else 'compiled code'}"
            yield {
                "name": f"{title}: backward call" if backward else f"{title}: call",
                "cat": "call",
                "ph": "X",
                "ts": int(start),
                "dur": int(end) - int(start),
                "pid": pid,
                "tid": tids[thread],
                "args": {"page": self._folder + urls.compile_page(compile)} if compile else {},
            }
        rank = self._recording.rank
        name = "compiled calls" if rank is None else f"rank {rank}: compiled calls"
        if len(self._calls) >= MOST_CALLS:
            name += f", the first {MOST_CALLS:,} of each profile"
        yield from _naming(pid, name, [f"thread {tid}" for tid in tids.values()])

    def _section(self, section: Section, pid: int, start: int) -> Iterator[Event]:
        """The events of a section. Its log has no timestamps, so their order stands in for time."""
        count, steps = section.trace_steps()
        if not count:
            return
        rank = self._recording.rank
        part = f"; the first {MOST_STEPS:,} of {count:,}" if count > MOST_STEPS else ""
        yield from _naming(
            pid, section.track if rank is None else f"rank {rank}: {section.track}", [f"order, not time{part}"]
        )
        for step in islice(steps, MOST_STEPS):
            page = urls.graph_page(section.name, step.graph) if step.graph else urls.section_page(section.name)
            yield {
                "name": step.name,
                "cat": "order",
                "ph": "X",
                "ts": start + step.position * _STEP_MICROSECONDS,
                "dur": step.length * _STEP_MICROSECONDS,
                "args": {**step.facts, "page": self._folder + page} if step.has_link else step.facts,
                "pid": pid,
                "tid": 1,
            }
        yield from self._marks(_NO_COMPILE, time=start, pid=pid, tid=1)
