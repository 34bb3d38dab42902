"""Chooses the calls that are profiled to see what is compiled. Each compile makes the earlier ones stale.

Compiling under a profile with stacks takes many times as long, so the profiler always stops for a compile.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from .journal import Journal
from .operators import Tally, backward_nodes
from .plan import Plan
from .profiler import Profiler, events_of

_CALLS_OF_A_KIND = 2
_MOST_CALLS = 60


@dataclass
class _ProfiledCall:
    kind: str
    tally: Tally
    is_the_last: bool
    is_settled: bool


class CallProfiles:
    def __init__(self, plan: Plan, journal: Journal, profiler: Profiler) -> None:
        self._plan, self._journal, self._profiler = plan, journal, profiler
        self._fresh: Counter[str] = Counter()
        """For each kind of call, how many were profiled since it last compiled."""
        self._kind: str | None = None
        self._current: _ProfiledCall | None = None
        self._of_this_step: list[_ProfiledCall] = []
        self._is_in_a_backward = False
        self._written = 0

    def is_due(self, kind: str) -> bool:
        return self._fresh[kind] < _CALLS_OF_A_KIND and self._written < _MOST_CALLS

    def begin_a_call(self, kind: str, number: int, tally: Tally) -> bool:
        """`number` counts the calls of this kind from 1. A first call is profiled only if no other may follow."""
        self._kind = kind
        is_the_last = number >= self._plan.calls.get(kind, 0)
        if self.is_due(kind) and (number > 1 or is_the_last) and self._profiler.start():
            self._current = _ProfiledCall(kind, tally, is_the_last=is_the_last, is_settled=number > 1)
        return self._current is not None

    def end_a_call(self) -> None:
        call, self._kind = self._current, None
        if call:
            self._take_what_ran()
            self._current = None
            self._of_this_step.append(call)
            self._fresh[call.kind] += call.is_settled

    def before_a_compile(self) -> None:
        if self._kind:
            self._fresh[self._kind] = 0
        if self._current and self._current.is_the_last:
            self._take_what_ran()
            self._current.is_settled = False
        elif self._current:
            self._profiler.stop()
            self._current = None

    def after_a_compile(self) -> None:
        if self._current:
            self._profiler.start()

    def _take_what_ran(self) -> None:
        if self._current and (profile := self._profiler.stop()):
            self._current.tally.add_a_call(events_of(profile))

    def begin_a_backward(self) -> None:
        self._is_in_a_backward = bool(self._of_this_step) and self._profiler.start()

    def end_a_backward(self) -> None:
        was_profiled, self._is_in_a_backward = self._is_in_a_backward, False
        if was_profiled and (profile := self._profiler.stop()):
            for node in backward_nodes(events_of(profile)):
                for call in self._of_this_step:
                    if call.tally.knows(node.extra_fields.sequence_number):
                        call.tally.add_a_backward(node)

    def end_a_step(self) -> None:
        for call in self._of_this_step:
            self._journal.write("work", kind=call.kind, is_settled=call.is_settled, rows=call.tally.rows())
        self._written += len(self._of_this_step)
        self._of_this_step = []
