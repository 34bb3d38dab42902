"""Counts and times the program's steps, and stops it after enough of them.

A step begins where the program calls something that it has already called in the current step. So it holds all of
one round of the program's loop, with the backward, the optimizer and the loading of data.
"""

from __future__ import annotations

import os
import sys
import time
from contextlib import suppress

import torch

from .clock import Clock, pace, time_without_a_core
from .journal import Journal
from .plan import Plan

_ENOUGH_SLOW_STEPS = 20
_ENOUGH_SECONDS = 20
_SECONDS_TO_BE_KILLED_IN = 60
_MOST_WAITING = 0.9
_CROWDED = 0.2
"""The share of a step spent waiting for a core, above which torch's threads hold each other up."""


class Steps:
    def __init__(self, plan: Plan, journal: Journal, clock: Clock) -> None:
        self._plan, self._journal, self._clock = plan, journal, clock
        self.number = -1
        self.is_profiled = self.has_compiled = False
        self._callees: set[str] = set()
        self._start: float | None = None
        self._seconds_in_all = self._wall_start = self._waited = 0.0

    def would_begin_with(self, callee: str) -> bool:
        return self.number < 0 or callee in self._callees

    def note(self, callee: str) -> None:
        self._callees.add(callee)

    def begin(self) -> None:
        self.number += 1
        self.is_profiled = self.has_compiled = False
        self._callees.clear()
        self._start, self._wall_start, self._waited = self._clock.now(), time.perf_counter(), time_without_a_core()
        if torch.cuda.is_initialized():
            torch.cuda.reset_peak_memory_stats()

    def lose_the_time(self) -> None:
        """Marks this step as not timed. Each thread has its own clock, so a step that changes threads has no time."""
        self._start = None

    def end(self, *, is_whole: bool) -> float | None:
        """Gives the step's time, if it can be trusted.

        The last step's cannot, since it runs on until the program ends.
        """
        if self.number < 0:
            return None
        seconds = self._clock.now() - self._start if is_whole and self._start is not None else None
        self._seconds_in_all += seconds or 0
        waiting = (time_without_a_core() - self._waited) / (time.perf_counter() - self._wall_start)
        self._journal.write(
            "step",
            number=self.number,
            seconds=seconds,
            has_compiled=self.has_compiled,
            is_profiled=self.is_profiled,
            pace=min(pace(), pace()) / (1 - min(max(waiting, 0), _MOST_WAITING)),
            was_crowded=waiting > _CROWDED and torch.get_num_threads() > 1,
            peak_bytes=torch.cuda.max_memory_allocated() if torch.cuda.is_initialized() else None,
        )
        return None if self.has_compiled or self.is_profiled else seconds

    def are_enough(self, kind: str, calls_so_far: int) -> bool:
        """A later run goes as far as the first did, though a patch may have changed what makes a step."""
        plan, done = self._plan, self.number + 1
        if plan.stops_with_the_first_run and kind in plan.calls:
            return calls_so_far >= plan.calls[kind]
        is_slow = plan.is_brief and done >= _ENOUGH_SLOW_STEPS and self._seconds_in_all > _ENOUGH_SECONDS
        return is_slow or (plan.most_steps is not None and done >= plan.most_steps)

    def stop(self) -> None:
        """Asks tracepage to kill the whole command.

        An exception could be caught, or lead the program to save a half-trained model.
        """
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        self._journal.leave_a_mark("stopped")
        time.sleep(_SECONDS_TO_BE_KILLED_IN)
        os._exit(1)
