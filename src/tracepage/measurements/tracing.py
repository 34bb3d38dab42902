"""Where Dynamo's own graphs give other results: what in the program fits the step at which that begins."""

from msgspec.structs import replace

from tracepage.model.journals import Runs
from tracepage.model.measurement import Difference, LostHook, Results, Why
from tracepage.model.probe import Circumstance, Entry, Notice, Role, SkippedHook, Stage, Suspect, SuspectKind


def _fits(suspect: Suspect, first: Difference) -> bool:
    if suspect.kind is SuspectKind.HOOK:
        return suspect.step == first.step and not first.is_the_first_call
    # A branch on whether the code is compiled makes a difference at once.
    if suspect.kind is SuspectKind.QUESTION:
        return suspect.step == first.step
    # A frozen value may be right at first.
    return suspect.step <= first.step


def lost_hook_in(runs: Runs) -> LostHook | None:
    for hook in runs.all(Role.COMPILED, SkippedHook):
        why = SuspectKind.HOOK if hook.is_late else Why.HOOK_IN_A_SHARED_GRAPH
        return LostHook(why=why, module=hook.name, place=hook.place, step=hook.step)
    return None


def blame_tracing(runs: Runs, results: Results) -> Results:
    results, first = replace(results, stage=Stage.DYNAMO, why=Why.TRACING), results.first
    if (hook := results.lost_hook) and first and hook.step == first.step and hook.why is Why.HOOK_IN_A_SHARED_GRAPH:
        return replace(results, why=hook.why, name=hook.module, stack=(hook.place,))
    suspects = [*runs.all(Role.UNCOMPILED, Suspect), *runs.all(Role.CHECKED, Suspect)]
    fitting = [suspect for suspect in suspects if first and _fits(suspect, first)]
    # Only of a hook is it known that it was added at that very step.
    fitting = [suspect for suspect in fitting if suspect.kind is SuspectKind.HOOK] or fitting
    skips_guards = any(entry.filters_guards for entry in runs.all(Role.COMPILED, Entry))
    skips_guards |= any(notice.what is Circumstance.GUARDS_SKIPPED for notice in runs.all(Role.COMPILED, Notice))
    if skips_guards and first and not first.is_the_first_call:
        return replace(results, why=Why.GUARDS_SKIPPED)
    if len({suspect.kind for suspect in fitting}) != 1:
        return results
    places = {suspect.place for suspect in fitting}
    place = places.pop() if len(places) == 1 else None
    return replace(results, why=fitting[0].kind, name=fitting[0].name, stack=(place,) if place else ())
