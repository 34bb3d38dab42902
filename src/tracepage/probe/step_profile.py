"""Profiles a few whole steps, once compiling has settled, for the Kernels page and for where a step goes."""

from __future__ import annotations

from typing import Any

import torch

from .journal import Journal
from .plan import Plan
from .profiler import Profiler

_STEPS = 2
_TIMED_FIRST = 3
"""So many steps are timed before any is profiled.

A profiled step cannot be timed, and a short program has few to spare.
"""
_LONGEST_STEP = 30.0
"""In seconds. A profile with stacks grows by every call of Python."""


class StepProfile:
    def __init__(self, plan: Plan, journal: Journal, profiler: Profiler) -> None:
        self._plan, self._journal, self._profiler = plan, journal, profiler
        self._mark: Any = None
        self._profiled = self._timed = 0
        self._is_done = plan.role != "compiled" or plan.backend is not None

    @property
    def is_running(self) -> bool:
        return self._mark is not None

    def before_a_step(self, number: int, *, is_settled: bool, last_seconds: float | None) -> None:
        """`last_seconds` is None if the step before was not timed. The program's last step has no end to wait for."""
        steps_with_an_end = self._plan.steps - 1 - number
        self._timed += last_seconds is not None
        if self.is_running:
            self._unmark()
            self._profiled += 1
            if self._profiled < _STEPS and steps_with_an_end > 0:
                self._begin(number)
            else:
                self._export()
        elif is_settled and not self._is_done and steps_with_an_end > 0 and (last_seconds or 0) < _LONGEST_STEP:
            is_its_turn = self._timed >= _TIMED_FIRST or steps_with_an_end == 1
            if is_its_turn and self._profiler.start():
                self._begin(number)

    def abandon(self) -> None:
        if self.is_running:
            self._unmark()
            self._profiler.stop()
            self._profiled = 0

    def _begin(self, number: int) -> None:
        self._mark = torch.profiler.record_function(f"ProfilerStep#{number}").__enter__()

    def _unmark(self) -> None:
        mark, self._mark = self._mark, None
        mark.__exit__(None, None, None)

    def _export(self) -> None:
        self._is_done = True
        if profile := self._profiler.stop():
            profile.export_chrome_trace(self._journal.path("profile", ".json"))
