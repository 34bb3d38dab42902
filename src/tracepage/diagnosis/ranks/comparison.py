"""The ranks of a job side by side."""

from statistics import median_low

from tracepage.diagnosis.ranks import findings as divergence
from tracepage.diagnosis.ranks.evidence import Diverged
from tracepage.diagnosis.ranks.grouping import (
    Group,
    Grouping,
    Member,
    estimates_of,
    graph_pair,
    group_by_each_check,
    groups_by,
    numbers_of,
)
from tracepage.diagnosis.ranks.slots import slots_of
from tracepage.model.analysis import Rank
from tracepage.model.compile import Status
from tracepage.model.divergence import CheckResult, Comparison, EstimateRange, GridCell, GridRow
from tracepage.model.finding import Finding
from tracepage.model.recording import Gap

_STRAGGLING = 1.5
_MOST_COLUMNS = 10


def compare_ranks(ranks: list[Rank]) -> tuple[Comparison, list[Finding[Diverged]]]:
    # Console text leaves out most compiles, so it cannot show that ranks differ.
    logged = {rank.number: rank for rank in ranks if rank.number is not None and Gap.CONSOLE_ONLY not in rank.gaps}
    members = list(map(Member, logged, logged.values(), slots_of(list(logged.values()))))
    groupings = group_by_each_check(members)
    groups = _alike_in_every_check(members, groupings)
    examples = {slot: compile for member in reversed(members) for slot, compile in member.slots.items()}
    comparison = Comparison(
        groups=list(map(numbers_of, groups)),
        checks=list(map(_result, groupings)),
        grid=_grid(members, [group[0] for group in groups[:_MOST_COLUMNS]], groupings),
        estimates=[EstimateRange(examples[slot], times[0], times[-1]) for slot, times in estimates_of(members).items()],
        stragglers=_stragglers(members),
        ended_early=_ended_early(members, groupings[0]),
    )
    return comparison, list(divergence.find(groupings))


def _alike_in_every_check(members: list[Member], groupings: list[Grouping]) -> list[Group]:
    odd_groups = [
        {member: number for number, deviation in enumerate(grouping.deviations) for member in deviation.group}
        for grouping in groupings
    ]
    return groups_by(members, lambda member: tuple(odd.get(member) for odd in odd_groups))


def _result(grouping: Grouping) -> CheckResult:
    return CheckResult(
        check=grouping.check,
        norm=numbers_of(grouping.norm),
        odd_groups=[numbers_of(deviation.group) for deviation in grouping.deviations],
        unlogged=grouping.unlogged,
        shared_fault=grouping.shared_fault,
    )


def _grid(members: list[Member], shown: list[Member], groupings: list[Grouping]) -> list[GridRow]:
    deviations = (deviation for grouping in groupings for deviation in grouping.deviations)
    deviating = {(member, deviation.slot) for deviation in deviations for member in deviation.group}
    rows = []
    for slot in dict.fromkeys(slot for member in members for slot in member.slots):
        statuses = {member: member.slots[slot].status for member in shown if slot in member.slots}
        cells = [
            GridCell(
                rank=member.number,
                compile=member.slots.get(slot),
                differs=statuses.get(member) != statuses.get(shown[0]) or (member, slot) in deviating,
                graphs=None if member is shown[0] else graph_pair(shown[0], member, slot),
            )
            for member in shown
        ]
        if example := next((cell.compile for cell in cells if cell.compile), None):
            rows.append(GridRow(example, cells))
    return rows


def _stragglers(members: list[Member]) -> list[int]:
    times = {member.number: member.rank.timing.total for member in members if member.rank.timing.total}
    typical = median_low(times.values()) if times else 0
    return [number for number, seconds in times.items() if seconds > max(_STRAGGLING * typical, typical + 1)]


def _ended_early(members: list[Member], sequence: Grouping) -> list[int]:
    """The ranks whose logs stop inside a compile, or before a function that the other ranks went on to compile."""
    early = {
        member.number
        for member in members
        if any(compile.status is Status.UNFINISHED for compile in member.rank.compiles)
    }
    for deviation in sequence.deviations:
        if deviation.own is None and not sequence.norm[0].rank.compiles[deviation.position].is_recompile:
            early.update(numbers_of(deviation.group))
    return sorted(early)
