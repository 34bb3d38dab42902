"""Frames from the text of a Python traceback."""

import re
from functools import lru_cache

from tracepage.model.stack import Frame, Stack

_FRAME = re.compile(
    r'^ *File "([^\n]{1,2000}?)", line (\d{1,9}), in (.+)(?:\n {4,}(?![\^~ ]*$|File ")(\S.*))?', re.MULTILINE
)


@lru_cache(maxsize=4096)
def _frame(file: str, line: str, function: str, source: str) -> Frame:
    return Frame(file, int(line), function.strip(), source.strip() or None)


def frames_in(text: str) -> Stack:
    return tuple(_frame(*parts) for parts in _FRAME.findall(text))


def frames_after(heading: str, text: str) -> Stack:
    """The frames of the paragraph under the last such heading."""
    _, has_heading, rest = text.rpartition(heading)
    paragraph = rest.lstrip("\n").partition("\n\n")[0].partition("\nTraceback (")[0]
    return frames_in(paragraph) if has_heading else ()
