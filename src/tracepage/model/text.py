"""Whose words a text is, which is all that redaction needs to know about the model.

A plain `str` came from a log, and redaction may change it. A `Term` or a `Public` never changes.
"""

import hashlib
from enum import Enum, auto
from typing import Annotated, TypeVar

DIGITS_TO_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
"""Gives the shape of a text, whatever its numbers."""


class Term(str, Enum):
    """A word of our own vocabulary."""

    __str__ = str.__str__


class Public(str):
    """Text that tracepage made and that quotes no log, such as a compile's key or a hash."""

    __slots__ = ()


def short_hash(text: str) -> Public:
    return Public(hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16])


def joined(*parts: object) -> str:
    """One text for several values, to be hashed."""
    return "\0".join(map(str, parts))


class Holds(Enum):
    """What the texts in a field are. `--redact-code` hides all the texts of a field that does not say."""

    ARTIFACT = auto()
    BREAK = auto()
    BYPASS = auto()
    COMPONENT = auto()
    CONSTANT = auto()
    DISPATCH_KEY = auto()
    ERROR = auto()
    EVENT = auto()
    EXPRESSION = auto()
    IDENTITY = auto()
    METRICS = auto()
    OPERATOR = auto()
    PATH = auto()
    PRIVATE = auto()
    PROPERTY = auto()
    REGISTRY = auto()
    SHAPES = auto()
    VARIABLE = auto()
    VERSION = auto()


Value = TypeVar("Value")

Private = Annotated[Value, Holds.PRIVATE]
"""Source, code or free text, which `--redact-code` leaves out whole."""

Constant = Annotated[str, Holds.CONSTANT]
EventName = Annotated[str, Holds.EVENT]
Formula = Annotated[str, Holds.EXPRESSION]
LogPath = Annotated[str, Holds.PATH]
Operator = Annotated[str, Holds.OPERATOR]
Property = Annotated[str, Holds.PROPERTY]
Shapes = Annotated[str, Holds.SHAPES]
Variable = Annotated[str, Holds.VARIABLE]
Version = Annotated[str, Holds.VERSION]
