"""Pairs the findings that are the same though their fingerprints differ, as after a rename or on another torch."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable

from tracepage.comparison.sightings import Name, Side, Sighting
from tracepage.model.finding import Kind

Pairs = dict[Sighting, Sighting]
Key = Callable[[Sighting], Hashable | None]

_NAME_OR_BLANK = re.compile(r"[^\W\d]\w*|\s+|#.*")
_GRADED_BY_TIME = (Kind.RECOMPILE, Kind.SLOW_COMPILE, Kind.SLOW_RUN)


class Likeness:
    def __init__(self, before: Side, after: Side, same: Pairs) -> None:
        """`same` pairs the findings that are already known to be the same, by their fingerprints."""
        self._before, self._after = before, after
        self.words_differ = before.witness != after.witness
        self.later = dict(same)
        for key in self._keys():
            self._pair(key)
        self.earlier = {new: old for old, new in self.later.items()}
        if self.words_differ:
            _join_the_rest(before, after, self.later)
            _join_the_rest(after, before, self.earlier)

    def is_graver(self, one: Sighting, other: Sighting) -> bool:
        """Whether `one` is more severe than `other` because the program behaves differently.

        It does not count if the same behaviour was graded differently, or took a little longer.
        """
        if one.severity.order >= other.severity.order:
            return False
        if one.count > other.count or (one.is_given_up and not other.is_given_up):
            return True
        return not self.words_differ and (one.cause != other.cause or one.kind not in _GRADED_BY_TIME)

    def goes_with_its_root(self, one: Sighting) -> bool:
        """Whether the finding is judged by its root, since a problem's consequences differ between torch versions."""
        return self.words_differ and (one.root in self.later or one.root in self.earlier)

    def _keys(self) -> list[Key]:
        """The keys to pair findings by, the most reliable first. A key of None pairs with nothing.

        The keys without a function's name are also for a function that one side lacks, which may have been renamed.
        """
        on_one_side = self._before.functions ^ self._after.functions
        keys: list[Key] = [
            lambda one: (one.cause, one.source) if one.source else None,
            lambda one: (one.cause, one.function, one.count) if one.cause else None,
            lambda one: (one.cause, one.count, self._shape_of(one)) if one.function in on_one_side else None,
        ]
        if self.words_differ:
            keys += [
                _place,
                lambda one: (one.cause, one.function),
                lambda one: (one.function, one.count),
                lambda one: (one.count, self._shape_of(one)) if one.function in on_one_side else None,
            ]
        return keys

    def _shape_of(self, one: Sighting) -> str:
        """A graph break's line without its names, which survives any rename. Only some logs quote the line."""
        is_quoted = one.kind is Kind.GRAPH_BREAK and not self.words_differ
        return _NAME_OR_BLANK.sub("", one.source) if is_quoted else ""

    def _pair(self, key: Key) -> None:
        taken = set(self.later.values())
        waiting: dict[Hashable, list[Sighting]] = defaultdict(list)
        for new in sorted(self._after.sightings, key=_line):
            if new not in taken and (shared := key(new)) is not None:
                waiting[new.kind, shared].append(new)
        for old in sorted(self._before.sightings, key=_line):
            if old not in self.later and (alike := waiting[old.kind, key(old)]):
                self.later[old] = alike.pop(0)


def _join_the_rest(side: Side, other: Side, counterparts: Pairs) -> None:
    """Pairs the findings that are left, since one kind of log may show as several what another shows as one."""
    at_a_place = {(one.kind, _place(one)): one for one in reversed(other.sightings) if _place(one)}
    for one in side.sightings:
        if there := at_a_place.get((one.kind, _place(one))):
            counterparts.setdefault(one, there)
    # The two sides may give different reasons for a function's recompiles, but their number is the same.
    theirs, ours = _recompiles(other, side), _recompiles(side, other)
    for function, own in ours.items():
        if sum(one.count for one in own) <= sum(one.count for one in theirs[function]):
            counterparts.update({one: theirs[function][0] for one in own if one not in counterparts})


def _recompiles(side: Side, other: Side) -> dict[Name, list[Sighting]]:
    """The recompile findings by function. All the functions that the other side lacks count as one."""
    by_function: dict[Name, list[Sighting]] = defaultdict(list)
    for sighting in side.sightings:
        if sighting.kind is Kind.RECOMPILE and sighting.count:
            by_function[sighting.function if sighting.function in other.functions else ()].append(sighting)
    return by_function


def _place(sighting: Sighting) -> Hashable | None:
    return (sighting.file, sighting.line) if sighting.line else None


def _line(sighting: Sighting) -> int:
    return sighting.line or 0
