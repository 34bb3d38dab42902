"""Tells each finding which of its cures `fix` tried on this program, and how that went."""

from msgspec.structs import replace

from tracepage.diagnosis import general_cures
from tracepage.diagnosis.facts import Facts
from tracepage.diagnosis.topics import CURES
from tracepage.model.finding import AnyFinding
from tracepage.model.journals import Runs
from tracepage.model.probe import Role
from tracepage.model.text import Public
from tracepage.model.trials import Fix, Judgement, Trial

_REASONS = {
    Judgement.BETTER: "it is better",
    Judgement.CONFIRMED: "it also works with the program's own backend",
    Judgement.UNCOVERED: "it only revealed the next problem",
    Judgement.NOT_NEEDED: "it is not needed, since the program does just as well without it",
    Judgement.NEEDED: "the program does worse without it",
    Judgement.NO_GAIN: "it gained nothing",
    Judgement.LESS_COMPILED: "less of the program was compiled",
    Judgement.OTHER_RESULTS: "the results were wrong",
    Judgement.NOT_COMPARED: "its results could not be compared",
    Judgement.WRAPPER_NEEDED: "it removes a wrapper whose `_orig_mod` the program uses elsewhere",
    Judgement.STILL_FAILS: "the program still failed",
    Judgement.FAILED: "the program failed",
    Judgement.HUNG: "it took too long, and was stopped",
    Judgement.NOT_IN_FORCE: "the program did not load the patched file",
    Judgement.INTERRUPTED: "it was interrupted",
}
_GENERAL = {cure.name for cure in general_cures.CURES}
_HELPED = (Judgement.BETTER, Judgement.NOT_NEEDED)


def reason_of(trial: Trial, *, is_over: bool = True) -> str:
    """Until the search is over, it is not known what is kept."""
    is_overtaken = is_over and trial.judgement in _HELPED and not trial.is_kept
    return "it helped, but a later trial took its place" if is_overtaken else _REASONS[trial.judgement]


def _known(names: tuple[str, ...]) -> tuple[str, ...]:
    """Redaction keeps the names of cures, so any other text in their place is replaced."""
    return tuple(Public(name if name in CURES else "unknown-cure") for name in names)


def fix_in(runs: Runs) -> Fix | None:
    for fix in runs.all(Role.FIX, Fix):
        trials = (replace(one, cures=_known(one.cures), left_out=_known(one.left_out)) for one in fix.trials)
        return replace(fix, trials=tuple(trials), cures=_known(fix.cures))
    return None


def note_trials(findings: list[AnyFinding], facts: Facts) -> None:
    if not (fix := facts.fix):
        return
    for finding in findings:
        last = {
            cure: trial
            for trial in sorted(fix.trials, key=lambda trial: trial.is_kept)
            for cure, target in trial.targets
            if target in (finding.fingerprint, finding.caused_by)
        }
        cures = {str(cure.name): cure for cure in finding.diagnosis.cures}
        for name, trial in last.items():
            # A trial of a consequence's cure is reported only on the finding that offers that cure.
            if name in cures or (name in _GENERAL and not finding.root):
                outcome = "it helps, and is in the patch" if trial.is_kept else reason_of(trial)
                offer, words = cures.get(name) or CURES[name].offer(None), Public(f"Tried on this program: {outcome}.")
                cures[name] = replace(offer, tried=words, is_in_the_patch=trial.is_kept)
        ordered = sorted(cures.values(), key=lambda cure: not cure.is_in_the_patch)
        finding.diagnosis = replace(finding.diagnosis, cures=tuple(ordered))
