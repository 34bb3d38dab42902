"""`tracepage measure -- COMMAND...`"""

from argparse import Namespace
from contextlib import suppress

from tracepage.cli import report
from tracepage.cli.common import deliver
from tracepage.cli.probed_runs import after_the_runs, measure_or_exit, runner_for
from tracepage.cli.running import folders_for
from tracepage.cli.tee import pass_on
from tracepage.cli.watch import Watcher
from tracepage.model.command import INTERRUPTED
from tracepage.model.measurement import Agreement
from tracepage.trials.runs import main_run


def _show(text: bytes) -> None:
    with suppress(OSError):
        pass_on(text)


def run(arguments: Namespace) -> int:
    target, logs = folders_for(arguments)
    watcher = Watcher(arguments, target) if arguments.watch else None
    with runner_for(arguments) as runner:
        runs = measure_or_exit(arguments, runner, logs, watcher, show=_show)
    if isinstance(runs, int):
        return runs
    target = after_the_runs(target, logs, watcher)
    analysis, is_refused = report.build_and_tell(arguments, target, watcher.told if watcher else ())
    deliver(target.folder, arguments)
    if watcher:
        watcher.go_on_serving()
    if runs[-1].was_interrupted:
        return INTERRUPTED
    differs = analysis.measurement and analysis.measurement.results.agreement is Agreement.DIFFERS
    return int(bool(differs or is_refused or not main_run(runs).command.has_gone_well))
