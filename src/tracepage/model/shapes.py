"""Input tensors, and what symbolic shape reasoning and export logged about them."""

import re
from functools import lru_cache
from typing import NamedTuple

from tracepage.model.stack import Stack
from tracepage.model.words import Term

_VARIABLE = re.compile(r"\b[LG]\['([^']+)'\]")
_MEMBER = re.compile(r"\._(?:modules|parameters|buffers)\['([^']+)'\]")


@lru_cache(maxsize=8192)
def plain_source(source: str) -> str:
    """Spell `L['self']._modules['up']` as the user wrote it: `self.up`."""
    text = _MEMBER.sub(r".\1", _VARIABLE.sub(r"\1", source))
    return text.replace("__import_", "").replace("_dot_", ".") if "__import_" in text else text


class Tensor(NamedTuple):
    source: str
    shape: tuple[int | str, ...] | None
    stride: tuple[int | str, ...] | None
    dtype: str | None
    device: str | None
    requires_grad: bool
    is_parameter: bool
    storage_bytes: int | str | None


class Symbol(NamedTuple):
    name: str
    value: str | None
    range: str | None
    source: str | None
    user_stack: Stack


class Specialization(NamedTuple):
    symbol: str
    sources: tuple[str, ...]
    value: str
    reason: str | None
    user_stack: Stack
    stack: Stack


class ShapeGuard(NamedTuple):
    expression: str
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
    subject: str
    """An expression or an operator."""
    note: str | None = None
    user_stack: Stack = ()
    stack: Stack = ()
    locals: tuple[tuple[str, str], ...] = ()
    sources: tuple[tuple[str, str], ...] = ()
    origin: Expression | None = None
