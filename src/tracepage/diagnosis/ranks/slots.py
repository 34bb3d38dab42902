"""Matches each rank's compiles with those of the other ranks. Compile ids cannot be compared between processes."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from os.path import commonprefix

from msgspec import Struct

from tracepage.model.analysis import Rank
from tracepage.model.compile import CompileSummary

Reasons = tuple[str, ...]
"""Why each compile of one function happened."""


class Slot(Struct, frozen=True):
    function: str
    nth: int
    """The position among the function's usual compiles. An extra compile has the position of the one before it."""
    extra: Reasons = ()
    """Set for a compile that most ranks lack. It has the reasons of the extra compiles in a row, up to this one."""


def slots_of(ranks: list[Rank]) -> list[dict[Slot, CompileSummary]]:
    """Each rank's compiles by their slots, in the order in which they were compiled."""
    families = list(map(_by_function, ranks))
    votes: dict[str, Counter[Reasons]] = defaultdict(Counter)
    for function, compiles in (family for own in families for family in own.items()):
        votes[function][_reasons(compiles)] += 1
    usual = {function: _most_usual(counts) for function, counts in votes.items()}
    slots = []
    for rank, own in zip(ranks, families, strict=True):
        slot_of = {
            compile: slot
            for function, compiles in own.items()
            for compile, slot in zip(compiles, _aligned(function, _reasons(compiles), usual[function]), strict=True)
        }
        slots.append({slot_of[compile]: compile for compile in rank.compiles})
    return slots


def _by_function(rank: Rank) -> dict[str, list[CompileSummary]]:
    families: dict[str, list[CompileSummary]] = defaultdict(list)
    for compile in rank.compiles:
        families[compile.function.id].append(compile)
    return families


def _reasons(compiles: list[CompileSummary]) -> Reasons:
    return tuple(compile.reason for compile in compiles)


def _most_usual(counts: Counter[Reasons]) -> Reasons:
    return min(counts, key=lambda reasons: (-counts[reasons], len(reasons)))


def _aligned(function: str, own: Reasons, usual: Reasons) -> Iterator[Slot]:
    """Ranks with as many compiles are matched by position. Otherwise the reasons show which compiles are extra."""
    if len(own) == len(usual):
        yield from (Slot(function, nth) for nth in range(len(own)))
        return
    for start, end, first, beyond in _stretches(own, usual):
        paired = min(end - start, beyond - first)
        yield from (Slot(function, first + offset) for offset in range(paired))
        extras = own[start + paired : end]
        yield from (Slot(function, first + paired - 1, extras[: count + 1]) for count in range(len(extras)))


def _stretches(own: Reasons, usual: Reasons) -> Iterator[tuple[int, int, int, int]]:
    """The matching ranges of the two sequences. Their common start and end, usually most of them, need no diff."""
    head = len(commonprefix([own, usual]))
    tail = len(commonprefix([own[head:][::-1], usual[head:][::-1]]))
    yield 0, head, 0, head
    middles = SequenceMatcher(None, own[head : len(own) - tail], usual[head : len(usual) - tail])
    for _, start, end, first, beyond in middles.get_opcodes():
        yield head + start, head + end, head + first, head + beyond
    yield len(own) - tail, len(own), len(usual) - tail, len(usual)
