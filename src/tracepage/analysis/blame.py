"""Which failed guard explains each recompile."""

from collections.abc import Iterator
from typing import NamedTuple

from tracepage.model.causes import Change, GuardFailure
from tracepage.model.compile import Compile


class Recompile(NamedTuple):
    compile: Compile
    previous: Compile | None
    guard: GuardFailure | None
    generation: int
    """It rises when the function starts afresh, as after `reset()`."""


def blame(compiles: list[Compile]) -> Iterator[Recompile]:
    """Torch lists a failed guard for every earlier compile of the function, the one last used first.

    A guard that has failed before merely tells two of those apart. The news is in a guard that has not,
    or in a value that none of them was compiled for.
    """
    seen: set[object] = set()
    generation = 0
    for previous, compile in zip([None, *compiles], compiles, strict=False):
        if not compile.is_recompile:
            seen, generation = set(), generation + 1
            continue
        failures = compile.guard_failures
        seen.update((failure.cause, failure.old) for failure in failures)
        staleness = [
            (failure.cause in seen, (failure.cause, failure.new) in seen, failure.change is Change.GLOBAL_STATE)
            for failure in failures
        ]
        guard = failures[staleness.index(min(staleness))] if failures else None
        seen.update(failure.cause for failure in failures)
        yield Recompile(compile, previous, guard, generation)


def subject_of(guard: GuardFailure) -> str:
    return guard.subject if guard.dimension is None else f"{guard.subject}, dimension {guard.dimension}"


def history(guards: list[GuardFailure]) -> str:
    """Such as "batch, dimension 0: 4 to 7". A guard on a constant never gives the value that failed it."""
    values: list[str] = []
    known: set[str | None] = set()
    for guard in guards:
        for value in (guard.new,) if guard.new is not None and guard.old in known else (guard.old, guard.new):
            known.add(value)
            if value is not None and values[-1:] != [value]:
                values.append(value)
    if not values:
        return ""
    if len(values) > 12:
        values[8:-3] = ["…"]
    if guards[-1].new is not None:
        told = " to ".join(values) if len(values) == 2 else ", ".join(values)
    else:
        told = ", ".join(values) + (" …" if len(values) > 1 else ", then another value")
    return f"{subject_of(guards[0])}: {told}"
