"""The search of `fix`: try cures, keep what is better, drop what is not needed, and confirm the rest."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from tracepage.model.finding import Severity
from tracepage.model.measurement import Agreement, Why
from tracepage.model.probe import FaultKind
from tracepage.model.trials import Caveat, Ending, Fix, Judgement, Trial
from tracepage.trials.attempts import OF_TRACING, Attempt, compiles_less, harm_of, is_a_gain, is_as_good
from tracepage.trials.drafts import Drafts
from tracepage.trials.project import Project
from tracepage.trials.proposals import Edit, Proposal, Proposals

_MOST_TRIALS = 16
_MOST_FOLLOW_UPS = 2
_MOST_DROPS = 4


class Bench(Protocol):
    """Where the trials run."""

    @property
    def has_a_cheap_backend(self) -> bool: ...
    def has_time_for(self, runs: int) -> bool: ...
    def attempt(self, edits: frozenset[int], files: dict[str, str], *, is_cheap: bool) -> Attempt: ...
    def with_results_judged(self, attempt: Attempt) -> Attempt: ...


class _Stop(Exception):
    def __init__(self, ending: Ending) -> None:
        self.ending = ending


class Search:
    def __init__(self, baseline: Attempt, bench: Bench, project: Project, tell: Callable[[Trial], None]) -> None:
        self._bench, self._project, self._tell = bench, project, tell
        self.baseline = baseline
        self.drafts = Drafts()
        self._kept = [baseline]
        """The attempts that were accepted, each better than the one before it."""
        self._confirmed: Attempt | None = None
        self._edits: dict[int, Edit] = {}
        self._trials: list[tuple[Trial, frozenset[int]]] = []
        self._seen: set[object] = {()}
        self._may_be_cheap = bench.has_a_cheap_backend

    @property
    def best(self) -> Attempt:
        return self._kept[-1]

    def run(self) -> Ending:
        ending = self._search()
        # A patch with which the program still fails is not handed out.
        if not self.best.has_gone_well:
            self._kept = [self.baseline]
        return ending

    def _search(self) -> Ending:
        if self.baseline.is_clean:
            return Ending.HEALTHY
        ending = self._round()
        # The user's own backend may show problems that the cheap one did not.
        if ending is None and not self.best.is_clean:
            ending = self._round()
        if ending or self.best.is_clean:
            return ending or Ending.CURED
        return Ending.OUT_OF_TRIALS if len(self._trials) >= _MOST_TRIALS else Ending.NOTHING_LEFT_TO_TRY

    def _round(self) -> Ending | None:
        ending = self._until_stopped(self._improve, self._drop_what_is_not_needed)
        return ending if ending is Ending.INTERRUPTED else self._until_stopped(self._confirm) or ending

    def _until_stopped(self, *stages: Callable[[], None]) -> Ending | None:
        try:
            for stage in stages:
                stage()
        except _Stop as stop:
            return stop.ending
        except KeyboardInterrupt:
            return Ending.INTERRUPTED
        return None

    def _improve(self) -> None:
        while not self.best.is_clean and len(self._trials) < _MOST_TRIALS:
            attempts = (self._pursue(proposal) for proposal in Proposals(self.best, self.drafts, self._project).all())
            if (better := next(filter(None, attempts), None)) is None:
                return
            self._kept.append(better)

    def _pursue(self, proposal: Proposal) -> Attempt | None:
        """Tries a proposal. If it only brings another problem to light, that problem's cure is tried on top of it."""
        base, edits = self.best, list[Edit]()
        for follow_ups_left in reversed(range(_MOST_FOLLOW_UPS + 1)):
            choice = base.edits | {edit.number for edit in proposal}
            if not proposal or not self._is_new(choice) or len(self._trials) >= _MOST_TRIALS:
                return None
            self._edits |= {edit.number: edit for edit in proposal}
            edits += proposal
            untraceable = max(edit.untraceable for edit in edits)
            trial = self._attempt(choice, untraceable=untraceable)
            harm = harm_of(trial, self.best, untraceable=untraceable) or self._harm_to_other_code(trial)
            if not harm and is_a_gain(trial, self.best, is_general=any(edit.is_general for edit in edits)):
                self._note(trial, Judgement.BETTER, new=proposal)
                return trial
            uncovered = self._cures_for_what_is_new(trial, base) if follow_ups_left and not harm else []
            no_gain = Judgement.NO_GAIN if trial.has_gone_well else Judgement.STILL_FAILS
            self._note(trial, harm or (Judgement.UNCOVERED if uncovered else no_gain), new=proposal)
            base, proposal = trial, uncovered
        return None

    def _harm_to_other_code(self, trial: Attempt) -> Judgement | None:
        is_unwrapped = self.baseline.wrapped - trial.wrapped and self._project.needs_a_wrapper(trial.files)
        return Judgement.WRAPPER_NEEDED if is_unwrapped else None

    def _cures_for_what_is_new(self, trial: Attempt, before: Attempt) -> Proposal:
        known = {root.identity for root in before.problems}
        roots = list(trial.problems)
        if all(root.identity in known for root in roots):
            return []
        return Proposals(trial, self.drafts, self._project).first_cures(roots)

    def _is_new(self, choice: frozenset[int]) -> bool:
        texts = tuple(sorted(self.drafts.files(choice).items()))
        is_new = texts not in self._seen
        self._seen.add(texts)
        return is_new

    def _attempt(self, choice: frozenset[int], *, untraceable: float = 0, is_the_last: bool = False) -> Attempt:
        targets = [root for number in choice for root in self._edits[number].findings]
        errors = [root for root in self.baseline.problems if root.severity is Severity.ERROR]
        is_of_tracing = self.baseline.has_gone_well and all(root.kind in OF_TRACING for root in (*targets, *errors))
        trial = self._run(choice, is_cheap=self._may_be_cheap and is_of_tracing and not is_the_last)
        if trial.is_cheap and trial.has_failed_in_a_graph:
            # The cheap backend has faults that Inductor does not have.
            self._may_be_cheap = False
            trial = self._run(choice, is_cheap=False)
        if not is_the_last and compiles_less(trial, self.best, untraceable):
            return trial
        first = self.baseline.results
        is_in_doubt = is_the_last or first.agreement is Agreement.DIFFERS or not trial.may_well_agree()
        if trial.has_gone_well and is_in_doubt and first.why is not Why.DOES_NOT_REPEAT:
            return self._bench.with_results_judged(trial)
        return trial

    def _run(self, choice: frozenset[int], *, is_cheap: bool) -> Attempt:
        # A trial with the cheap backend is worth little unless there is time to confirm it with the real one.
        if not self._bench.has_time_for(1 + is_cheap):
            raise _Stop(Ending.OUT_OF_TIME)
        trial = self._bench.attempt(choice, self.drafts.files(choice), is_cheap=is_cheap)
        if trial.run.ran_out_of_time and not self._bench.has_time_for(0):
            raise _Stop(Ending.OUT_OF_TIME)
        return trial

    def _note(
        self, attempt: Attempt, judgement: Judgement, new: Proposal | None = None, left_out: Proposal | None = None
    ) -> None:
        is_interrupted = any(run.was_interrupted for run in attempt.runs[1:])
        trial = Trial(
            cures=self._names(attempt.edits),
            targets=tuple(
                dict.fromkeys((one.cure, str(root.fingerprint)) for one in new or () for root in one.findings)
            ),
            left_out=tuple(dict.fromkeys(edit.cure for edit in left_out or ())),
            judgement=Judgement.INTERRUPTED if is_interrupted else judgement,
            is_cheap=attempt.is_cheap,
            compiles=attempt.compiles,
            problems=len(attempt.problems),
            work=attempt.work,
        )
        self._trials.append((trial, frozenset(edit.number for edit in new) if new else attempt.edits))
        self._tell(trial)
        if is_interrupted:
            raise _Stop(Ending.INTERRUPTED)

    def _names(self, choice: frozenset[int]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self._edits[number].cure for number in sorted(choice)))

    def _drop_what_is_not_needed(self) -> None:
        drops = 0
        for left_out in self._perhaps_needless():
            choice = self.best.edits - {edit.number for edit in left_out}
            if choice and drops < _MOST_DROPS and self.drafts.fit_together(choice) and self._is_new(choice):
                drops += 1
                trial = self._attempt(choice)
                is_needless = is_as_good(trial, self.best)
                self._note(trial, Judgement.NOT_NEEDED if is_needless else Judgement.NEEDED, left_out=left_out)
                if is_needless:
                    self._kept[-1] = trial

    def _perhaps_needless(self) -> Iterator[Proposal]:
        """The edits that are worth leaving out in a trial.

        An edit that ended its own finding is taken as needed, unless another cure may have ended that finding too.
        """
        edits = [self._edits[number] for number in sorted(self.best.edits)]
        if len(edits) > 2 and edits[-1].untraceable:
            yield edits[:-1]
        left = {root.identity for root in self.best.problems}
        for edit in edits:
            others = (self._edits[number] for number in self.best.edits - {edit.number})
            is_in_vain = all(root.identity in left for root in edit.findings)
            if edit.number in self.best.edits and (is_in_vain or any(other.reaches_far for other in others)):
                yield [edit]

    def _confirm(self) -> None:
        """Confirms the best attempt with the user's own backend and a full check of the results.

        If that fails, the attempt that was accepted before it is tried.
        """
        while (best := self.best) is not self.baseline and best is not self._confirmed:
            if best.is_cheap:
                final = self._attempt(best.edits, is_the_last=True)
            elif best.has_gone_well and self.baseline.results.why is not Why.DOES_NOT_REPEAT:
                final = self._bench.with_results_judged(best)
            else:
                final = best
            untraceable = sum(self._edits[number].untraceable for number in best.edits)
            harm = harm_of(final, self.baseline, untraceable=untraceable)
            harm = harm or (None if final.has_gone_well else Judgement.FAILED)
            harm = harm or (None if is_a_gain(final, self.baseline) else Judgement.NO_GAIN)
            if best.is_cheap or harm or any(run.was_interrupted for run in final.runs):
                self._note(final, harm or Judgement.CONFIRMED, new=[self._edits[one] for one in sorted(best.edits)])
            if not harm:
                self._kept[-1] = self._confirmed = final
                return
            self._kept.pop()

    def account(self, ending: Ending, folder: Path) -> Fix:
        best = self.best
        accepted = (Judgement.BETTER, Judgement.UNCOVERED, Judgement.NOT_NEEDED, Judgement.CONFIRMED)
        trials = [
            replace(trial, is_kept=trial.judgement in accepted and edits <= best.edits) for trial, edits in self._trials
        ]
        return Fix(
            trials=tuple(self._with_what_it_ended(trial) if trial.is_kept else trial for trial in trials),
            ending=ending,
            patch=self.drafts.patch(best.edits).unified(folder) or None,
            cures=self._names(best.edits),
            work=(self.baseline.work, best.work),
            caveats=self._caveats() if best.edits else (),
        )

    def _with_what_it_ended(self, trial: Trial) -> Trial:
        """Credits a far-reaching cure with the first run's problems that are gone, whichever it was tried for."""
        edits = [self._edits[number] for number in self.best.edits]
        far = [edit for edit in edits if edit.reaches_far]
        # With several far-reaching cures in the patch, it is not known which of them ended a problem.
        if len(far) != 1 or far[0].cure not in dict(trial.targets):
            return trial
        others = {root.identity for root in (*self.best.problems, *(root for edit in edits for root in edit.findings))}
        ended = [(far[0].cure, str(root.fingerprint)) for root in self.baseline.problems if root.identity not in others]
        return replace(trial, targets=(*trial.targets, *ended))

    def _caveats(self) -> tuple[Caveat, ...]:
        before, best = self.baseline, self.best
        applies = {
            Caveat.NOT_CONFIRMED: best.is_cheap,
            Caveat.RESULTS_NOT_COMPARED: not best.results.agreement.is_harmless,
            Caveat.CACHE_IS_STALE: isinstance(before.results.why, FaultKind),
            Caveat.KEYS_LOSE_A_PREFIX: before.wrapped - best.wrapped and self._project.saves_keys,
            Caveat.KEYS_GAIN_A_PREFIX: best.wrapped - before.wrapped,
        }
        return tuple(caveat for caveat in applies if applies[caveat])
