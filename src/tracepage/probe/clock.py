"""The program's own time, which stands still while the probe works."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress
from time import perf_counter
from typing import Any, TypeVar

import torch
from torch._C._dynamo.eval_frame import set_eval_frame

from .journal import Journal

Result = TypeVar("Result")

_ROUNDS = 2000


class _Thread(threading.local):
    paused = 0.0
    paused_at: float | None = None


class Clock:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._thread = _Thread()

    @property
    def is_paused(self) -> bool:
        return self._thread.paused_at is not None

    def now(self) -> float:
        return (self._thread.paused_at or perf_counter()) - self._thread.paused

    def mark(self, *, waits: bool) -> float:
        """A moment to go back to.

        With `waits`, the device finishes first, since that wait is the program's own time.
        """
        if waits:
            _wait_for_the_device()
        return self.now()

    def go_back_to(self, mark: float) -> None:
        """Takes the probe's work off the clock.

        The few calls around that work go too, since cold caches make them slow.
        """
        self._thread.paused += self.now() - mark

    def unseen(self, task: str, work: Callable[..., Result], *arguments: Any) -> Result | None:
        """Does the probe's own work. Dynamo does not trace it, and if it fails, the program goes on.

        The readers of a profile know it by this function's name, and leave it out.
        """
        thread, tracing = self._thread, set_eval_frame(None)
        is_outermost = thread.paused_at is None
        try:
            if is_outermost:
                _wait_for_the_device()
                thread.paused_at = perf_counter()
            return work(*arguments)
        except Exception as error:
            self._journal.trouble(task, error)
            return None
        finally:
            if is_outermost and thread.paused_at is not None:
                thread.paused += perf_counter() - thread.paused_at
                thread.paused_at = None
            set_eval_frame(tracing)


def _wait_for_the_device() -> None:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()


def pace() -> float:
    """The time of a fixed piece of work, which shows whether the machine itself was slower in one run."""
    start, total = perf_counter(), 0
    for number in range(_ROUNDS):
        total += number
    return perf_counter() - start


def time_without_a_core() -> float:
    """How long this thread has had to wait for other processes, as far as the system tells."""
    with suppress(OSError), open("/proc/thread-self/schedstat") as file:
        return int(file.read().split()[1]) / 1e9
    return 0.0
