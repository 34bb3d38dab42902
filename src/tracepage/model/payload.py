"""Handles to bytes that stay in the log."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct

from tracepage.model.text import Public, Term


class Lines(Term):
    ALL = "all"
    EVERY_SECOND = "every second"
    FILLED = "those with text"


class Ending(Term):
    AS_IT_IS = "as it is"
    NONE = "no line end"
    ONE = "one line end"


class Tabs(Term):
    KEPT = "kept"
    ALL_GO = "all go"
    FIRST_GO = "the first of each line goes"


class Layout(NamedTuple):
    """How to get a payload from the bytes in the log. The defaults take them as they are."""

    tabs: Tabs = Tabs.KEPT
    """Torch writes a tab before each line. The other fields are for a payload that was mailed or pasted."""
    indent: int = 0
    """Bytes to drop from the start of each line."""
    lines: Lines = Lines.ALL
    ending: Ending = Ending.AS_IT_IS
    crlf: bool = False
    cp1252: bool = False


VERBATIM = Layout()
FRAMED = Layout(Tabs.FIRST_GO)
FRAMED_WITHOUT_OWN_TABS = Layout(Tabs.ALL_GO)
"""The layout of most payloads. Dropping every tab is several times quicker than dropping the first of each line."""


class Payload(Struct, frozen=True, gc=False):
    file: Public
    offset: int
    length: int
    layout: Layout


class Stretch(NamedTuple):
    """The bytes of a file from `start` up to `end`."""

    file: Public
    start: int
    end: int


Read = Callable[[Payload], bytes]
