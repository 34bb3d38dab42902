"""Where a function reads a value from outside, which a compiled graph may have frozen."""

from __future__ import annotations

from types import CodeType, FrameType, ModuleType

from ..places import Place, is_the_users, names_read_by, place, place_of_code


def _may_change(value: object) -> bool:
    """A library's module is taken to be constant. One of the user's may hold settings."""
    if not isinstance(value, ModuleType):
        return True
    file = vars(value).get("__file__")
    return isinstance(file, str) and is_the_users(file)


def lines_that_read_state(frame: FrameType) -> set[int]:
    """A name that is neither a global nor a variable of an enclosing function is one of Python's own, such as `len`."""
    values = {**frame.f_globals, **frame.f_locals}
    reads = names_read_by(frame.f_code, ("LOAD_GLOBAL", "LOAD_DEREF"))
    return {line for name, line in reads if name in values and _may_change(values[name])}


def place_of_the_read(code: CodeType, lines: set[int]) -> Place:
    """The line of the read. If there are several, the function's first line."""
    return place(code.co_filename, min(lines), code.co_name) if len(lines) == 1 else place_of_code(code)
