"""What the log shows of a graph break."""

from msgspec import Struct

from tracepage.model.compile import Function
from tracepage.model.reasons import GraphBreak
from tracepage.model.shapes import Symbol
from tracepage.model.stack import Stack
from tracepage.model.text import Private


class Broke(Struct, kw_only=True):
    graph_break: GraphBreak
    """The first record of this break."""
    stacks: list[Stack]
    callers: list[Function]
    """The functions that were being compiled when torch hit the break."""
    resumed: list[Function]
    uncompiled: Function | None
    """The first function that torch left uncompiled because of the break."""
    is_torchs_own: bool
    assigned: Private[list[str]] = []
    """The variables that the line assigns to."""
    is_for_output: bool = False
    """The line reads a value only so that it can be printed or logged."""
    is_cost_a_bound: bool = False
    """A profile without stacks cannot tell the operators of an uncompiled function from others."""
    symbols: list[Symbol] = []
    """The symbols in the message that stand for numbers read from tensors."""
