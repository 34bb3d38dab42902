"""How run time changed between two runs."""

from collections import defaultdict
from collections.abc import Iterable

from tracepage.comparison.speedups import speedup_of
from tracepage.model.analysis import Analysis
from tracepage.model.changes import RunChange, RunChanges, Spent
from tracepage.model.compile import Function
from tracepage.model.kernels import bare_name
from tracepage.model.profile import Activity

_WORTH_A_WARNING = 1.2

_Entry = tuple[object, Function | str, int, float]
"""A key that is the same in both runs, the function or the kernel's name, its calls and its seconds."""


def run_changes(before: Analysis, after: Analysis) -> RunChanges | None:
    earlier, later = before.run_time, after.run_time
    if not (earlier and later and earlier.seconds and later.seconds):
        return None
    is_per_step = bool(earlier.steps and later.steps)
    steps = (earlier.steps, later.steps) if is_per_step else (1, 1)
    seconds = earlier.seconds / steps[0], later.seconds / steps[1]
    speedup = speedup_of(earlier, later, seconds[0] / seconds[1])
    return RunChanges(
        is_per_step=is_per_step,
        was_eager=not earlier.compiled_seconds and bool(later.compiled_seconds),
        seconds=seconds,
        tuned_seconds=(earlier.tuned_seconds / steps[0], later.tuned_seconds / steps[1]),
        speedup=speedup,
        is_slower=speedup.is_beyond_chance and seconds[1] > _WORTH_A_WARNING * seconds[0],
        parts={
            part: (earlier.parts.get(part, 0) / steps[0], later.parts.get(part, 0) / steps[1])
            for part in Activity
            if part in earlier.parts or part in later.parts
        },
        functions=_compared(_functions(before), _functions(after), steps),
        kernels=_compared(_kernels(before), _kernels(after), steps),
    )


def _functions(analysis: Analysis) -> Iterable[_Entry]:
    for compile in (compile for rank in analysis.ranks for compile in rank.compiles if compile.run_seconds):
        function = compile.function
        yield function.lineage or function.id, function, compile.calls or 0, compile.run_seconds or 0


def _kernels(analysis: Analysis) -> Iterable[_Entry]:
    """An operator is the same whether it runs eagerly or in a graph, and a generated kernel whatever its number."""
    for rank in analysis.ranks:
        for kernel in (kernel for kernel in rank.kernels if kernel.seconds):
            name = kernel.name.rstrip("0123456789").rstrip("_") if kernel.kind.is_generated else kernel.name
            yield bare_name(name), name, kernel.calls or 0, kernel.seconds or 0
        if rank.run_time:
            yield from ((bare_name(name), name, calls, seconds) for name, calls, seconds in rank.run_time.eager)


def _compared(before: Iterable[_Entry], after: Iterable[_Entry], steps: tuple[int, int]) -> list[RunChange]:
    """Pairs the entries of both runs, the largest change first."""
    subjects: dict[object, Function | str] = {}
    sides: list[dict[object, Spent]] = [defaultdict(Spent), defaultdict(Spent)]
    for side, entries, count in zip(sides, (before, after), steps, strict=True):
        for key, subject, calls, seconds in entries:
            subjects[key] = subject
            side[key] = Spent(side[key].calls + calls / count, side[key].seconds + seconds / count)
    changes = [RunChange(subject, sides[0][key], sides[1][key]) for key, subject in subjects.items()]
    return sorted(changes, key=lambda change: -abs(change.after.seconds - change.before.seconds))
