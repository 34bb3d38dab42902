"""Walks each thread's events as they nest, and gives every moment to the one thing that it was spent in."""

import math
import re
from collections import Counter, defaultdict
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from tracepage.compiles.kernels.names import is_communication
from tracepage.formats.interface import Notes
from tracepage.formats.profile.events import FUNCTION, NO_LINK, UNREADABLE, Events, Role
from tracepage.formats.profile.nesting import TooDeep
from tracepage.formats.profile.overlaps import Lane
from tracepage.formats.profile.steps import Steps
from tracepage.inputs.log import BLOCK, head_of
from tracepage.model.payload import Stretch
from tracepage.model.profile import MOST_CALLS, Body, GraphName, Occurrence, Profile, Region, Scope, Tally, TimedCall
from tracepage.model.stack import Frame, Stack
from tracepage.model.text import Public

_BASE_TIME = re.compile(rb'"baseTimeNanoseconds": *([1-3]?\d{1,18})\b')
_RANK = re.compile(rb'"distributedInfo": *\{[^{}]*?"rank": *(\d{1,9})')
_LABEL = re.compile(r": (!?[\d/]{1,30})(?:_\d+)?$")
_YEAR_2001 = 1e15
_MOST_OCCURRENCES = 5000
_MOST_FRAMES = 200
_UNLINKED = NO_LINK % 2**63


class _Running(Struct):
    """An event that has not ended, with the state that applies to the events inside it."""

    end: float
    tally: Tally
    scope: Scope = Scope()
    region: Region | None = None
    backward: bool = False
    body: Body | None = None
    seen: Counter[str] | None = None
    """The names met so far in this call of the body."""
    is_an_operator: bool = False
    is_compiling: bool = False
    is_outermost: bool = False
    """Nothing that has a tally is running around it."""


class _Launch(NamedTuple):
    """A kernel launch that no operator made, so that its kernels go by their own names."""

    body: Body
    is_a_replay: bool


