"""A dispatcher trace as a call tree in which equal subtrees are stored once."""

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

from msgspec import Struct

from tracepage.model.text import Holds, Operator, Private, Public

NAME = Public("dispatch")

DispatchKey = Annotated[str, Holds.DISPATCH_KEY]


class DispatchStep(NamedTuple):
    """One line of the trace."""

    kind: Public
    op: Operator
    key: DispatchKey

    @property
    def is_entry(self) -> bool:
        return self.kind in ("call", "callBoxed")


class Printed(Struct, frozen=True):
    """What else the program printed between two steps."""

    text: Private[str]
    lines_left_out: int


class DispatchTrace(Struct):
    steps: list[DispatchStep] = []
    counts: list[int] = []
    """How often each step came."""
    nodes: list[bytes] = []
    """Each is packed 32-bit integers: its step, then pairs of a child node and how often it repeats."""
    roots: Sequence[int] = ()
    """Pairs as above. A child `~n` stands for `output[n]`."""
    output: list[Printed] = []
    flat: bool = False

    @property
    def events(self) -> int:
        return sum(self.counts)

    @property
    def calls(self) -> int:
        return sum(count for step, count in zip(self.steps, self.counts, strict=True) if step.is_entry)


def nodes_among(children: Sequence[int]) -> Iterator[tuple[int, int]]:
    """The child nodes, each with how often it repeats. The program's own output is left out."""
    return ((child, count) for child, count in zip(children[::2], children[1::2], strict=True) if child >= 0)
