"""How long each step of a profile took, which tells how much its time varies."""

from bisect import bisect_left
from collections import defaultdict
from itertools import accumulate, pairwise

from msgspec import Struct

from tracepage.model.profile import FEWEST_STEPS, Tally

_MOST_REPEATS = 1000


class _Step(Struct):
    start: float
    end: float


class Steps:
    """Times are in microseconds."""

    def __init__(self) -> None:
        self._steps: list[_Step] = []
        self._last_launches: list[int] = []
        self._compiling: list[float] = []
        self._probing: list[_Step] = []
        self._repeats: dict[Tally, list[float]] = defaultdict(list)

    def begin(self, start: float, end: float) -> None:
        self._steps.append(_Step(start, end))
        self._last_launches.append(self._last_launches[-1] if self._last_launches else -1)

    def note_launch(self, link: int) -> None:
        if self._steps:
            self._last_launches[-1] = max(self._last_launches[-1], link)

    def note_kernel(self, link: int, end: float) -> None:
        """The host runs ahead, so a step lasts until its last kernel ends. Launches are numbered in order."""
        if (position := bisect_left(self._last_launches, link)) < len(self._steps):
            self._steps[position].end = max(self._steps[position].end, end)

    def note_compiling(self, start: float) -> None:
        self._compiling.append(start)

    def note_probing(self, start: float, end: float) -> None:
        if len(self._probing) < _MOST_REPEATS:
            self._probing.append(_Step(start, end))

    def _probing_between(self, start: float, end: float) -> float:
        return sum(max(min(end, one.end) - max(start, one.start), 0) for one in self._probing)

    def note_outermost(self, tally: Tally, start: float) -> None:
        if len(starts := self._repeats[tally]) < _MOST_REPEATS:
            starts.append(start)

    def seconds(self) -> list[float]:
        """The time of each step that did not compile.

        If the profile marks no steps, the rarest thing that repeats is taken as the start of each.
        """
        if self._steps:
            bounds = [self._steps[0].start, *accumulate((step.end for step in self._steps), max)]
        else:
            bounds = min(
                (starts for starts in self._repeats.values() if len(starts) > FEWEST_STEPS), key=len, default=[]
            )
        return [
            (end - start - self._probing_between(start, end)) / 1e6
            for start, end in pairwise(bounds)
            if start < end and bisect_left(self._compiling, start) == bisect_left(self._compiling, end)
        ]
