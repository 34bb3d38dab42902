"""Torch's profiler, of which a process can run only one at a time."""

from __future__ import annotations

import sys
import threading
import warnings
from typing import Any

import torch

from .journal import Journal

_HAS_ITS_OWN = "the program runs a profiler of its own"


class Profiler:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._running: Any = None
        self._thread: threading.Thread | None = None
        self._imported: list[object] = []
        self._is_starting = self._has_given_way = False

    @property
    def is_running(self) -> bool:
        return self._running is not None

    def start(self) -> bool:
        if self.is_running or self._has_given_way:
            return False
        if torch.autograd._profiler_enabled() or sys.getprofile():
            self._journal.trouble("profile", _HAS_ITS_OWN)
            return False
        activities = [torch.profiler.ProfilerActivity.CPU]
        activities += [torch.profiler.ProfilerActivity.CUDA] if torch.cuda.is_initialized() else []
        _import_what_marks_need()
        profile = torch.profiler.profile(activities=activities, with_stack=True)
        self._is_starting = True
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                profile.start()
        finally:
            self._is_starting = False
        self._running, self._thread = profile, threading.current_thread()
        return True

    def stop(self) -> Any:
        """Gives the profile, if one was running in this thread."""
        if not self.is_running or self._thread is not threading.current_thread():
            return None
        profile, self._running = self._running, None
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            profile.stop()
        return profile

    def keep(self, code: object) -> None:
        """Torch's profiler keeps pointers to the names in code that ran. A module's code is freed after its import."""
        if self.is_running:
            self._imported.append(code)

    def give_way(self) -> None:
        """Stops the probe's profiler, since the program is about to start one of its own."""
        if not self._is_starting:
            self._has_given_way = True
            self._journal.trouble("profile", _HAS_ITS_OWN)
            self.stop()


def _import_what_marks_need() -> None:
    """The first mark in a profile imports a module, which is no part of the step."""
    with torch.profiler.record_function("warm-up"):
        pass


def events_of(profile: Any) -> list[Any]:
    return list(profile.profiler.kineto_results.experimental_event_tree())
