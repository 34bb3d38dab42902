"""One finding for each check on which ranks differ."""

from collections.abc import Iterator

from tracepage.compiles.common import named, total
from tracepage.diagnosis.cause import diagnosis_of
from tracepage.diagnosis.ranks import causes
from tracepage.diagnosis.ranks.evidence import Diverged, SequenceDifference, StepDifference
from tracepage.diagnosis.ranks.grouping import Deviation, Group, Grouping, Member, graph_pair, numbers_of
from tracepage.diagnosis.ranks.slots import Slot
from tracepage.model.compile import Collectives, CompileSummary, Status
from tracepage.model.divergence import Check
from tracepage.model.finding import AnyFinding, Finding, Kind, Severity
from tracepage.model.text import joined

_MOST_GROUPS = 5
_NEARBY = 20
_EXPLAINING = (Kind.FAILURE, Kind.UNFINISHED, Kind.RECOMPILE_LIMIT, Kind.RECOMPILE, Kind.GRAPH_BREAK)


def is_only_a_lag(finding: Finding[Diverged]) -> bool:
    """Whether one side of a running job is merely behind the other. A recompile is a real difference, and no lag."""
    sides = [side for one in finding.evidence.sequences for side in (one.own, one.usual)]
    has_not_ended = any(side is None or side.status is Status.RUNNING for side in sides)
    return has_not_ended and not any(side and side.is_recompile and side.status is not Status.RUNNING for side in sides)


def find(groupings: list[Grouping]) -> Iterator[Finding[Diverged]]:
    sequence, *others = groupings
    findings = [_in_steps(grouping) for grouping in others if _own_deviations(grouping)]
    if sequence.deviations:
        consequences = [grouping.check for grouping in others if grouping.deviations and not _own_deviations(grouping)]
        findings.insert(0, _in_sequence(sequence, [check for check in consequences if check is not Check.GRAPHS]))
    # The traced graphs are the coarsest evidence, so they are reported only for ranks that no other check has named.
    named = {rank for finding in findings if finding.evidence.check is not Check.GRAPHS for rank in finding.ranks}
    yield from (one for one in findings if one.evidence.check is not Check.GRAPHS or not named.issuperset(one.ranks))


def _own_deviations(grouping: Grouping) -> list[Deviation]:
    """The deviations that do not merely follow from a compile that one side lacks."""
    return [
        deviation
        for deviation in grouping.deviations
        if deviation.slot is None or all(deviation.slot in side[0].slots for side in (deviation.group, grouping.norm))
    ]


def _is_a_librarys(compile: CompileSummary) -> bool:
    return compile.function.place != compile.user_place


def _finding(grouping: Grouping, odd: Group, slots: list[Slot]) -> Finding[Diverged]:
    """`slots` are the compiles at which the first odd rank diverges."""
    first, norm = odd[0], grouping.norm[0]
    compiles = [first.slots.get(slot) or norm.slots[slot] for slot in slots]
    shown = min(compiles, key=_is_a_librarys, default=None)
    place = shown.user_place if shown else None
    return Finding(
        kind=Kind.RANK_DIVERGENCE,
        severity=Severity.WARNING,
        diagnosis=diagnosis_of(causes.BY_CHECK[grouping.check]),
        evidence=Diverged(
            check=grouping.check,
            norm=numbers_of(grouping.norm),
            odd_rank=first.number,
            is_a_tie=grouping.is_a_tie,
            place_rank=first.number if shown in first.rank.compiles else norm.number,
            graphs=next(filter(None, (graph_pair(norm, first, slot) for slot in slots)), None),
        ),
        plain_identity=joined(Kind.RANK_DIVERGENCE, grouping.check, *named(place)),
        function=shown.function if shown else None,
        place=place,
        count=len(odd),
        compiles=[compile.key for compile in compiles],
        ranks=sorted(numbers_of(odd)),
    )


def _reason(member: Member, compiles: list[CompileSummary]) -> AnyFinding | None:
    """The rank's own finding on one of these compiles, if possible on one of the user's functions."""
    explaining = [finding for finding in member.rank.details.open().findings if finding.kind in _EXPLAINING]
    explaining.sort(key=lambda finding: _EXPLAINING.index(finding.kind))
    in_order = sorted(compiles, key=_is_a_librarys)
    return next((finding for compile in in_order for finding in explaining if compile.key in finding.compiles), None)


def _in_sequence(grouping: Grouping, consequences: list[Check]) -> Finding[Diverged]:
    norm = grouping.norm[0]
    told = [_sequence_difference(deviation, norm) for deviation in grouping.deviations[:_MOST_GROUPS]]
    first, slots = told[0]
    odd = [member for deviation in grouping.deviations for member in deviation.group]
    finding = _finding(grouping, odd, slots)
    finding.seconds = total(compile.seconds for slot, compile in odd[0].slots.items() if slot not in norm.slots)
    evidence = finding.evidence
    evidence.sequences, evidence.consequences = [difference for difference, _ in told], consequences
    evidence.more_groups = len(grouping.deviations) - len(told)
    if first.reason:
        finding.place, evidence.place_rank = first.reason.place, first.reason.ranks[0]
    has_stopped = first.reason.kind is Kind.UNFINISHED if first.reason else first.own is None
    if has_stopped:
        finding.diagnosis = diagnosis_of(causes.RANK_STOPPED)
    return finding


def _sequence_difference(deviation: Deviation, norm: Member) -> tuple[SequenceDifference, list[Slot]]:
    odd = deviation.group[0]
    own, usual = (list(member.slots)[deviation.position :][:_NEARBY] for member in (odd, norm))
    difference = SequenceDifference(
        ranks=numbers_of(deviation.group),
        position=deviation.position,
        own=odd.slots[own[0]] if own else None,
        usual=norm.slots[usual[0]] if usual else None,
    )
    if not own:
        if norm.slots[usual[0]].is_recompile:
            difference.reason = _reason(norm, [norm.slots[slot] for slot in usual])
            difference.reason_is_the_norms = True
        return difference, usual[:1]

    slots = [own[0], *(slot for slot in own[1:] if slot not in norm.slots)]
    # If the others compiled something that this rank never did, the reason is theirs.
    if usual and usual[0] not in odd.slots and own[0] in norm.slots:
        difference.reason, difference.reason_is_the_norms = _reason(norm, [norm.slots[usual[0]]]), True
    elif _reason(odd, [odd.slots[own[0]]]):
        difference.reason = _reason(odd, [odd.slots[slot] for slot in slots])
    return difference, slots


def _in_steps(grouping: Grouping) -> Finding[Diverged]:
    own = _own_deviations(grouping)
    in_order = own + [deviation for deviation in grouping.deviations if deviation not in own]
    first = own[0]
    # The steps of the execution order are themselves slots.
    slot = first.slot or first.own or first.usual
    finding = _finding(grouping, [member for deviation in in_order for member in deviation.group], [slot])
    finding.evidence.steps = [_step_difference(deviation, grouping.norm[0]) for deviation in own[:_MOST_GROUPS]]
    if isinstance(first.own, Collectives):
        finding.diagnosis, finding.severity = diagnosis_of(causes.BY_CHECK[Check.SCHEDULES]), Severity.ERROR
    return finding


def _step_difference(deviation: Deviation, norm: Member) -> StepDifference:
    odd, slot = deviation.group[0], deviation.slot
    return StepDifference(
        ranks=numbers_of(deviation.group),
        compile=odd.slots[slot] if slot else None,
        position=deviation.position,
        own=deviation.own if slot else odd.slots.get(deviation.own),
        usual=deviation.usual if slot else norm.slots.get(deviation.usual),
    )
