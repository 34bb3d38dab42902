"""A dispatcher trace as operator calls, each with its path through the dispatch keys."""

import re
from array import array
from collections import Counter, defaultdict
from typing import NamedTuple

from tracepage.model.dispatch import ENTERING, DispatchTrace

_MARKS = (
    ("copy", re.compile(r"::(?:_to_copy|clone|copy_|_copy_from\w*|_to_cpu)(?:\.|$)")),
    ("scalar read", re.compile(r"::_local_scalar_dense")),
)


class Call(NamedTuple):
    route: int
    """Its position in `CallTree.routes`."""
    children: list[int]
    """As in `DispatchTrace.roots`."""


class Route(NamedTuple):
    op: str
    keys: tuple[str, ...]
    mark: str


class OpCount(NamedTuple):
    op: str
    mark: str
    calls: int
    events: int
    paths: list[tuple[tuple[str, ...], int]]


class CallTree:
    def __init__(self, trace: DispatchTrace) -> None:
        self._trace = trace
        routes: dict[tuple[str, tuple[str, ...]], int] = {}
        paths: list[tuple[str, ...]] = []
        self.calls: list[Call] = []
        for packed in trace.nodes:
            number, *children = array("i", packed)
            _, op, key = trace.steps[number]
            path: tuple[str, ...] = (key,)
            for at in range(0, len(children), 2):
                child = children[at]
                # A redispatch, or a boxed call of the same operator, is this call going on at a lower key.
                if child >= 0 and children[at + 1] == 1:
                    inner = trace.steps[array("i", trace.nodes[child][:4])[0]]
                    if inner.op == op and inner.kind != "call":
                        children[at : at + 2] = self.calls[child].children
                        path += paths[child]
                        break
            paths.append(path)
            self.calls.append(Call(routes.setdefault((op, path), len(routes)), children))
        self.routes = [Route(op, keys, mark_of(op)) for op, keys in routes]

    def by_op(self) -> list[OpCount]:
        repeats = [0] * len(self.calls)
        paths: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)

        def spread(children: "list[int] | array[int]", factor: int) -> None:
            for child, count in zip(children[::2], children[1::2], strict=True):
                if child >= 0:
                    repeats[child] += count * factor

        spread(self._trace.roots, 1)
        # A node comes after all its children.
        for number in reversed(range(len(self.calls))):
            if repeats[number]:
                route, children = self.calls[number]
                spread(children, repeats[number])
                paths[self.routes[route].op][self.routes[route].keys] += repeats[number]
        calls: Counter[str] = Counter()
        events: Counter[str] = Counter()
        for step, count in zip(self._trace.steps, self._trace.counts, strict=True):
            events[step.op] += count
            calls[step.op] += count * (step.kind in ENTERING)
        return [
            OpCount(op, mark_of(op), count, events[op], paths[op].most_common(4)) for op, count in calls.most_common()
        ]

    def by_key(self) -> list[tuple[str, int]]:
        events: Counter[str] = Counter()
        for step, count in zip(self._trace.steps, self._trace.counts, strict=True):
            events[step.key] += count
        return events.most_common()


def mark_of(op: str) -> str:
    return next((mark for mark, pattern in _MARKS if pattern.search(op)), "")
