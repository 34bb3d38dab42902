"""One run of the program with some cures applied, and the rules for whether it is better than another."""

from collections.abc import Callable
from functools import cached_property
from itertools import chain

from tracepage import build
from tracepage.compiles.common import frames_in
from tracepage.diagnosis.failures.evidence import Failed
from tracepage.inputs.runs import Choice
from tracepage.measurements import main_pair
from tracepage.measurements.differences import differences_from, first_sudden
from tracepage.measurements.results import drew_any
from tracepage.measurements.tree import compiled_work
from tracepage.model.analysis import Analysis, Details
from tracepage.model.compile import OF_AN_EXPORT
from tracepage.model.errors import TracepageError
from tracepage.model.finding import AnyFinding, Folded, Kind, Severity
from tracepage.model.journals import Journal, Runs
from tracepage.model.measurement import Agreement, Results, Why
from tracepage.model.probe import Call, Entry, Role
from tracepage.model.trials import Judgement
from tracepage.options import Options
from tracepage.source_code.files import SourceCode
from tracepage.trials.runs import Run, keep_journals, main_run, ranks_of, runs_of, runs_of_all_ranks

OF_TRACING = (Kind.GRAPH_BREAK, Kind.RECOMPILE, Kind.RECOMPILE_LIMIT, Kind.SPECIALIZATION, Kind.UNCOMPILED)
"""The kinds of finding that come from tracing, and so are the same with any backend."""

_NOISE = 0.03
_CLEAR_CHANGE = 0.1
_AS_FAR = 0.8
"""The share of the steps that a trial must still run. Other random numbers may end a loop a little sooner."""
_LEAST_LEFT = 0.25
"""The share of the compiled work that must remain when `torch.compile` is moved away from untraceable code."""


class Attempt:
    """The program with one choice of edits, and what its runs showed.

    `runs` holds the uncompiled run of the unpatched program, then the compiled run, then any runs that checked the
    results. A program that only exports has one run in place of the first two.
    """

    def __init__(self, edits: frozenset[int], files: dict[str, str], runs: list[Run], *, is_cheap: bool) -> None:
        self.edits, self.files, self.runs, self.is_cheap = edits, files, runs, is_cheap
        self._options = Options(choice=Choice.ALL, is_own_log=True, patched_files=files)

    @property
    def run(self) -> Run:
        return main_run(self.runs)

    @cached_property
    def analysis(self) -> Analysis | None:
        keep_journals(self.runs, self.run.logs)
        try:
            return build.load([str(self.run.logs)], self._options)
        except TracepageError:  # it failed before anything was logged
            return None

    @cached_property
    def details(self) -> Details | None:
        ranks = self.analysis.ranks if self.analysis else []
        return next((rank for rank in ranks if rank.compiles), ranks[0]).details.open() if ranks else None

    @cached_property
    def code(self) -> SourceCode:
        logged = list(frames_in(self.details.recording)) if self.details else []
        return SourceCode(self._options.sources.to_diagnose, lambda: chain(logged, self._journals().frames()))

    def _journals(self) -> Runs:
        return runs_of(self.runs, next(iter(ranks_of(self.runs)), None))

    @cached_property
    def pair(self) -> tuple[Journal | None, Journal | None]:
        return main_pair(self._journals())

    @cached_property
    def problems(self) -> Folded:
        return self.analysis.problems if self.analysis else {}

    @property
    def compiles(self) -> int:
        return self.analysis.totals.compiles if self.analysis else 0

    @property
    def was_traced(self) -> bool:
        return bool(self.analysis and self.analysis.was_traced)

    @property
    def only_exports(self) -> bool:
        compiles = self.details.recording.compiles if self.details else []
        return self.was_traced and all(compile.occasion in OF_AN_EXPORT for compile in compiles)

    @cached_property
    def work(self) -> float | None:
        uncompiled, compiled = self.pair
        return compiled_work(uncompiled, compiled) if uncompiled and compiled else None

    @property
    def has_gone_well(self) -> bool:
        return self.run.command.has_gone_well

    @property
    def has_failed_in_a_graph(self) -> bool:
        """Whether tracing went well, and then the code that the backend generated raised an error."""
        evidence = (root.evidence for root in self.problems)
        return not self.has_gone_well and any(isinstance(one, Failed) and one.failure.at_run_time for one in evidence)

    @property
    def is_clean(self) -> bool:
        return self.has_gone_well and not self.problems

    @property
    def results(self) -> Results:
        measured = self.analysis.measurement if self.analysis else None
        return measured.results if measured else Results(agreement=Agreement.UNKNOWN, why=Why.NOTHING_COMPARED)

    @property
    def calls(self) -> int:
        return sum(not call.raised for call in runs_of_all_ranks(self.runs).all(Role.COMPILED, Call))

    @property
    def wrapped(self) -> set[str | None]:
        """The modules that were given to `torch.compile`, and so have `_orig_mod.` in their keys."""
        return {entry.owner for entry in self._journals().all(Role.COMPILED, Entry) if entry.is_a_wrapper}

    def may_well_agree(self) -> bool:
        """Whether the results look harmless, so that the extra runs that check them can wait for the last trial."""
        for journals in (runs_of(self.runs, rank) for rank in ranks_of(self.runs)):
            sudden = first_sudden(differences_from(journals, Role.COMPILED))
            if sudden and not drew_any(journals, sudden.step):
                return False
        return True


