"""Puts ranks into groups, check by check."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import takewhile, zip_longest
from statistics import median_low
from typing import Any

from msgspec import Struct

from tracepage.diagnosis.ranks import checks
from tracepage.diagnosis.ranks.checks import Steps
from tracepage.diagnosis.ranks.slots import Slot
from tracepage.model.analysis import Rank
from tracepage.model.compile import CompileSummary, Status
from tracepage.model.divergence import Check, Estimate, Faults, GraphPair, RankEstimate

_UNEVEN = 1.1


class Member(Struct, eq=False):
    """A rank with a number."""

    number: int
    rank: Rank
    slots: dict[Slot, CompileSummary]


Group = list[Member]


def numbers_of(group: Group) -> list[int]:
    return [member.number for member in group]


class Deviation(Struct, frozen=True):
    """Where a group first differs from the norm. A step is None where there is none."""

    group: Group
    slot: Slot | None
    position: int
    own: Any
    usual: Any


class Grouping(Struct, frozen=True):
    check: Check
    norm: Group
    """Empty if no rank logged the data."""
    deviations: list[Deviation]
    unlogged: list[int]
    shared_fault: Faults | None = None

    @property
    def is_a_tie(self) -> bool:
        odd = self.deviations[0].group if self.deviations else []
        return len(odd) == len(self.norm) > 0 and trouble_of(odd[0]) == trouble_of(self.norm[0])


def trouble_of(member: Member) -> tuple[int, int]:
    """The number of the rank's compiles that failed or never ended, and the number of its recompiles."""
    compiles = member.rank.compiles
    broken = sum(compile.status in (Status.FAILED, Status.UNFINISHED, Status.FALLBACK) for compile in compiles)
    return broken, sum(compile.is_recompile for compile in compiles)


def groups_by(members: Iterable[Member], signature: Callable[[Member], Hashable]) -> list[Group]:
    """The largest group first; in a tie, the one with the least trouble, then the one that got furthest."""
    grouped: dict[Hashable, Group] = defaultdict(list)
    for member in members:
        grouped[signature(member)].append(member)
    return sorted(grouped.values(), key=lambda group: (-len(group), trouble_of(group[0]), -len(group[0].slots)))


def group_by_each_check(members: list[Member]) -> list[Grouping]:
    """One grouping for each check. The first is for the sequence of compiles."""
    has_schedules = any(checks.has_schedule(compile) for member in members for compile in member.slots.values())
    return [
        _by_whole_run(Check.SEQUENCE, members, _sequence),
        _by_compile(Check.GRAPHS, members, lambda _, compile: compile.sketch),
        _by_compile(Check.CACHES, members, lambda _, compile: checks.lookups(compile)),
        _by_compile(Check.SCHEDULES, members, lambda _, compile: checks.schedule(compile) if has_schedules else None),
        _by_compile(Check.PARITY, members, lambda _, compile: checks.faults(compile)),
        _by_compile(Check.TENSORS, members, lambda _, compile: checks.tensors(compile)),
        _by_estimates(members),
        _by_whole_run(Check.ORDER, members, _execution_order),
    ]


def _sequence(member: Member) -> tuple[Hashable, ...]:
    steps = ((slot, compile.status) for slot, compile in member.slots.items())
    return tuple(takewhile(lambda step: step[1] is not Status.RUNNING, steps))


def _execution_order(member: Member) -> tuple[Hashable, ...] | None:
    order, slots = member.rank.execution_order, list(member.slots)
    return None if order is None else tuple(slots[position] for position in order)


def _first_difference(own: tuple[Hashable, ...], usual: tuple[Hashable, ...]) -> tuple[int, Any, Any]:
    pairs = enumerate(zip_longest(own, usual))
    return next((position, one, other) for position, (one, other) in pairs if one != other)


def _by_whole_run(
    check: Check, members: list[Member], steps_of: Callable[[Member], tuple[Hashable, ...] | None]
) -> Grouping:
    steps = {member: logged for member in members if (logged := steps_of(member)) is not None}
    norm, *odd = groups_by(steps, steps.__getitem__) or [[]]
    deviations = [Deviation(group, None, *_first_difference(steps[group[0]], steps[norm[0]])) for group in odd]
    return Grouping(check, norm, deviations, [member.number for member in members if member not in steps])


def _by_compile(
    check: Check, members: list[Member], steps_of: Callable[[Slot, CompileSummary], Steps | None]
) -> Grouping:
    logged: dict[Member, dict[Slot, Steps]] = defaultdict(dict)
    votes: dict[Slot, Counter[Steps]] = {slot: Counter() for member in members for slot in member.slots}
    distinct: dict[Steps, Steps] = {}
    for member in members:
        for slot, compile in member.slots.items():
            if (steps := steps_of(slot, compile)) is not None:
                logged[member][slot] = distinct.setdefault(steps, steps)
                votes[slot][steps] += 1
    usual = {slot: counts.most_common(1)[0][0] for slot, counts in votes.items() if counts}

    # What a rank compiled but did not log is not held against it.
    filled = {
        member: tuple(own.get(slot, steps if slot in member.slots else ()) for slot, steps in usual.items())
        for member, own in logged.items()
    }
    norm, *odd = groups_by(filled, filled.__getitem__) or [[]]
    deviations = []
    for group in odd:
        sides = zip(usual, filled[group[0]], filled[norm[0]], strict=True)
        differing = {slot: (own, other) for slot, own, other in sides if own != other}
        on_both = (slot for slot in differing if slot in group[0].slots and slot in norm[0].slots)
        slot = next(on_both, next(iter(differing)))
        deviations.append(Deviation(group, slot, *_first_difference(*differing[slot])))
    faults = (step for steps in (filled[norm[0]] if norm else ()) for step in steps if isinstance(step, Faults))
    unlogged = [member.number for member in members if member not in filled]
    return Grouping(check, norm, deviations, unlogged, shared_fault=next(faults, None))


def estimates_of(members: list[Member]) -> dict[Slot, list[RankEstimate]]:
    """For each compile, the estimated time of a run on each rank, the shortest first."""
    estimates: dict[Slot, list[RankEstimate]] = defaultdict(list)
    for member in members:
        for slot, compile in member.slots.items():
            if seconds := checks.estimate_of(compile):
                estimates[slot].append(RankEstimate(seconds, member.number))
    return {slot: sorted(times) for slot, times in estimates.items()}


def _by_estimates(members: list[Member]) -> Grouping:
    typical = {slot: median_low(time.seconds for time in times) for slot, times in estimates_of(members).items()}

    def steps(slot: Slot, compile: CompileSummary) -> Steps | None:
        seconds = checks.estimate_of(compile)
        if seconds is None:
            return None
        ratio = seconds / typical[slot]
        return () if 1 / _UNEVEN <= ratio <= _UNEVEN else (Estimate(round(ratio, 1)),)

    return _by_compile(Check.ESTIMATES, members, steps)


def graph_pair(norm: Member, odd: Member, slot: Slot) -> GraphPair | None:
    """Pairs the odd rank's graph with that of the same compile on the norm, or else of the norm's last earlier one."""
    own = odd.slots.get(slot)
    same_or_earlier = (norm.slots.get(Slot(slot.function, nth)) for nth in range(slot.nth, -1, -1))
    usual = next(filter(None, same_or_earlier), None)
    if own and own.graph and usual and usual.graph:
        return GraphPair(norm.number, usual.graph, odd.number, own.graph)
    return None
