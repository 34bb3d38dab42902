"""From the probe's journals to the three answers of `measure`.

These are facts, from which `diagnosis/` makes findings.
"""

from tracepage.measurements.coverage import coverage_of
from tracepage.measurements.results import results_of
from tracepage.measurements.speed import speed_of
from tracepage.model.compile import Compile
from tracepage.model.journals import Journal, Runs
from tracepage.model.measurement import Measurement, Obstacle
from tracepage.model.probe import Begun, End, Role, Step, Task, Trouble


def main_pair(runs: Runs) -> tuple[Journal | None, Journal | None]:
    """The uncompiled and the compiled journal of the process that did most, where a command runs several."""
    compiled = max(runs[Role.COMPILED], key=_amount_of_work, default=None)
    uncompiled = next((first for first, second in runs.pairs(Role.COMPILED) if second is compiled), None)
    return uncompiled, compiled


def _amount_of_work(journal: Journal) -> tuple[int, int]:
    return len(journal.all(Step)), len(journal.all(Begun))


def measurement_of(runs: Runs, compiles: list[Compile], seconds: float | None, *, has_failed: bool) -> Measurement:
    """`seconds` is the time of all compiling."""
    uncompiled, compiled = main_pair(runs)
    steps = compiled.all(Step) if compiled else []
    last_compile = max((position for position, step in enumerate(steps, 1) if step.has_compiled), default=0)
    troubles = [trouble for role in runs.roles for trouble in runs.all(role, Trouble)]
    results = results_of(runs, has_failed=has_failed)
    return Measurement(
        coverage=coverage_of(uncompiled, compiled, compiles, has_failed=has_failed) if compiled else None,
        speed=speed_of(uncompiled, compiled) if uncompiled and compiled else None,
        results=results,
        steps=len(steps),
        steps_since_a_compile=len(steps) - last_compile,
        compile_seconds=seconds,
        was_stopped=any(end.was_stopped for end in runs.all(Role.COMPILED, End)),
        runs=len(runs.roles),
        obstacles=[
            Obstacle(task, message)
            for task, message in {one.task: one.message for one in reversed(troubles)}.items()
            if task is not Task.CHECK or not results.agreement.is_harmless
        ],
    )
