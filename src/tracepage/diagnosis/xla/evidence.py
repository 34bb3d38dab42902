"""What the logs show for each kind of finding about PyTorch/XLA."""

from msgspec import Struct

from tracepage.model.compile import Artifact
from tracepage.model.stack import Stack
from tracepage.model.text import Operator, Public, Shapes, Term


class Differs(Term):
    INPUT_SHAPE = "input shape"
    INPUT_DTYPE = "input dtype"
    OPERATION = "operation"
    SHAPE = "shape"
    CONSTANT = "constant"
    WIRING = "wiring"
    NOT_DUMPED = "not dumped"


class FirstChange(Struct, frozen=True):
    differs: Differs
    input: int | None = None
    operation: str | None = None
    before: Shapes | None = None
    after: Shapes | None = None
    """None is the end of the graph."""


class NewGraphs(Struct, kw_only=True):
    is_a_backward: bool
    shapes: list[Shapes]
    """Every shape that the changing input has had."""
    graphs: int
    runs: int
    first_two: dict[Public, Artifact | None]
    change: FirstChange | None
    stack: Stack


class HostRead(Struct, kw_only=True):
    was_refused: bool
    graphs: list[Public]
    stack: Stack


class RanOnCpu(Struct, kw_only=True):
    unlowered: list[Operator]
    """The operators that XLA could not lower, anywhere in the run."""
    is_sure: bool
    """False if the cut may be a plain read of a value instead."""
    stack: Stack
