"""Timed steps, and how they nest."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from tracepage.model.text import EventName, Private, Term


class Phase(Term):
    DYNAMO = "Dynamo"
    AOT_AUTOGRAD = "AOTAutograd"
    BACKEND = "Backend"
    """One that does not go through AOTAutograd."""
    INDUCTOR = "Inductor"
    CODEGEN = "Code generation"
    KERNELS = "Kernel compilation"
    AUTOTUNING = "Autotuning"
    BACKWARD = "Backward"
    CUDA_GRAPHS = "CUDA graphs"


class Span(Struct, eq=False):
    """A timed step, in microseconds since the epoch. An instant has no end."""

    name: EventName
    start: int
    end: int | None
    phase: Phase | None = None
    args: Private[dict[str, Any] | None] = None
    cut_off: bool = False
    backward: bool = False

    @property
    def last(self) -> int:
        return self.start if self.end is None else self.end

    def holds(self, other: "Span") -> bool:
        return self.start <= other.start and other.last <= self.last


def nested(spans: Iterable[Span]) -> Iterator[tuple[Span, list[Span]]]:
    """Each span in the order of time, with those that were running when it started, outermost first.

    Threads share a clock, so a span may outlast one that was running: `holds` tells. The list is valid until the next
    span is taken.
    """
    running: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -(span.end or 0))):
        while running and running[-1].last <= span.start and running[-1].last < span.last:
            running.pop()
        yield span, running
        if span.end is not None:
            running.append(span)