class _Walk:
    def __init__(self, events: Events, base: float) -> None:
        self._events, self._base = events, base
        self.profile = Profile(pids={pid for pid, _ in events.threads if isinstance(pid, int)})
        self._forwards: dict[int, Region] = {}
        self._launched_by: dict[int, Tally | _Launch] = {}
        self._by_external_id: dict[int, Tally] = {}
        self._last_lookup: dict[int, float] = {}
        self._empty_step: dict[int, tuple[float, float]] = {}
        self._steps, self._threads = Steps(), Lane()
        self._threads_summed = self._threads_hidden = self._compiling = 0.0
        self._python: dict[int, dict[Stack, float]] = defaultdict(lambda: defaultdict(float))
        self._working: set[int] = set()
        self._first, self._last, self._last_step_end = math.inf, -math.inf, -math.inf

    def host(self) -> None:
        stacks: dict[int, list[_Running]] = defaultdict(lambda: [_Running(math.inf, Tally(), is_outermost=True)])
        for start, negated_end, thread, number, link, external in self._events.on_the_host.in_order():
            stack = stacks[thread]
            while stack[-1].end <= start:
                stack.pop()
            outer, (role, name) = stack[-1], self._events.names[number]
            if role is Role.LAUNCH:
                self._launch(outer, link, start, thread, is_a_replay="GraphLaunch" in name)
            elif role is Role.GLOO:
                self.profile.communication.host += (-negated_end - start) / 1e6
                self._threads.add_communication(start, -negated_end, self.profile.communication)
            elif role is Role.STEP:
                self._empty_step[thread] = start, -negated_end
            elif not outer.is_compiling and (inner := self._enter(role, name, outer, start, link)):
                inner.end = min(-negated_end, outer.end)
                stack.append(inner)
                if inner.tally is not outer.tally:
                    self._charge(role, outer, inner, start, thread)
                if (outer.scope.frames or inner.scope.frames) and not (outer.region or outer.is_an_operator):
                    _charge_python(self._python[thread], outer, inner, (inner.end - start) / 1e6)
                if role is Role.TRITON or name.startswith("triton_"):  # older profiles lack their launches
                    self._by_external_id[external] = inner.tally

    def _launch(self, outer: _Running, link: int, start: float, thread: int, *, is_a_replay: bool) -> None:
        if outer.is_an_operator or outer.is_compiling or not (outer.body or is_a_replay):
            self._launched_by[link] = outer.tally
        else:
            self._launched_by[link] = _Launch(outer.body or self.profile.outside, is_a_replay)
            self._count_the_step(thread, start)
        if link != _UNLINKED:
            self._steps.note_launch(link)

    def _count_the_step(self, thread: int, now: float) -> None:
        """The profiler may begin one more step than the program has, so one counts when something runs in it."""
        if (step := self._empty_step.pop(thread, None)) and now < step[1]:
            self.profile.steps += 1
            self._steps.begin(*step)
            self._first, self._last_step_end = min(self._first, step[0]), step[1]

    def _charge_outermost(self, role: Role, inner: _Running, start: float, thread: int) -> None:
        inner.is_outermost = False
        self._working.add(thread)
        self._threads_summed += (inner.end - start) / 1e6
        self._threads_hidden += self._threads.add_work(start, inner.end)
        if role is not Role.COMPILING:
            self._steps.note_outermost(inner.tally, start)

    def _charge(self, role: Role, outer: _Running, inner: _Running, start: float, thread: int) -> None:
        seconds = (inner.end - start) / 1e6
        inner.tally.calls += 1
        inner.tally.host += seconds
        outer.tally.host -= seconds
        self._count_the_step(thread, start)
        if outer.is_outermost:
            self._charge_outermost(role, inner, start, thread)
        if role is Role.PROBE:
            self._steps.note_probing(start, inner.end)
        if role is Role.COMPILING:
            self._steps.note_compiling(start)
            self._compiling += seconds
        if role is Role.COMPILING and inner.tally.calls == 1 and (idle_since := max(self._last, self._first)) < start:
            inner.tally.host += (start - idle_since) / 1e6  # the first compile imports the compiler
        if role is Role.GUARDS:
            self._last_lookup[thread] = seconds
        elif role is Role.REGION and inner.region:
            inner.region.guards += self._last_lookup.pop(thread, 0)
        if role in (Role.REGION, Role.BACKWARD) and inner.region and len(self.profile.calls) < MOST_CALLS:
            call = TimedCall(inner.region.label, inner.backward, thread, self._base + start, self._base + inner.end)
            self.profile.calls.append(call)
        self._first, self._last = min(self._first, start), max(self._last, inner.end)

    def _enter(self, role: Role, name: str, outer: _Running, start: float, link: int) -> _Running | None:
        match role:
            case Role.OPERATOR if not outer.is_an_operator:
                return replace(outer, tally=self._tally_of_an_operator(name, outer), is_an_operator=True)
            case Role.TRITON if outer.body and not outer.is_an_operator:
                return replace(outer, tally=self._tally_of_an_operator(name, outer), is_an_operator=True)
            case Role.COMPILING:
                return _Running(0, self.profile.compiling, is_compiling=True)
            case Role.PROBE:
                return _Running(0, self.profile.probing, is_compiling=True)
            case Role.GUARDS:
                return replace(outer, tally=self.profile.guards, is_an_operator=True)
            case Role.LOADING:
                return replace(outer, tally=self.profile.loading, is_an_operator=True)
            case Role.WRAPPER if outer.region:
                return replace(outer, tally=outer.region.wrappers, is_an_operator=True)
            case Role.REGION:
                label = _LABEL.search(name)
                region = self._region(Public(label[1]) if label else None, start)
                return _within(region.body, outer, region, backward=False)
            case Role.FORWARD | Role.BACKWARD:
                backward = role is Role.BACKWARD
                region = (self._forwards.get(link) if backward else outer.region) or self._region(None, start)
                if link != _UNLINKED:
                    self._forwards[link] = region
                return _within(_graph(region, GraphName(False, None, backward, 0)), outer, region, backward=backward)
            case Role.GRAPH:
                region = outer.region or self._region(None, start)
                key = name.split()[3]
                graph = GraphName(True, None if key == "None" else key, outer.backward, _count(outer, role.name))
                return _within(_graph(region, graph), outer, region, backward=outer.backward)
            case Role.OPTIMIZER:
                self.profile.optimizers.add(name.partition("#")[2].removesuffix(".step"))
                return replace(outer, scope=outer.scope._replace(is_an_optimizers=True))
            case Role.FUNCTION if function := FUNCTION.fullmatch(name):
                frame = Frame(function["file"], int(function["line"]), function["name"])
                return replace(outer, scope=outer.scope._replace(frames=(*outer.scope.frames[-_MOST_FRAMES:], frame)))
        return None

    def _region(self, label: Public | None, start: float) -> Region:
        if label not in self.profile.regions:
            self.profile.regions[label] = Region(label, self._base + start)
        return self.profile.regions[label]

    def _tally_of_an_operator(self, name: str, outer: _Running) -> Tally:
        if outer.body:
            return outer.body.operators.setdefault(Occurrence(name, _count(outer, name)), Tally())
        return self.profile.eager.setdefault((outer.scope, name), Tally())

    def device(self) -> None:
        streams = Lane()
        for start, negated_end, _, number, link, external in self._events.on_the_device.in_order():
            end, name = -negated_end, self._events.names[number][1]
            launcher = self._launched_by.get(link) or self._by_external_id.get(external)
            if launcher is self.profile.compiling or launcher is self.profile.probing:
                continue
            tally = self._tally_of_a_kernel(name, launcher)
            tally.device += (end - start) / 1e6
            if is_communication(name):
                tally.communicating += (end - start) / 1e6
                streams.add_communication(start, end, tally)
            else:
                hidden = streams.add_work(start, end)
                tally.hidden += hidden
            if link in self._launched_by:
                self._steps.note_kernel(link, end)
            self._first, self._last = min(self._first, start), max(self._last, end)
        self.profile.device_busy = streams.busy or None

    def _tally_of_a_kernel(self, name: str, launcher: Tally | _Launch | None) -> Tally:
        if isinstance(launcher, Tally) and launcher.calls:
            return launcher
        if not isinstance(launcher, _Launch):
            tally = self.profile.eager.setdefault((Scope(), name), Tally())
        elif launcher.is_a_replay:
            tally = launcher.body.replayed.setdefault(name, Tally())
        else:
            tally = launcher.body.operators.setdefault(Occurrence(name, 0), Tally())
        tally.calls += 1
        return tally

    def finish(self) -> Profile:
        profile = self.profile
        in_all = (max(self._last, self._last_step_end) - self._first) / 1e6
        profile.seconds = max(in_all - profile.compiling.host - profile.probing.host, 0)
        profile.has_a_clock = self._base + self._first > _YEAR_2001
        profile.step_seconds = self._steps.seconds()
        running = self._threads_summed - self._compiling
        profile.host_share = 1 - min(self._threads_hidden / running, 1) if running > 0 else 1
        # A thread that runs no operator, such as a progress bar's, is not what the step waits for.
        for stack, seconds in (item for thread in self._working for item in self._python[thread].items()):
            profile.python[stack] = profile.python.get(stack, 0) + seconds
        return profile


