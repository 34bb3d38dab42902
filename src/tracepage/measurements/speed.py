"""Is a compiled step faster than an uncompiled one? Each step is held against the same step of the other run."""

from statistics import median, quantiles

from tracepage.model.journals import Journal
from tracepage.model.measurement import Speed
from tracepage.model.probe import Step
from tracepage.model.profile import FEWEST_STEPS

_SHORTEST = 1e-9
"""In seconds. Times are divided by each other, and a damaged journal may hold a zero."""
_BETWEEN_TWO_RUNS = 1.1
"""Two runs of one program can differ by this factor, which the spread of the steps within each run does not show."""


def _timed(journal: Journal) -> dict[int, Step]:
    """The steps that were timed, without the first, which warms everything up."""
    fair = (step for step in journal.all(Step) if step.number and not (step.has_compiled or step.is_profiled))
    return {step.number: step for step in fair if (step.seconds or 0) > _SHORTEST}


def _quartiles(values: list[float]) -> tuple[float, float, float]:
    """With few values the quartiles lie near the extremes, so a few steps cannot show a small difference."""
    low, middle, high = quantiles(values, n=4, method="exclusive")
    return low, middle, high


def speed_of(uncompiled: Journal, compiled: Journal) -> Speed | None:
    earlier, later = _timed(uncompiled), _timed(compiled)
    numbers = earlier.keys() & later.keys()
    last_compile = max((step.number for step in compiled.all(Step) if step.has_compiled), default=0)
    settled = {number for number in numbers if number > last_compile}
    pairs = [(earlier[number], later[number]) for number in (settled if len(settled) >= FEWEST_STEPS else numbers)]
    if len(pairs) < FEWEST_STEPS:
        return None
    sides = list(zip(*pairs, strict=True))
    times = [(first.seconds or 0, second.seconds or 0) for first, second in pairs]
    low, middle, high = _quartiles([first / second for first, second in times])
    # If the machine itself was slower in one run, that much of the ratio may be owed to it.
    paces = [max(median(step.pace for step in side), _SHORTEST) for side in sides]
    machine = paces[0] / paces[1]
    peaks = [max(step.peak_bytes or 0 for step in side) for side in sides]
    return Speed(
        uncompiled=_quartiles([first for first, _ in times]),
        compiled=_quartiles([second for _, second in times]),
        speedup=(low / max(machine, 1) / _BETWEEN_TWO_RUNS, middle, high / min(machine, 1) * _BETWEEN_TWO_RUNS),
        steps=len(pairs),
        peak_bytes=(peaks[0], peaks[1]) if all(peaks) else None,
        was_crowded=any(2 * sum(step.was_crowded for step in side) > len(side) for side in sides),
    )
