"""Is a compiled step faster than an uncompiled one? Each step is held against the same step of the other run."""

from statistics import median, quantiles

from tracepage.model.journals import Journal
from tracepage.model.measurement import Speed
from tracepage.model.probe import Step

FEWEST_STEPS = 3
_BETWEEN_TWO_RUNS = 1.1
"""Two runs of one program can differ by this factor, which the spread of the steps within each run does not show."""


def _timed(journal: Journal) -> dict[int, Step]:
    """The steps that were timed, without the first, which warms everything up."""
    fair = (step for step in journal.all(Step) if step.seconds and not (step.has_compiled or step.is_profiled))
    return {step.number: step for step in fair if step.number and (step.seconds or 0) > 1e-9}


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
    times = [(first.seconds or 0, second.seconds or 0) for first, second in pairs]
    low, middle, high = _quartiles([first / second for first, second in times])
    # If the machine itself was slower in one run, that much of the ratio may be owed to it.
    paces = [max(median(step.pace for step in side), 1e-9) for side in zip(*pairs, strict=True)]
    machine = paces[0] / paces[1]
    peaks = [max(step.peak_bytes or 0 for step in side) for side in zip(*pairs, strict=True)]
    return Speed(
        uncompiled=_quartiles([first for first, _ in times]),
        compiled=_quartiles([second for _, second in times]),
        speedup=(low / max(machine, 1) / _BETWEEN_TWO_RUNS, middle, high / min(machine, 1) * _BETWEEN_TWO_RUNS),
        steps=len(pairs),
        peak_bytes=(peaks[0], peaks[1]) if all(peaks) else None,
        was_crowded=any(2 * sum(step.was_crowded for step in side) > len(side) for side in zip(*pairs, strict=True)),
    )
