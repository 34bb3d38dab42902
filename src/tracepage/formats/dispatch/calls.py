"""A dispatcher trace as operator calls, each with its path through the dispatch keys."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from tracepage.formats.dispatch.model import DispatchKey, DispatchTrace, nodes_among
from tracepage.model.text import Operator, Public

_MARKS = {
    Public("copy"): re.compile(r"::(?:_to_copy|clone|copy_|_copy_from\w*|_to_cpu)(?:\.|$)"),
    Public("scalar read"): re.compile(r"::_local_scalar_dense"),
}
_MOST_PATHS = 4


class Call(NamedTuple):
    route: int
    """Its position among the routes."""
    children: list[int]
    """Pairs of a child and how often it repeats, as in `DispatchTrace.roots`."""


class Route(NamedTuple):
    op: Operator
    keys: tuple[DispatchKey, ...]
    mark: Public


class OpCount(Struct, frozen=True):
    op: Operator
    mark: Public
    calls: int
    events: int
    paths: list[tuple[tuple[DispatchKey, ...], int]]


def _mark_of(op: str) -> Public:
    return next((mark for mark, pattern in _MARKS.items() if pattern.search(op)), Public())


def calls_of(trace: DispatchTrace) -> tuple[list[Call], list[Route]]:
    """A call for each node."""
    routes: dict[tuple[str, tuple[str, ...]], int] = {}
    paths: list[tuple[str, ...]] = []
    calls: list[Call] = []
    for packed in trace.nodes:
        step, *children = array("i", packed)
        _, op, key = trace.steps[step]
        path: tuple[str, ...] = (key,)
        at = _continuation(trace, op, children)
        if at is not None:
            path += paths[children[at]]
            children[at : at + 2] = calls[children[at]].children
        paths.append(path)
        calls.append(Call(routes.setdefault((op, path), len(routes)), children))
    return calls, [Route(op, keys, _mark_of(op)) for op, keys in routes]


def _continuation(trace: DispatchTrace, op: str, children: list[int]) -> int | None:
    """A redispatch, or a boxed call of the same operator, is this call going on at a lower key."""
    for at in range(0, len(children), 2):
        child, repeats = children[at], children[at + 1]
        if child >= 0 and repeats == 1:
            inner = trace.steps[array("i", trace.nodes[child][:4])[0]]
            if inner.op == op and inner.kind != "call":
                return at
    return None


def count_by_op(trace: DispatchTrace, calls: list[Call], routes: list[Route]) -> list[OpCount]:
    repeats = [0] * len(calls)
    paths: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)

    def spread(children: Sequence[int], factor: int) -> None:
        for child, count in nodes_among(children):
            repeats[child] += count * factor

    spread(trace.roots, 1)
    # A node comes after all its children.
    for number in reversed(range(len(calls))):
        if repeats[number]:
            route = routes[calls[number].route]
            spread(calls[number].children, repeats[number])
            paths[route.op][route.keys] += repeats[number]

    entries: Counter[str] = Counter()
    events: Counter[str] = Counter()
    for step, count in zip(trace.steps, trace.counts, strict=True):
        events[step.op] += count
        entries[step.op] += count if step.is_entry else 0
    return [
        OpCount(op=op, mark=_mark_of(op), calls=count, events=events[op], paths=paths[op].most_common(_MOST_PATHS))
        for op, count in entries.most_common()
    ]


def count_by_key(trace: DispatchTrace) -> list[tuple[str, int]]:
    events: Counter[str] = Counter()
    for step, count in zip(trace.steps, trace.counts, strict=True):
        events[step.key] += count
    return events.most_common()
