"""Is one profile faster than another, beyond what their steps vary by?"""

from statistics import fmean

from tracepage.model.changes import Speedup
from tracepage.model.profile import FEWEST_STEPS, Activity, RunTime

_LEAST_CHANGE = 1.05
_OUTLIERS = 1 / 8
_STEADY = 1.02
_LITTLE = 0.2
_MOST_OWED_TO_THE_MACHINE = 2
"""A CPU that is shared or throttled runs the same kernels this much slower, and may do so for a whole profile."""


def speedup_of(before: RunTime, after: RunTime, ratio: float) -> Speedup:
    """`ratio` is the earlier time over the later one."""
    if min(len(before.step_seconds), len(after.step_seconds)) < FEWEST_STEPS:
        return Speedup(ratio=ratio, spread=None, is_beyond_chance=False, is_the_same_work=False)
    earlier, later = _range(before.step_seconds), _range(after.step_seconds)
    low, high = ratio * earlier[0] / later[1], ratio * earlier[1] / later[0]
    is_the_same_work = before.work == after.work
    machine = 1.0
    is_steady = all(slowest / quickest < _STEADY for quickest, slowest in (earlier, later))
    if is_the_same_work and not is_steady and _may_be_the_machine(before, after, ratio):
        machine = _MOST_OWED_TO_THE_MACHINE
    is_faster = low > machine and ratio > _LEAST_CHANGE
    is_slower = high < 1 / machine and ratio < 1 / _LEAST_CHANGE
    return Speedup(
        ratio=ratio, spread=(low, high), is_beyond_chance=is_faster or is_slower, is_the_same_work=is_the_same_work
    )


def _may_be_the_machine(before: RunTime, after: RunTime, ratio: float) -> bool:
    """Whether a busy machine could explain the change.

    It cannot if the time is nearly all on the device, or if much of the change is in the time between operators.
    """
    earlier, later = (_share(run, Activity.PYTHON, Activity.LOADING, Activity.IDLE) for run in (before, after))
    if before.is_on_a_device and max(earlier, later) + _share(before, Activity.OVERHEAD) < _LITTLE:
        return False
    least, most = sorted((earlier * ratio, later))
    return most <= _MOST_OWED_TO_THE_MACHINE * least or most - least < abs(ratio - 1) / 2


def _share(run: RunTime, *parts: Activity) -> float:
    return sum(run.parts.get(part, 0) for part in parts) / run.seconds


def _range(steps: list[float]) -> tuple[float, float]:
    """The quickest and the slowest usual step, as multiples of the mean."""
    mean = fmean(steps)
    # The profiler starts up in the first step.
    settled = sorted(steps[1:] if len(steps) > FEWEST_STEPS + 1 and steps[0] == max(steps) else steps)
    outliers = int(len(settled) * _OUTLIERS)
    return min(settled[outliers] / mean, 1), max(settled[-1 - outliers] / mean, 1)
