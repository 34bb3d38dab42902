"""`tracepage fix -- COMMAND...`"""

import itertools
import shlex
import time
from argparse import Namespace
from collections.abc import Callable

from tracepage.cli import report
from tracepage.cli.common import deliver, options_of
from tracepage.cli.probed_runs import after_the_runs, measure_or_exit, runner_for
from tracepage.cli.running import folders_for
from tracepage.cli.terminal import complain, say
from tracepage.cli.watch import Watcher
from tracepage.model.command import INTERRUPTED
from tracepage.model.errors import TracepageError
from tracepage.model.probe import Role
from tracepage.model.trials import Caveat, Ending, Trial
from tracepage.reporting.fix_words import progress_of
from tracepage.trials.applying import apply
from tracepage.trials.fixing import Outcome, fix
from tracepage.urls import PATCH


def _teller() -> Callable[[Trial], None]:
    numbers = itertools.count(1)
    return lambda trial: say((f"Trial {next(numbers)}: ", "bold"), progress_of(trial))


def _announce_a_check(role: Role) -> None:
    say(("  One more run, to judge the results.", "dim"))


def run(arguments: Namespace) -> int:
    target, logs = folders_for(arguments)
    deadline = time.monotonic() + 60 * arguments.minutes
    watcher = Watcher(arguments, target) if arguments.watch else None
    with runner_for(arguments) as runner:
        runs = measure_or_exit(arguments, runner, logs, watcher, deadline=deadline)
        if isinstance(runs, int):
            return runs or 1
        outcome = fix(runner, runs, logs, deadline, _announce_a_check, _teller())
    target = after_the_runs(target, logs, watcher)
    arguments.patched_files = {str(file.path): text for file, text in outcome.patch.texts.items()}
    _, is_refused = report.build_and_tell(arguments, target, watcher.told if watcher else ())
    is_refused |= not _hand_over(outcome, str(target.folder / PATCH), arguments)
    deliver(target.folder, arguments)
    if watcher:
        watcher.go_on_serving()
    return INTERRUPTED if outcome.fix.ending is Ending.INTERRUPTED else int(is_refused or not outcome.is_clean)


def _hand_over(outcome: Outcome, path: str, arguments: Namespace) -> bool:
    """Applies the patch or says how to. Returns False if applying it failed."""
    if not outcome.patch.texts:
        return True
    say()
    is_unfinished = outcome.fix.ending is Ending.INTERRUPTED or Caveat.NOT_CONFIRMED in outcome.fix.caveats
    if arguments.apply and is_unfinished:
        say("The search was cut short, so `--apply` was not carried out.")
    if not arguments.apply or is_unfinished:
        if options_of(arguments).redacts:
            say("Your files are as they were. The report is redacted, so only `--apply` can apply this patch.")
        else:
            say(f"Your files are as they were. To apply the patch: `patch -p1 < {shlex.quote(path)}`.")
        return True
    try:
        apply(outcome.patch)
    except TracepageError as error:
        complain(f"error: {error}")
        return False
    say(("Applied to ", "bold"), ", ".join(str(file.path) for file in outcome.patch.texts), ".")
    return True
