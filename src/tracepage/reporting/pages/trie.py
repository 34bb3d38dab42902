"""The stack trie: all the ways from the program's entry to a compiled function."""

from collections.abc import Iterator

from msgspec import Struct

from tracepage.model.compile import Compile
from tracepage.model.stack import Origin, Stack, segments
from tracepage.reporting.pages.common import Chip, chip_of
from tracepage.urls import COMPILES, function_page

_MOST_CHIPS = 40


class _Node(Struct):
    children: dict[Stack, "_Node"] = {}
    compiles: list[Compile] = []

    def child(self, frames: Stack) -> "_Node":
        return self.children.get(frames) or self.children.setdefault(frames, _Node())


class TrieRow(Struct, frozen=True):
    depth: int
    """The row's indentation, which grows only where the trie branches."""
    starts_branch: bool
    frames: Stack
    is_folded: bool
    chips: list[Chip]
    more_chips: int
    page_of_all: str


def trie_rows(compiles: list[Compile]) -> Iterator[TrieRow]:
    root = _Node()
    leaves: dict[Stack, _Node] = {}
    for compile in compiles:
        if compile.stack and compile.stack not in leaves:
            node = root
            for segment in segments(compile.stack[:-1]):
                node = node.child(segment)
            leaves[compile.stack] = node.child(compile.stack[-1:])
        if compile.stack:
            leaves[compile.stack].compiles.append(compile)

    # A stack can be deeper than Python lets a function recurse.
    waiting: list[tuple[int, bool, Stack, _Node]] = [(0, False, (), root)]
    while waiting:
        depth, starts_branch, frames, node = waiting.pop()
        if frames:
            yield _row(depth, starts_branch, frames, node.compiles)
        branches = len(node.children) > 1
        child_depth = depth + 1 if branches else depth
        waiting += [(child_depth, branches, *child) for child in reversed(node.children.items())]


def _row(depth: int, starts_branch: bool, frames: Stack, compiles: list[Compile]) -> TrieRow:
    more = max(len(compiles) - _MOST_CHIPS, 0)
    place = compiles[0].function.place if more else None
    return TrieRow(
        depth=depth,
        starts_branch=starts_branch,
        frames=frames,
        is_folded=not compiles and frames[0].origin is Origin.FRAMEWORK,
        chips=list(map(chip_of, compiles[:_MOST_CHIPS])),
        more_chips=more,
        page_of_all=function_page(place) if place else COMPILES,
    )
