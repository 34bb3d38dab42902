"""What `measure` and `fix` share: the runs with the probe in them, and what is said while they go on."""

import itertools
import shlex
import shutil
import signal
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tracepage.cli.running import DETAILED, cannot_run, tell_that_nothing_was_compiled
from tracepage.cli.terminal import complain, say
from tracepage.cli.watch import Watcher
from tracepage.model.command import INTERRUPTED
from tracepage.model.errors import explained
from tracepage.model.probe import Role
from tracepage.output.staging import Target
from tracepage.trials.measuring import Announce, measure
from tracepage.trials.processes import CannotStart, wait_for
from tracepage.trials.run_folder import has_logs
from tracepage.trials.runner import Runner
from tracepage.trials.runs import Run

_LAST_BYTES, _LAST_LINES = 8000, 25

_PURPOSES = {
    Role.UNCOMPILED: "uncompiled",
    Role.COMPILED: "compiled",
    Role.CHECKED: "the results are not equal, so each compiled graph is checked by itself",
    Role.REPEATED: "uncompiled again, to see whether the program repeats itself",
    Role.TRACED: "traced only, to see whether that changes the results",
    Role.MATCHED: "compiled to draw random numbers and to round as uncompiled code does",
    Role.AOT: "without Inductor, to find the stage of the compiler at which the results change",
}


def _announcer() -> Announce:
    numbers = itertools.count(1)
    return lambda role: say((f"Run {next(numbers)}: {_PURPOSES[role]}.", "dim"))


@contextmanager
def runner_for(arguments: Namespace) -> Iterator[Runner]:
    """A terminal that closes ends the command too, as Ctrl-C does."""
    say(
        ("This runs ", "bold"),
        (shlex.join(arguments.command), "bold"),
        (" more than once, with all its side effects.", "bold"),
        " A long job is stopped after enough steps.",
    )
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    with (
        explained("keep the files of a run"),
        tempfile.TemporaryDirectory(prefix="tracepage-", ignore_cleanup_errors=True) as scratch,
    ):
        yield Runner(arguments.command, Path(scratch).resolve(), DETAILED if arguments.detailed else {})


def _tell_silence() -> None:
    say("No call of compiled code has been seen yet. Until there is one, the job is not stopped; Ctrl-C ends it.")


def _tell_failure(run: Run, how: str) -> None:
    """If the run failed, prints the end of its output, which was hidden while it ran."""
    if run.command.exit_code and not run.was_interrupted:
        complain(f"{how}, the command ended with exit code {run.command.exit_code}. The end of its output:")
        for line in run.console.read_bytes()[-_LAST_BYTES:].decode(errors="replace").splitlines()[-_LAST_LINES:]:
            complain(f"  {line}")


def _exit_without_a_report(runs: list[Run], logs: Path) -> int:
    shutil.rmtree(logs, ignore_errors=True)
    if runs[0].was_interrupted:
        complain("interrupted in the first run, so there is nothing to compare yet.")
        return INTERRUPTED
    if runs[0].ran_out_of_time:
        complain("the time ran out in the first run. Give more with --minutes, or fewer --steps.")
    if runs[0].command.has_gone_well:
        tell_that_nothing_was_compiled(runs[0].command.exit_code)
    return int(not runs[0].command.has_gone_well)


def measure_or_exit(
    arguments: Namespace, runner: Runner, logs: Path, watcher: Watcher | None, **options: Any
) -> list[Run] | int:
    """The runs, or an exit code if they leave nothing to report."""
    try:
        follow = watcher.follow if watcher else wait_for
        runs = measure(runner, logs, arguments.steps, _announcer(), follow=follow, on_silence=_tell_silence, **options)
    except CannotStart as failure:
        shutil.rmtree(logs, ignore_errors=True)
        return cannot_run(arguments.command, failure.error)
    _tell_failure(runs[0], "uncompiled" if len(runs) > 1 else "in its first run")
    return runs if has_logs(logs) else _exit_without_a_report(runs, logs)


def after_the_runs(target: Target, logs: Path, watcher: Watcher | None) -> Target:
    """Says where the logs are, and returns the report's target, which `--watch` may have changed."""
    if watcher:
        watcher.hand_over()
    say()
    say(("Logs: ", "bold"), str(logs.absolute()))
    say()
    return watcher.target if watcher else target
