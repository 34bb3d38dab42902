"""Input tensors, and what symbolic shape reasoning and export logged about them."""

import re
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from tracepage.model.stack import Stack
from tracepage.model.text import Constant, Formula, Private, Property, Term, Variable

_VARIABLE = re.compile(r"\b[LG]\['([^']+)'\]")
_MEMBER = re.compile(r"\._(?:modules|parameters|buffers)\['([^']+)'\]")


@lru_cache(maxsize=8192)
def plain_source(source: str) -> str:
    """Spell `L['self']._modules['up']` as the user wrote it: `self.up`."""
    text = _MEMBER.sub(r".\1", _VARIABLE.sub(r"\1", source))
    return text.replace("__import_", "").replace("_dot_", ".") if "__import_" in text else text


class Tensor(NamedTuple):
    source: Variable
    shape: tuple[int | Formula, ...] | None
    stride: tuple[int | Formula, ...] | None
    dtype: Property | None
    device: Property | None
    requires_grad: bool
    is_parameter: bool
    storage_bytes: int | Formula | None


class Symbol(Struct, frozen=True):
    name: Formula
    value: Constant | None
    range: Private[str | None]
    source: Variable | None
    user_stack: Stack


class Specialization(Struct, frozen=True):
    symbol: Formula
    sources: tuple[Variable, ...]
    value: Constant
    reason: Private[str | None]
    user_stack: Stack
    stack: Stack


class ShapeGuard(Struct, frozen=True):
    expression: Formula
    user_stack: Stack
    stack: Stack


class Expression(NamedTuple):
    text: str
    method: str | None
    user_stack: Stack
    arguments: tuple["Expression", ...] = ()


class Obstacle(Term):
    DATA_DEPENDENT = "data-dependent"
    GUARD_ADDED = "guard added"
    MISSING_FAKE = "missing fake kernel"
    MISMATCHED_FAKE = "mismatched fake kernel"
    TRACE_STOPPED = "trace stopped"


class ExportIssue(NamedTuple):
    obstacle: Obstacle
    subject: Formula
    """An expression or an operator."""
    note: Private[str | None] = None
    user_stack: Stack = ()
    stack: Stack = ()
    locals: Private[tuple[tuple[str, str], ...]] = ()
    sources: Private[tuple[tuple[str, str], ...]] = ()
    origin: Private[Expression | None] = None
