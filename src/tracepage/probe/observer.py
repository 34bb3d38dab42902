"""Follows the program's outermost calls: of what it compiled, and of any module that it calls outside of that."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch

from .call_profiles import CallProfiles
from .clock import Clock
from .entries import Entry
from .journal import Journal
from .names import Names
from .operators import Tally
from .plan import Plan
from .profiler import Profiler
from .results import Before, Results
from .skipped_hooks import SkippedHooks
from .step_profile import StepProfile
from .steps import Steps


class OpenCall(NamedTuple):
    before: Before | None
    leads: bool
    """Whether this is an outermost call in the thread whose steps are counted."""


class _Thread(threading.local):
    is_compiling = False


class Observer:
    def __init__(self, plan: Plan, journal: Journal) -> None:
        self.plan, self.journal = plan, journal
        self.clock = Clock(journal)
        self.profiler = Profiler(journal)
        self.steps = Steps(plan, journal, self.clock)
        self._thread = _Thread()
        self._names = Names(journal)
        self._results = Results(journal, self._names)
        self.skipped_hooks = SkippedHooks(journal, self._names)
        self._call_profiles = CallProfiles(plan, journal, self.profiler)
        self._step_profile = StepProfile(plan, journal, self.profiler)
        self._entries: list[Entry] = []
        self._entry_modules: dict[int, str] = {}
        self._written_entries = 0
        self._callees: set[str] = set()
        self._calls: Counter[str] = Counter()
        self._leader: threading.Thread | None = None
        self._lock = threading.RLock()
        self._backward_may_compile = self._has_ended = False

    @property
    def is_compiling(self) -> bool:
        """Whether torch is compiling in this thread. Other threads go on calling the model meanwhile."""
        return self._thread.is_compiling

    def of_a_forked_child(self) -> Observer:
        """The observer for a forked child, which has the same entries but counts its own steps."""
        child = Observer(self.plan, self.journal)
        child._entries = self._entries
        return child

    def is_a_model(self, module: Any) -> bool:
        """A loss or a transform does not count as a model, unless the program compiled it."""
        if next(module.parameters(), None) is not None:
            return True
        parts = set(map(id, module.modules()))
        return any(id(entry.module) in parts for entry in self._entries)

    def add_an_entry(self, function: Any, context: Any) -> Entry:
        self._entries.append(Entry(len(self._entries), function, context))
        return self._entries[-1]

    def begin(
        self, entry: Entry | None, module: Any, arguments: tuple[Any, ...], keywords: dict[str, Any], is_outermost: bool
    ) -> OpenCall:
        with self._lock:
            self._names.is_inside_a_call = not is_outermost
            callee = entry.name(self._names) if entry else self._names.of(module)
            if callee not in self._callees:
                self._callees.add(callee)
                self._names.look_around(entry and entry.function())
            self._write_new_entries()
            kind = callee if torch.is_grad_enabled() else f"{callee} without gradients"
            leads = is_outermost and self._takes_the_lead()
            if is_outermost and self.steps.would_begin_with(callee):
                self._next_step(kind, leads)
            if is_outermost:
                self.steps.note(callee)
            self._calls[kind] += 1
            self.journal.write("begun", kind=kind, is_outermost=is_outermost)
            code = entry.code if entry else getattr(type(module).forward, "__code__", None)
            before = self.clock.unseen("results", self._results.begin, callee, module, code, arguments, keywords)
            if leads and self.plan.measures:
                self.clock.unseen("profile", self._begin_to_profile, kind, entry, module)
            return OpenCall(before, leads)

    def end(self, call: OpenCall, output: Any, error: BaseException | None) -> None:
        if call.leads:
            self.clock.unseen("profile", self._call_profiles.end_a_call)
        with self._lock:
            if call.before:
                self.clock.unseen("results", self._results.end, call.before, self.steps.number, output, error)

    def _takes_the_lead(self) -> bool:
        """Whether this thread's steps are the ones to count.

        One thread leads for as long as it lives, and the main thread always may.
        """
        thread = threading.current_thread()
        may_lead = not (self._leader and self._leader.is_alive()) or thread is threading.main_thread()
        if may_lead and self._leader is not thread and not self.profiler.is_running:
            self._leader = thread
            self.steps.lose_the_time()
        return self._leader is thread

    def _next_step(self, kind: str, leads: bool) -> None:
        steps = self.steps
        is_settled = not (steps.has_compiled or self._call_profiles.is_due(kind))
        seconds = steps.end(is_whole=leads)
        self._call_profiles.end_a_step()
        # No other thread could stop the profiler if this one ended.
        if threading.current_thread() is threading.main_thread():
            self.clock.unseen("profile", self._profile_the_next_step, is_settled, seconds)
        if steps.number >= 0 and steps.are_enough(kind, self._calls[kind]):
            self._has_ended = True
            self.journal.write("end", was_stopped=True)
            steps.stop()
        steps.begin()
        steps.is_profiled = self._step_profile.is_running
        if not leads:
            steps.lose_the_time()
        if self.plan.role == "uncompiled":
            self._results.note_new_hooks(steps.number)

    def _profile_the_next_step(self, is_settled: bool, last_seconds: float | None) -> None:
        self._step_profile.before_a_step(self.steps.number + 1, is_settled=is_settled, last_seconds=last_seconds)

    def _begin_to_profile(self, kind: str, entry: Entry | None, module: Any) -> None:
        name = None if module is None else self._names.of(module)
        tally = Tally(self._names, self._entry_modules, self.plan.cache, entry.number if entry else None, name)
        if self._call_profiles.is_due(kind):
            self._step_profile.abandon()
        self.steps.is_profiled |= self._call_profiles.begin_a_call(kind, self._calls[kind], tally)

    def _write_new_entries(self) -> None:
        for entry in self._entries[self._written_entries :]:
            self._written_entries += 1
            entry.write(self.journal, self._names)
            if entry.module is not None:
                self._entry_modules[entry.number] = self._names.of(entry.module)

    @contextmanager
    def compiling(self) -> Iterator[None]:
        if self.is_compiling or self.clock.is_paused:
            yield
            return
        self._thread.is_compiling = self.steps.has_compiled = self._backward_may_compile = True
        self.clock.unseen("profile", self._before_a_compile)
        try:
            yield
        finally:
            self._thread.is_compiling = False
            self.clock.unseen("profile", self._after_a_compile)

    def _before_a_compile(self) -> None:
        if threading.current_thread() is self._leader:
            self._step_profile.abandon()
            self._call_profiles.before_a_compile()

    def _after_a_compile(self) -> None:
        if threading.current_thread() is self._leader:
            self._call_profiles.after_a_compile()

    def begin_a_backward(self) -> bool:
        """Gives whether this backward may compile. Torch compiles a backward when it is first needed."""
        may_compile, self._backward_may_compile = self._backward_may_compile, False
        if may_compile:
            self.steps.has_compiled = True
            self._before_a_compile()
        elif threading.current_thread() is self._leader:
            self._call_profiles.begin_a_backward()
        return may_compile

    def end_a_backward(self, did_compile: bool, returned: Any, is_wanted: bool) -> None:
        self.clock.unseen("profile", self._call_profiles.end_a_backward)
        if is_wanted and self.steps.number >= 0:
            self.clock.unseen("results", self._results.after_a_backward, self.steps.number, returned)
        if did_compile:
            self._after_a_compile()

    def stop_profiling(self) -> None:
        self._step_profile.abandon()
        self.profiler.stop()

    def finish(self) -> None:
        if self._entries and not self._has_ended and not torch.utils.data.get_worker_info():
            self._has_ended = True
            self.stop_profiling()
            self._write_new_entries()
            self.steps.end(is_whole=False)
            self._call_profiles.end_a_step()
            self.journal.write("end", was_stopped=False)
