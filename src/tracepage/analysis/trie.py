"""The stack trie: all the ways from the program's entry to a compiled function."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from tracepage.model.compile import Compile
from tracepage.model.stack import Origin, Stack


def segments(stack: Stack) -> list[Stack]:
    """The user's and libraries' frames one by one, and each run of framework frames together."""
    found: list[Stack] = []
    for is_framework, frames in groupby(stack, lambda frame: frame.origin is Origin.FRAMEWORK):
        run = tuple(frames)
        found += [run] if is_framework else [(frame,) for frame in run]
    return found


@dataclass(slots=True)
class _Node:
    children: dict[Stack, "_Node"] = field(default_factory=dict)
    compiles: list[Compile] = field(default_factory=list)


class Row(NamedTuple):
    depth: int
    """It grows only where the trie branches."""
    starts_branch: bool
    frames: Stack
    compiles: list[Compile]


def trie_rows(compiles: list[Compile]) -> Iterator[Row]:
    root = _Node()
    leaves: dict[Stack, _Node] = {}
    for compile in compiles:
        if compile.stack and compile.stack not in leaves:
            node = root
            for segment in (*segments(compile.stack[:-1]), compile.stack[-1:]):
                node = node.children.get(segment) or node.children.setdefault(segment, _Node())
            leaves[compile.stack] = node
        if compile.stack:
            leaves[compile.stack].compiles.append(compile)
    waiting: list[tuple[int, bool, Stack, _Node]] = [(0, False, (), root)]
    while waiting:
        depth, starts_branch, frames, node = waiting.pop()
        if frames:
            yield Row(depth, starts_branch, frames, node.compiles)
        branches = len(node.children) > 1
        waiting += [(depth + branches, branches, *child) for child in reversed(node.children.items())]
