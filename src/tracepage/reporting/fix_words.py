"""What `fix` did, in words, for the terminal and the front page."""

from collections.abc import Iterator

from tracepage.diagnosis.general_cures import MOVES
from tracepage.diagnosis.phrases import filled
from tracepage.diagnosis.topics import CAUSES, CURES
from tracepage.diagnosis.tried import reason_of
from tracepage.diagnosis.wording import wording_of
from tracepage.diagnosis.wrong_results.causes import CACHE_FOLDER
from tracepage.model.analysis import Analysis
from tracepage.model.measurement import Agreement
from tracepage.model.trials import Caveat, Ending, Fix, Judgement, Trial
from tracepage.reporting.answers import how_fast
from tracepage.spelling import after as after_words
from tracepage.spelling import duration, percent, plural

_RESULTS = {
    Agreement.SAME: "the same results",
    Agreement.ROUNDING: "the same results but for rounding",
    Agreement.RANDOM: "the same results but for other random numbers",
}
_WITHOUT_A_PATCH = {
    Ending.HEALTHY: "No patch is needed",
    Ending.FAILS_UNCOMPILED: "No patch: the program fails uncompiled too, so that comes first",
    Ending.NOT_MEASURED: "No patch: the program could not be measured",
    Ending.OUT_OF_TIME: "No patch: the time ran out. Allow more with `--minutes`",
    Ending.OUT_OF_TRIALS: "No patch: the search reached its limit of trials, and none of them helped",
    Ending.INTERRUPTED: "No patch: the search was interrupted",
}
_CUT_SHORT = {
    Ending.OUT_OF_TIME: "The time ran out, so this is the best so far. Allow more with `--minutes`.",
    Ending.OUT_OF_TRIALS: "The search reached its limit of trials. Apply this patch and run `fix` again to go on.",
    Ending.INTERRUPTED: "The search was interrupted, so this is the best so far.",
}
_CAVEATS = {
    Caveat.NOT_CONFIRMED: "The patch was tried only with `aot_eager`, and not yet with the program's own backend.",
    Caveat.RESULTS_NOT_COMPARED: "The results with the patch could not be compared with the uncompiled ones. "
    "All the cures in the patch are safe.",
    Caveat.CACHE_IS_STALE: "Delete the compiler's cache too, since an old entry may go on giving wrong results. "
    f"It is {CACHE_FOLDER}.",
    Caveat.KEYS_LOSE_A_PREFIX: "The model is no longer wrapped, so keys that were saved through the wrapper lose their "
    "`_orig_mod.`. Remove that prefix from the keys when you load such a checkpoint.",
    Caveat.KEYS_GAIN_A_PREFIX: "The keys of `state_dict` gain `_orig_mod.` in the wrapped modules, so older "
    "checkpoints need that added. The form that keeps the keys does not survive copying or pickling the model.",
}
_WITHOUT_FIGURES = (
    Judgement.FAILED,
    Judgement.STILL_FAILS,
    Judgement.HUNG,
    Judgement.NOT_IN_FORCE,
    Judgement.INTERRUPTED,
)


def heading_of(fix: Fix) -> str:
    if fix.cures:
        return "A patch that is proven on this program" if fix.is_proven else "A patch that is not proven"
    nothing = "nothing that was tried helped" if fix.trials else "no safe cure for this can be written automatically"
    return _WITHOUT_A_PATCH.get(fix.ending, f"No patch: {nothing}")


def gain_of(fix: Fix, before: Analysis, after: Analysis) -> str:
    """Such as "52 compiles to 2, from 31% to 96% compiled, the same results"."""
    had_failed = bool(before.verdict.command and before.verdict.command.exit_code)
    earlier, later = (None if share is None else percent(share) for share in fix.work)
    if had_failed:
        gains = ["The program no longer fails"]
        gains += [plural(after.totals.compiles, "compile")] if after.totals.compiles else []
    else:
        change = "as before" if after.totals.compiles == before.totals.compiles else f"to {after.totals.compiles}"
        gains = [f"{plural(before.totals.compiles, 'compile')} {change}"]
        # The number of compiles may hide a gain, where more is compiled than before.
        if after.totals.compiles >= before.totals.compiles > 0 and after.totals.recompiles < before.totals.recompiles:
            gains.append(f"{plural(before.totals.recompiles, 'recompile')} to {after.totals.recompiles}")
    if later:
        is_news = not had_failed and earlier not in (None, later)
        gains.append(f"from {earlier} to {later} compiled" if is_news else f"{later} compiled")
    if after.measurement and (results := _RESULTS.get(after.measurement.results.agreement)):
        was_wrong = before.measurement and before.measurement.results.agreement is Agreement.DIFFERS
        gains.append(f"and now {results} as uncompiled" if was_wrong else results)
    return ", ".join(gains) + "."


def remarks_on(fix: Fix, before: Analysis, after: Analysis) -> Iterator[str]:
    earlier, later = before.totals.compile_seconds, after.totals.compile_seconds
    if earlier and later and later < earlier and Caveat.NOT_CONFIRMED not in fix.caveats:
        yield f"The compile time fell from {duration(earlier)} to {duration(later)}."
    if after.measurement and after.measurement.speed and Caveat.NOT_CONFIRMED not in fix.caveats:
        yield f"With the patch, is it faster than uncompiled? {how_fast(after.measurement).answer}."
    if after.problems:
        yield from _cures_by_hand(fix, before)
    for name in fix.cures:
        if (cure := CURES.get(name)) and cure.gives_up:
            yield after_words(f"The catch of `{name}`:", cure.gives_up).replace("{{", "{").replace("}}", "}")
    yield from (_CAVEATS[caveat] for caveat in fix.caveats)
    if fix.ending in _CUT_SHORT:
        yield _CUT_SHORT[fix.ending]


def _cures_by_hand(fix: Fix, before: Analysis) -> Iterator[str]:
    """A patch that moves the compile goes around a problem, for which the user may be able to write a real cure."""
    for root in before.problems if MOVES.intersection(fix.cures) else ():
        own = {cure.name for cure in CAUSES[root.cause].cures if not cure.retreats} if root.cause in CAUSES else ()
        if cure := next((one for one in root.diagnosis.cures if one.name in own and not one.action), None):
            yield f"The patch only goes around this problem: {wording_of(root).title}."
            yield after_words("To cure it instead:", filled(cure.text, root))


def unsafe_cures_for(analysis: Analysis) -> Iterator[tuple[str, str]]:
    """The cures that may change results, and so are left to the user, each after the title of its problem."""
    for root in analysis.problems:
        unsafe = (cure for cure in root.diagnosis.cures if cure.action and not cure.is_safe)
        yield from ((wording_of(root).title, filled(cure.text, root)) for cure in unsafe)


def label_of(trial: Trial) -> str:
    cures = ", ".join(f"`{name}`" for name in trial.left_out or trial.cures)
    return f"without {cures}" if trial.left_out else cures


def figures_of(trial: Trial) -> str:
    if trial.judgement in _WITHOUT_FIGURES:
        return ""
    compiles = [plural(trial.compiles, "compile")] if trial.compiles else []
    work = [] if trial.work is None else [f"{percent(trial.work)} compiled"]
    return ", ".join([plural(trial.problems, "problem"), *compiles, *work])


def progress_of(trial: Trial) -> str:
    figures = figures_of(trial)
    return f"{label_of(trial)}: {reason_of(trial, is_over=False)}" + (f" ({figures})." if figures else ".")