def _charge_python(python: dict[Stack, float], outer: _Running, inner: _Running, seconds: float) -> None:
    if outer.scope.frames:
        python[outer.scope.frames] -= seconds
    if inner.tally is outer.tally and inner.scope.frames:
        python[inner.scope.frames] += seconds


def _count(outer: _Running, name: str) -> int:
    if outer.seen is None:
        return 0
    outer.seen[name] += 1
    return min(outer.seen[name] - 1, _MOST_OCCURRENCES)


def _graph(region: Region, name: GraphName) -> Body:
    return region.graphs.get(name) or region.graphs.setdefault(name, Body())


def _within(body: Body, outer: _Running, region: Region, *, backward: bool) -> _Running:
    return _Running(0, body.own, scope=outer.scope, region=region, backward=backward, body=body, seen=Counter())


def scan(content: Stretch, notes: Notes) -> Profile | None:
    # The fields beside the events stand before or after them.
    ends = head_of(content, BLOCK) + head_of(content._replace(start=max(content.end - BLOCK, 0)), BLOCK)
    base, rank = _BASE_TIME.search(ends), _RANK.search(ends)
    notes.ranks = [int(rank[1])] if rank else []
    try:
        events = Events(content)
    except TooDeep:
        notes.complain(0, "the profile is nested more deeply than any that torch writes, so none of it is used")
        return None
    except UNREADABLE:
        notes.complain(0, "the profile is cut off or is no valid JSON, so none of it is used. Export it again")
        return None
    walk = _Walk(events, base=int(base[1]) / 1000 if base else 0)
    walk.host()
    walk.device()
    profile = walk.finish()
    if not (profile.regions or profile.eager or profile.outside.replayed):
        notes.complain(
            0,
            "the profiler trace has no operator and no compiled call. Record it with CPU activity on, and run more "
            "steps than the schedule's `wait` and `warmup`",
        )
        return None
    notes.records = events.count
    return profile
