"""A dispatcher trace as a call tree in which equal subtrees are stored once."""

from array import array
from dataclasses import dataclass, field
from typing import NamedTuple

ENTERING = ("call", "callBoxed")


class Step(NamedTuple):
    """One line of the trace."""

    kind: str
    op: str
    key: str


@dataclass(slots=True)
class DispatchTrace:
    steps: list[Step] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    """How often each step came."""
    nodes: list[bytes] = field(default_factory=list)
    """Each is packed 32-bit integers: its step, then pairs of a child node and how often it repeats."""
    roots: "array[int]" = field(default_factory=lambda: array("i"))
    """Pairs as above. A child `~n` stands for `output[n]`."""
    output: list[str] = field(default_factory=list)
    """What else the program printed."""
    flat: bool = False

    @property
    def events(self) -> int:
        return sum(self.counts)

    @property
    def calls(self) -> int:
        return sum(count for step, count in zip(self.steps, self.counts, strict=True) if step.kind in ENTERING)
