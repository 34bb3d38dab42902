"""The clue for all that torch tells in words: graph breaks, errors and cache bypasses."""

import re
from collections.abc import Callable

from msgspec import Struct


class Message(Struct, frozen=True, kw_only=True):
    text: str
    source: str = ""
    """The line at fault."""
    site: str = ""
    """Its file and function."""
    inside: str | None = None
    """The operator that takes a function, such as `checkpoint`, in whose function the line is."""
    is_in_a_loop: bool = False
    library: str | None = None
    foreign: str | None = None
    """The package that the line is in, if that is not tensor code."""
    may_break: bool = True
    is_export: bool = False
    compiles_autograd: bool = False


Test = Callable[[Message], object]


def says(pattern: str) -> Test:
    return lambda message: re.search(pattern, message.text)


def line_has(pattern: str) -> Test:
    return lambda message: re.search(pattern, message.source)


def both(first: Test, second: Test) -> Test:
    """The blanks are those of the second."""
    return lambda message: first(message) and second(message)


def either(first: Test, second: Test) -> Test:
    return lambda message: first(message) or second(message)


def unless(test: Test) -> Test:
    return lambda message: not test(message)
