"""Which findings of two runs have the same identity."""

from collections import defaultdict
from collections.abc import Iterator

from tracepage.compiles.common import identity_of
from tracepage.diagnosis.fingerprints import without_its_number
from tracepage.model.finding import AnyFinding, Kind

_MOST_TO_WEIGH = 50


def counterparts(before: list[AnyFinding], after: list[AnyFinding]) -> dict[AnyFinding, AnyFinding]:
    """For each finding of `before` that is still there, the same finding in `after`."""
    alike: dict[str, tuple[list[AnyFinding], list[AnyFinding]]] = defaultdict(lambda: ([], []))
    for side, findings in enumerate((before, after)):
        for finding in findings:
            alike[without_its_number(finding.identity)][side].append(finding)
    return {old: new for olds, news in alike.values() for old, new in _paired(olds, news)}


def _paired(olds: list[AnyFinding], news: list[AnyFinding]) -> Iterator[tuple[AnyFinding, AnyFinding]]:
    """Pairs findings whose identities differ only in their serial numbers.

    If one of several such findings has come or gone, the numbers shift, so their lines decide.
    """
    if max(len(olds), len(news)) > _MOST_TO_WEIGH:
        by_identity = {new.identity: new for new in news}
        yield from ((old, by_identity[old.identity]) for old in olds if old.identity in by_identity)
        return
    pairs = [(old, new) for old in olds for new in news if not _are_of_different_classes(old, new)]
    taken: set[AnyFinding] = set()
    for old, new in sorted(pairs, key=lambda pair: _unlikeness(*pair, by_number=len(olds) == len(news))):
        if old not in taken and new not in taken:
            taken |= {old, new}
            yield old, new


def _are_of_different_classes(old: AnyFinding, new: AnyFinding) -> bool:
    """This is not asked of a graph break, whose function is just whichever one was being compiled."""
    if not (old.function and new.function) or old.kind is Kind.GRAPH_BREAK or old.function.wraps:
        return False
    return len({old.function.class_name, new.function.class_name} - {None}) > 1


def _unlikeness(old: AnyFinding, new: AnyFinding, *, by_number: bool) -> tuple[bool, bool, float]:
    has_other_text = identity_of(old.place) != identity_of(new.place)
    moved_up = ((old.place and old.place.line) or 0) - ((new.place and new.place.line) or 0)
    # Removing an earlier line moves a line up, and never down.
    distance = moved_up if moved_up >= 0 else 0.5 - moved_up
    return has_other_text, by_number and old.identity != new.identity, distance
