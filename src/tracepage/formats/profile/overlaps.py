"""Gives each moment to just one of the things that ran in it, so that their times add up to the elapsed time."""

import math
from collections import deque

from tracepage.model.profile import Tally


class Lane:
    """Takes intervals of time in the order of their starts, in microseconds.

    Where work overlaps, the time counts for the work that began first. Communication counts only while no work runs,
    since hiding it behind work is what makes a step shorter.
    """

    def __init__(self) -> None:
        self.busy = 0.0
        self._work_until = self._busy_until = -math.inf
        self._communicating: deque[tuple[float, float, Tally]] = deque()

    def add_work(self, start: float, end: float) -> float:
        """Adds an interval of work, and returns how many of its seconds are hidden behind earlier work."""
        own_start = min(max(start, self._work_until), end)
        while self._communicating and self._communicating[0][1] <= own_start:
            self._communicating.popleft()
        for since, until, tally in self._communicating:
            if since >= end:
                break
            tally.hidden += (min(until, end) - max(since, own_start)) / 1e6
        self._work_until = max(self._work_until, end)
        self._occupy(start, end)
        return (own_start - start) / 1e6

    def add_communication(self, start: float, end: float, tally: Tally) -> None:
        """The tally's hidden time goes on growing as later work is added."""
        own_start = min(max(start, self._busy_until), end)
        tally.hidden += (own_start - start) / 1e6
        if own_start < end:
            self._communicating.append((own_start, end, tally))
        self._occupy(start, end)

    def _occupy(self, start: float, end: float) -> None:
        self.busy += max(end - max(start, self._busy_until), 0) / 1e6
        self._busy_until = max(self._busy_until, end)