def _is_grave(root: AnyFinding) -> bool:
    """A skipped hook is only a warning, but running it is worth a recompile or a graph break."""
    return root.severity is Severity.ERROR or root.kind is Kind.WRONG_RESULT


def _burden(attempt: Attempt, counts: Callable[[AnyFinding], bool]) -> tuple[bool, int, int]:
    roots = list(filter(counts, attempt.problems))
    errors = sum(map(_is_grave, roots))
    return not attempt.has_gone_well, errors, len(roots) - errors


def burdens(first: Attempt, second: Attempt) -> tuple[tuple[bool, int, int], tuple[bool, int, int]]:
    """For each attempt: whether it failed, and how many errors and warnings it has.

    If either ran with the cheap backend, only errors and the findings of tracing are counted.
    """
    is_cheap = first.is_cheap or second.is_cheap

    def counts(root: AnyFinding) -> bool:
        return not is_cheap or root.kind in OF_TRACING or _is_grave(root)

    return _burden(first, counts), _burden(second, counts)


def compiles_less(trial: Attempt, before: Attempt, untraceable: float) -> bool:
    """`untraceable` is the share of the work that the trial may leave uncompiled, because it cannot be traced."""
    # A run that failed says little of what the program would have compiled.
    earlier = (before.work or 0) if before.has_gone_well else 0
    least = max(earlier - untraceable - _NOISE, earlier * _LEAST_LEFT)
    return trial.has_gone_well and (bool(before.compiles and not trial.compiles) or (trial.work or 0) < least)


def harm_of(trial: Attempt, before: Attempt, *, untraceable: float = 0) -> Judgement | None:
    if trial.run.was_interrupted:
        return Judgement.INTERRUPTED
    if trial.run.ran_out_of_time:
        return Judgement.HUNG
    if _gets_less_far(trial, before):
        return Judgement.FAILED
    if len(trial.run.marks("patched")) < len(trial.files):
        return Judgement.NOT_IN_FORCE
    if trial.results.agreement is Agreement.DIFFERS:
        return Judgement.OTHER_RESULTS
    if compiles_less(trial, before, untraceable):
        return Judgement.LESS_COMPILED
    return Judgement.NOT_COMPARED if trial.has_gone_well and _has_lost_its_proof(trial, before) else None


def _gets_less_far(trial: Attempt, before: Attempt) -> bool:
    """A program may also catch an error and go on, or end early with no error at all."""
    if not trial.has_gone_well:
        return before.has_gone_well or trial.calls < before.calls or not trial.analysis
    is_shorter = 0 < trial.results.steps < _AS_FAR * before.results.steps
    return is_shorter or (trial.results.why is Why.ENDED_EARLY and before.results.why is not Why.ENDED_EARLY)


def _has_lost_its_proof(trial: Attempt, before: Attempt) -> bool:
    """Whether the trial's results cannot be shown to be right. That is excused if the same held before the cure."""
    match trial.results.why:
        case Why.RUN_MISSING if before.results.agreement is Agreement.DIFFERS:
            return True
        case Why.RUN_MISSING:
            return before.results.agreement.is_harmless and not trial.may_well_agree()
        case Why.NOTHING_COMPARED:
            return bool(before.results.steps)
    return trial.results.why is Why.UNEXPLAINED


def is_a_gain(trial: Attempt, before: Attempt, *, is_general: bool = False) -> bool:
    """Whether the trial has fewer problems, or as many at a lower cost.

    A graph break that only moved leaves as many problems and as many compiles, so it is no gain. Nor is it a gain to
    lose a warning if there are now more compiles and less is compiled. A general cure, which is not aimed at a known
    cause, must also lower the cost.
    """
    if not trial.was_traced:
        return False
    earlier, later = burdens(before, trial)
    work = (trial.work or 0) - (before.work or 0)
    costs_less = trial.compiles < before.compiles or work > _CLEAR_CHANGE
    if later[:2] != earlier[:2]:
        return later[:2] < earlier[:2]
    if later == earlier:
        return costs_less and trial.has_gone_well
    is_a_bad_bargain = trial.compiles > before.compiles and work < -_CLEAR_CHANGE
    return later < earlier and not is_a_bad_bargain and (costs_less or not is_general)


def is_as_good(trial: Attempt, other: Attempt) -> bool:
    earlier, later = burdens(other, trial)
    return later <= earlier and trial.compiles <= other.compiles and harm_of(trial, other) is None
