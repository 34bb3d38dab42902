"""The values that a changing input had, from one compile to the next."""

import re
from typing import NamedTuple

from tracepage.compiles.values import value_in
from tracepage.diagnosis.recompiles.reasons import Reason
from tracepage.model.compile import Compile
from tracepage.model.payload import Read
from tracepage.model.reasons import Change, GuardFailure

_MOST_COMPILES = 256


class History(NamedTuple):
    values: list[str]
    """The distinct values, in order."""
    is_whole: bool
    """Whether `values` includes the last value."""
    has_gaps: bool = False
    """Some earlier compile's value is not logged."""


class _Sighting(NamedTuple):
    """What one compile shows of the value."""

    compile: Compile
    failed: list[GuardFailure]
    """The failed guards on this variable. They hold the values of earlier compiles."""
    value: str | None


def history_of(reason: Reason, family: list[Compile], read: Read) -> History:
    """Looks at all compiles of the function, since a recompile for another reason may have had a new value too."""
    if not reason.guards or reason.small_size:
        return History([], is_whole=False)
    guard, last = reason.guards[0], reason.recompiles[-1].compile
    is_of_one_subject = len(reason.subjects) == 1
    compiles = family[:_MOST_COMPILES] if is_of_one_subject else [recompile.compile for recompile in reason.recompiles]
    sightings = [_sighting(compile, guard, read) for compile in compiles]
    if last not in compiles:
        return History(_values_in(sightings, guard), is_whole=False)
    position = compiles.index(last)
    return History(
        values=_values_in(sightings, guard),
        is_whole=sightings[position].value is not None,
        has_gaps=is_of_one_subject and _lacks_a_value(sightings[:position], sightings),
    )


def _sighting(compile: Compile, guard: GuardFailure, read: Read) -> _Sighting:
    """A failed guard on a tensor gives the value that failed it. Other guards do not."""
    failed = [one for one in compile.guard_failures if one.what_changed == guard.what_changed]
    told = next((one.new for one in failed if one.new), None)
    return _Sighting(compile, failed, told or value_in(compile, guard, read))


def _values_in(sightings: list[_Sighting], guard: GuardFailure) -> list[str]:
    known = {str(sighting.compile.id) for sighting in sightings if sighting.value is not None}
    values: list[str | None] = []
    for compile, failed, value in sightings:
        # A failed guard on keys names only the first key that differs.
        if guard.change is not Change.KEYS or not compile.guards:
            values += (one.old for one in sorted(failed, key=_age) if one.entry not in known)
        values.append(value)
    return [value for value in dict.fromkeys(values) if value is not None]


def _lacks_a_value(earlier: list[_Sighting], sightings: list[_Sighting]) -> bool:
    """Whether an earlier compile's value is unknown. A guard that names no compile could hold any compile's value."""
    told = {one.entry for sighting in sightings for one in sighting.failed if one.old is not None}
    untold = (not compile.guards and value is None and str(compile.id) not in told for compile, _, value in earlier)
    return "" not in told and any(untold)


def _age(guard: GuardFailure) -> list[int]:
    return [int(number[:9]) for number in re.findall(r"\d+", guard.entry)]
