"""Which failed guard explains each recompile."""

from collections.abc import Iterator
from typing import NamedTuple

from tracepage.model.compile import Compile, Occasion
from tracepage.model.reasons import Change, GuardFailure


class Recompile(NamedTuple):
    compile: Compile
    previous: Compile | None
    guard: GuardFailure | None
    generation: int
    """It rises when the function starts afresh, as after `reset()`."""


def blame(compiles: list[Compile]) -> Iterator[Recompile]:
    """For each recompile of one function, picks the failed guard that explains it.

    Torch lists a failed guard for every earlier compile of the function, the one last used first. A guard that has
    failed before merely tells two of those compiles apart. So a guard that has not failed before is preferred, and then
    a value that no earlier compile was made for. The old value of a size that is now dynamic explains nothing, and nor
    does the type of a value that was `None` in one compile.
    """
    failed_before: set[object] = set()
    compiled_for: set[object] = set()
    optional: set[str] = set()
    dynamic: set[tuple[str, int | None]] = set()

    def staleness(guard: GuardFailure) -> tuple[bool, ...]:
        return (
            guard.change is Change.SIZE and (guard.subject, guard.dimension) in dynamic,
            guard.what_changed in failed_before or (guard.change is Change.TYPE and guard.subject in optional),
            (guard.what_changed, guard.new) in compiled_for,
            guard.change is Change.GLOBAL_STATE,
        )

    generation = 0
    for previous, compile in zip([None, *compiles], compiles, strict=False):
        if compile.occasion is Occasion.RETRY:
            continue
        if compile.occasion not in (Occasion.RECOMPILE, Occasion.REFUSED):
            failed_before.clear()
            compiled_for.clear()
            optional.clear()
            generation += 1
            continue
        compiled_for.update((guard.what_changed, guard.old) for guard in compile.guard_failures)
        conditions = (guard for guard in compile.guard_failures if guard.change is Change.CONDITION)
        dynamic = {(guard.subject, guard.dimension) for guard in conditions}
        blamed = min(compile.guard_failures, key=staleness, default=None)
        failed_before.update(guard.what_changed for guard in compile.guard_failures)
        optional.update(guard.subject for guard in compile.guard_failures if guard.old == "None")
        yield Recompile(compile, previous, blamed, generation)
