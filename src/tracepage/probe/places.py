"""Places in the program, as the journal has them: a file, a line, a function and the text of the line."""

from __future__ import annotations

import dis
import inspect
import linecache
import os
import sys
from collections.abc import Iterator
from functools import cache
from types import CodeType, FrameType

import torch

Place = tuple[str, int, str, "str | None"]

PROBE = os.path.dirname(__file__) + os.sep
TORCH = os.path.dirname(torch.__file__) + os.sep
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep


@cache
def is_installed(file: str) -> bool:
    return "site-packages" in file or "dist-packages" in file


@cache
def is_plumbing(file: str) -> bool:
    """Whether the file belongs to torch, to Python or to the probe."""
    is_pythons = file.startswith(_STANDARD_LIBRARY) and not is_installed(file)
    return is_pythons or file.startswith((TORCH, PROBE, "<frozen", "<eval_with_key", "<string>"))


def is_the_users(file: str) -> bool:
    return not (is_plumbing(file) or is_installed(file))


def place(file: str, line: int, function: str) -> Place:
    return file, line, function, linecache.getline(file, line).strip() or None


def place_of_code(code: CodeType) -> Place:
    return place(code.co_filename, code.co_firstlineno, code.co_name)


def place_of_function(function: object) -> Place | None:
    """Where the function is defined, beneath any decorators."""
    function = getattr(function, "func", function)  # a partial
    code = getattr(inspect.unwrap(function), "__code__", None) if callable(function) else None
    return place_of_code(code) if isinstance(code, CodeType) else None


def names_read_by(code: CodeType, instructions: tuple[str, ...]) -> Iterator[tuple[str, int]]:
    """Each name that one of those instructions reads, with its line."""
    starts, line = dict(dis.findlinestarts(code)), code.co_firstlineno
    for instruction in dis.get_instructions(code):
        line = starts.get(instruction.offset) or line
        if instruction.opname in instructions:
            yield instruction.argval, line


def frames() -> Iterator[FrameType]:
    """The frames that are running, innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def stack() -> list[Place]:
    """The places that are running, outermost first, without those of torch, Python and the probe."""
    own = [frame for frame in frames() if not is_plumbing(frame.f_code.co_filename)]
    return [place(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name) for frame in reversed(own)]
