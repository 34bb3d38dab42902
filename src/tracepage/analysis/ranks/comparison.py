"""Puts ranks into groups, check by check."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from itertools import zip_longest
from statistics import median_low
from typing import NamedTuple

from tracepage.analysis.ranks import checks
from tracepage.analysis.ranks.checks import Check, Slot, Steps
from tracepage.model.compile import Status
from tracepage.model.digest import Brief, Digest

_UNEVEN = 1.1
_STRAGGLING = 1.5


@dataclass(slots=True, eq=False)
class Rank:
    number: int
    digest: Digest
    slots: dict[Slot, Brief]


class Parting(NamedTuple):
    """Where a group first differs from the norm. A step is None where there is none."""

    ranks: list[Rank]
    slot: Slot | None
    position: int
    own: Hashable
    usual: Hashable


class Verdict(NamedTuple):
    check: Check
    norm: list[Rank]
    """Empty if no rank logged the data."""
    partings: list[Parting]
    unlogged: list[int]
    note: str = ""


def groups_by(ranks: Iterable[Rank], signature: Callable[[Rank], Hashable]) -> list[list[Rank]]:
    """The largest group first; in a tie, that of the lowest rank."""
    grouped: dict[Hashable, list[Rank]] = defaultdict(list)
    for rank in ranks:
        grouped[signature(rank)].append(rank)
    return sorted(grouped.values(), key=lambda group: -len(group))


def _first_difference(own: Steps, usual: Steps) -> tuple[int, Hashable, Hashable]:
    pairs = enumerate(zip_longest(own, usual))
    return next(((position, one, other) for position, (one, other) in pairs if one != other), (0, None, None))


class Comparison:
    def __init__(self, digests: list[Digest]) -> None:
        self.ranks = [
            Rank(digest.rank, digest, checks.slots_of(digest)) for digest in digests if digest.rank is not None
        ]
        self.slots = list(dict.fromkeys(slot for rank in self.ranks for slot in rank.slots))
        self.verdicts = [
            self._whole(checks.SEQUENCE, lambda rank: checks.sequence_of(rank.digest)),
            *(self._by_slot(check) for check in (checks.CACHES, checks.SCHEDULES, checks.PARITY, checks.TENSORS)),
            self._estimates(),
            self._whole(checks.ORDER, self._order),
        ]
        odd = [{rank: at for at, part in enumerate(one.partings) for rank in part.ranks} for one in self.verdicts]
        self.groups = groups_by(self.ranks, lambda rank: tuple(parting.get(rank) for parting in odd))

    @staticmethod
    def _order(rank: Rank) -> Steps | None:
        order, slots = rank.digest.execution_order, list(rank.slots)
        return None if order is None else tuple(slots[position] for position in order)

    def _whole(self, check: Check, steps_of: Callable[[Rank], Steps | None]) -> Verdict:
        steps = {rank: found for rank in self.ranks if (found := steps_of(rank)) is not None}
        norm, *odd = groups_by(steps, steps.__getitem__) or [[]]
        partings = [Parting(group, None, *_first_difference(steps[group[0]], steps[norm[0]])) for group in odd]
        return Verdict(check, norm, partings, [rank.number for rank in self.ranks if rank not in steps])

    def _by_slot(self, check: Check, steps_of: Callable[[Slot, Brief], Steps | None] | None = None) -> Verdict:
        known: dict[Rank, dict[Slot, Steps]] = {}
        interned: dict[Steps, Steps] = {}
        for rank in self.ranks:
            found = (
                (slot, steps_of(slot, brief) if steps_of else check.steps(brief)) for slot, brief in rank.slots.items()
            )
            if logged := {slot: interned.setdefault(steps, steps) for slot, steps in found if steps is not None}:
                known[rank] = logged
        if check.is_logged and not any(check.is_logged(brief) for rank in known for brief in rank.slots.values()):
            known = {}
        counts: dict[Slot, Counter[Steps]] = defaultdict(Counter)
        for logged in known.values():
            for slot, steps in logged.items():
                counts[slot][steps] += 1
        usual = {slot: counts[slot].most_common(1)[0][0] for slot in self.slots if slot in counts}
        # What a rank compiled but did not log is not held against it.
        filled = {
            rank: tuple(logged.get(slot, steps if slot in rank.slots else ()) for slot, steps in usual.items())
            for rank, logged in known.items()
        }
        norm, *odd = groups_by(filled, filled.__getitem__) or [[]]
        partings = []
        for group in odd:
            pairs = zip(usual, filled[group[0]], filled[norm[0]], strict=True)
            differing = [(slot, own, other) for slot, own, other in pairs if own != other]
            shared = (one for one in differing if one[0] in group[0].slots and one[0] in norm[0].slots)
            slot, own, other = next(shared, differing[0])
            partings.append(Parting(group, slot, *_first_difference(own, other)))
        faults = [fault for steps in filled[norm[0]] for fault in steps] if check is checks.PARITY and norm else []
        note = (
            f"{faults[0]} in the first such graph. That is safe only if it is a result that is waited for later."
            if faults
            else ""
        )
        return Verdict(check, norm, partings, [rank.number for rank in self.ranks if rank not in known], note)

    def estimates(self) -> dict[Slot, list[tuple[float, int]]]:
        """For each compile, the estimated seconds of a run on each rank, the shortest first."""
        found: dict[Slot, list[tuple[float, int]]] = defaultdict(list)
        for rank in self.ranks:
            for slot, brief in rank.slots.items():
                if seconds := checks.estimate_of(brief):
                    found[slot].append((seconds, rank.number))
        return {slot: sorted(times) for slot, times in found.items()}

    def _estimates(self) -> Verdict:
        typical = {slot: median_low(seconds for seconds, _ in times) for slot, times in self.estimates().items()}

        def steps(slot: Slot, brief: Brief) -> Steps | None:
            if (seconds := checks.estimate_of(brief)) is None:
                return None
            ratio = seconds / typical[slot]
            return () if 1 / _UNEVEN <= ratio <= _UNEVEN else (f"{ratio:.1f} times the median",)

        return self._by_slot(checks.ESTIMATES, steps)

    @property
    def missing(self) -> list[int]:
        present = {rank.number for rank in self.ranks}
        return [number for number in range(min(max(present, default=0), 1_000_000)) if number not in present]

    @property
    def stragglers(self) -> list[int]:
        times = {rank.number: rank.digest.timing.total for rank in self.ranks if rank.digest.timing.total}
        typical = median_low(times.values()) if times else 0
        return [number for number, seconds in times.items() if seconds > max(_STRAGGLING * typical, typical + 1)]

    @property
    def ended_early(self) -> list[int]:
        """Their logs stop inside a compile, or before a function that the others went on to."""
        sequence = self.verdicts[0]
        short = (part for part in sequence.partings if part.own is None)
        new_function = (part for part in short if not sequence.norm[0].digest.compiles[part.position].is_recompile)
        early = {rank.number for part in new_function for rank in part.ranks}
        cut = (rank for rank in self.ranks if any(brief.status is Status.UNFINISHED for brief in rank.digest.compiles))
        return sorted(early.union(rank.number for rank in cut))
