"""The runs of `measure`: uncompiled, compiled, and as many more as it takes to judge the results."""

import shutil
import time
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from tracepage.measurements.results import results_of
from tracepage.model.probe import Entry, Role, Task, Trouble
from tracepage.trials.plans import Plan, first_plan, plan_for
from tracepage.trials.processes import Follow, pids_in_names, wait_for
from tracepage.trials.run_folder import pids_in
from tracepage.trials.runner import Runner
from tracepage.trials.runs import Run, add_a_journal, keep_journals, main_run, ranks_of, runs_of, runs_of_all_ranks

_NOT_LOADED = (
    "the program did not read the PYTHONPATH that it was given. A script may have replaced that variable "
    "(write `PYTHONPATH=src:$PYTHONPATH`), or Python was started with -I, -E or -S, or in a container"
)
_SPARE_SECONDS = 400
_TIMES_AS_LONG = 10

Announce = Callable[[Role], None]


def measure(
    runner: Runner,
    logs: Path,
    steps: int | None,
    announce: Announce,
    *,
    show: Callable[[bytes], None] | None = None,
    follow: Follow = wait_for,
    deadline: float | None = None,
    on_silence: Callable[[], None] | None = None,
) -> list[Run]:
    """Makes the runs, and leaves in `logs` the compiled run's log and profile, and the journals of all the runs."""

    def seconds_left() -> float | None:
        return None if deadline is None else max(deadline - time.monotonic(), 0.001)

    announce(Role.UNCOMPILED)
    first = runner.run(first_plan(steps), most_seconds=seconds_left(), on_silence=on_silence)
    runs = [first]
    has_entries = bool(runs_of_all_ranks(runs).all(Role.UNCOMPILED, Entry))
    if first.ran_out_of_time or (first.was_interrupted and has_entries):
        return runs
    if not has_entries:
        # The probe saw no `torch.compile` to turn off, so this was an ordinary run, and only its log is reported.
        shutil.copytree(first.logs, logs, dirs_exist_ok=True)
        if _lacked_the_probe(first):
            add_a_journal(first, Role.UNCOMPILED, Trouble(Task.LOAD, _NOT_LOADED))
    else:
        announce(Role.COMPILED)
        plan = plan_for(Role.COMPILED, runs_of_all_ranks(runs))
        runs.append(runner.run(plan, logs=logs, most_seconds=seconds_left(), show=show, follow=follow))
        judge_results(runner, runs, announce, seconds_left=seconds_left)
    keep_journals(runs, logs)
    return runs


def _lacked_the_probe(run: Run) -> bool:
    """Whether the run went unwatched. The probe may have been loaded into a launcher, but not into its workers."""
    watched = pids_in_names(run.folder, "loaded_*.mark")
    return bool(pids_in(run.logs) - watched) or not (watched or run.was_interrupted)


def judge_results(
    runner: Runner,
    runs: list[Run],
    announce: Announce,
    change: Callable[[Plan], Plan] = lambda plan: plan,
    seconds_left: Callable[[], float | None] = lambda: None,
) -> None:
    """Adds runs to `runs` until the results of every rank can be judged. Each kind of run is tried once."""
    tried: set[Role] = set()
    while not runs[-1].was_interrupted:
        wanted = (results_of(runs_of(runs, rank), has_failed=False).wants for rank in ranks_of(runs))
        role = next((role for role in wanted if role and role not in tried), None)
        left = seconds_left()
        if role is None or (left is not None and left < 1):
            return
        tried.add(role)
        announce(role)
        # A check that goes wrong on one rank leaves the others waiting for it.
        patience = min(_SPARE_SECONDS + _TIMES_AS_LONG * main_run(runs).seconds, left or float("inf"))
        run = runner.run(change(plan_for(role, runs_of_all_ranks(runs))), most_seconds=patience)
        runs.append(replace(run, journals={}) if run.was_interrupted or run.ran_out_of_time else run)
