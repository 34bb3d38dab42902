"""`fix` from end to end: it gives the search a way to run real trials, and records what came of them."""

import itertools
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from tracepage.inputs.discover import WITH_THE_PATCH
from tracepage.model.probe import Entry, Role
from tracepage.model.trials import Ending, Fix, Trial
from tracepage.source_code.patches import Patch
from tracepage.trials.attempts import Attempt
from tracepage.trials.measuring import Announce, judge_results
from tracepage.trials.plans import Plan, plan_for
from tracepage.trials.project import Project, repository_of
from tracepage.trials.runner import Runner
from tracepage.trials.runs import Run, add_a_journal, keep_journals, runs_of_all_ranks
from tracepage.trials.search import Search

_CHEAP_BACKEND = "aot_eager"
"""The `eager` backend would be cheaper still, but it leaves floats dynamic that real backends treat as constants."""
_SPARE_SECONDS = 60
_TIMES_AS_LONG = 4
_SECONDS_AFTER_A_FAILURE = 600
"""A run that failed does not tell how long a good one takes."""


class Outcome(NamedTuple):
    fix: Fix
    patch: Patch
    is_clean: bool
    """No error or warning is left, with the patch in force."""


class _Bench:
    def __init__(self, runner: Runner, baseline: Attempt, deadline: float, announce: Announce) -> None:
        self._runner, self._baseline, self._deadline, self._announce = runner, baseline, deadline, announce
        self._journals = runs_of_all_ranks(baseline.runs)
        self._caches = map(str, itertools.count())
        self._cache_of: dict[Path, str] = {}

    @property
    def has_a_cheap_backend(self) -> bool:
        return any(entry.backend == "inductor" for entry in self._journals.all(Role.COMPILED, Entry))

    def _seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def has_time_for(self, runs: int) -> bool:
        """A cure shortens a run, so each is expected to take half the first compiled run's time, or the uncompiled
        run's if that is longer.
        """
        return self._seconds_left() > runs * max(self._baseline.runs[0].seconds, self._baseline.run.seconds / 2)

    def attempt(self, edits: frozenset[int], files: dict[str, str], *, is_cheap: bool) -> Attempt:
        """Runs one trial with an empty compiler cache, since an old entry could hide a cure's effect or its cost."""
        backend, cache = _CHEAP_BACKEND if is_cheap else None, next(self._caches)
        plan = replace(plan_for(Role.COMPILED, self._journals), files=files, backend=backend, cache=cache)
        spare = _SPARE_SECONDS if self._baseline.has_gone_well else _SECONDS_AFTER_A_FAILURE
        patience = min(spare + _TIMES_AS_LONG * self._baseline.run.seconds, max(self._seconds_left(), 1))
        run = self._runner.run(plan, most_seconds=patience)
        self._cache_of[run.folder] = cache
        return Attempt(edits, files, [self._baseline.runs[0], run], is_cheap=is_cheap)

    def with_results_judged(self, attempt: Attempt) -> Attempt:
        def patched(plan: Plan) -> Plan:
            """The run that tests whether results are repeatable uses the unpatched program."""
            backend = plan.backend or (_CHEAP_BACKEND if attempt.is_cheap else None)
            files = {} if plan.role is Role.REPEATED else attempt.files
            return replace(plan, files=files, backend=backend, cache=self._cache_of[attempt.run.folder])

        runs = list(attempt.runs)
        judge_results(self._runner, runs, self._announce, patched, self._seconds_left)
        return (
            attempt if runs == attempt.runs else Attempt(attempt.edits, attempt.files, runs, is_cheap=attempt.is_cheap)
        )


def fix(
    runner: Runner, runs: list[Run], logs: Path, deadline: float, announce: Announce, tell: Callable[[Trial], None]
) -> Outcome:
    """Searches for a patch, starting from the `runs` that `measure` made.

    The record of the trials, and the logs of the run with the patch, are added to `logs`.
    """
    baseline = Attempt(frozenset(), {}, runs, is_cheap=False)
    if ending := _why_not(baseline):
        outcome = Outcome(Fix(trials=(), ending=ending), Patch({}), is_clean=False)
    else:
        search = Search(baseline, _Bench(runner, baseline, deadline, announce), _project_of(baseline), tell)
        account = search.account(search.run(), Path.cwd())
        is_clean = search.best.is_clean and not search.best.is_cheap
        outcome = Outcome(account, search.drafts.patch(search.best.edits), is_clean)
        if search.best.edits:
            shutil.copytree(search.best.run.logs, logs / WITH_THE_PATCH)
    add_a_journal(runs[0], Role.FIX, outcome.fix)
    keep_journals(runs, logs)
    return outcome


def _project_of(baseline: Attempt) -> Project:
    """The folder in which `fix` was run, that of the script, and the repository that they are in."""
    folders = [Path.cwd(), *(file.path.parent for file in baseline.code.own_files[:1])]
    uncompiled, _ = baseline.pair
    return Project([*folders, *repository_of(folders[-1])], uncompiled.modules() if uncompiled else ())


def _why_not(baseline: Attempt) -> Ending | None:
    runs = baseline.runs
    if any(run.was_interrupted for run in runs):
        return Ending.INTERRUPTED
    if any(run.ran_out_of_time for run in runs[:2]):
        return Ending.OUT_OF_TIME
    # An export cannot be turned off, so its problems are in the first run too.
    if baseline.only_exports and (baseline.has_gone_well or baseline.problems):
        return None
    if not any(run.command.has_gone_well for run in runs[:2]):
        return Ending.FAILS_UNCOMPILED
    return Ending.NOT_MEASURED if len(runs) < 2 else None
