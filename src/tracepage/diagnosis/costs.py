"""No second of compiling is charged twice, so the roots' costs add up to no more than all compiling."""

from collections.abc import Iterator

from tracepage.compiles.timing import timing_of
from tracepage.diagnosis.facts import Facts
from tracepage.model.finding import AnyFinding, Kind, folded

# A compile that could have been avoided is charged to its reason first. Its other findings share what is left.
_FIRST_TO_LAST = (Kind.FAILURE, Kind.UNFINISHED, Kind.RECOMPILE, Kind.SPECIALIZATION, Kind.GRAPH_BREAK)


def share_out_costs(findings: list[AnyFinding], facts: Facts) -> None:
    left = {str(compile.key): compile.seconds or 0 for compile in facts.recording.compiles}
    left_in_all = timing_of(facts.recording).total or 0
    tree = folded(findings)
    for root in sorted(tree, key=_turn):
        own = {key: left[key] for finding in (root, *tree[root]) for key in _compiles_of(finding, facts)}
        if not (root.seconds and own):
            continue
        available = sum(own.values())
        granted = max(min(root.seconds, available, left_in_all), 0)
        for key, seconds in own.items():
            left[key] -= granted * seconds / (available or 1)
        left_in_all -= granted
        root.seconds = round(granted, 6)
        for consequence in tree[root]:
            consequence.seconds = consequence.seconds and min(consequence.seconds, root.seconds)


def _turn(root: AnyFinding) -> int:
    return _FIRST_TO_LAST.index(root.kind) if root.kind in _FIRST_TO_LAST else len(_FIRST_TO_LAST)


def _compiles_of(finding: AnyFinding, facts: Facts) -> Iterator[str]:
    """A recompile limit's finding lists the attempts that torch refused, but its cost is the recompiles before them."""
    yield from finding.compiles
    if finding.kind is Kind.RECOMPILE_LIMIT and finding.function:
        family = (one for one in facts.recording.compiles if one.function.id == finding.function.id)
        yield from (compile.key for compile in family if compile.is_recompile)
