"""Errors as notebooks and applications show them, put back into the form that Python prints."""

import re
from collections.abc import Iterable, Iterator

from tracepage.formats.torch_console.openings import OVERWRITTEN

_HEADING = re.compile(r"[A-Z]\w* {2,}(?=Traceback \(most)")
_FRAME = re.compile(
    r"(?:File (?P<file>[^\"]{1,500}?):\d+, in |(?P<path>\S{1,500}\.py|<ipython-input\S{1,50}>) in "
    r"|Cell In ?\[(?P<cell>\d+)\], line \d+(?:, in )?)(?:[\w<>]+\.)*(?P<function>[\w<>]*)"
)
_LISTED = re.compile(r"\s*(?P<arrow>-*> *)?(?P<number>\d{1,9})(?: (?P<source>.*)|$)|\s*\(\.\.\.\)")
_WITHOUT_ITS_TYPE = (
    (re.compile(r"(?:!!! .{0,60} !!! )?(?=backend='\w+' raised:)"), "BackendCompilerFailed: "),
    (re.compile(rf"(?:!!! .{{0,60}} !!! )?(?=Error: {OVERWRITTEN})"), "RuntimeError: "),
)


def as_python_prints(lines: Iterable[str]) -> Iterator[str]:
    frame = None
    for line in lines:
        # IPython lists some lines around each frame's own, which has an arrow.
        if frame and (listed := _LISTED.match(line)):
            if listed["arrow"]:
                file = frame["file"] or frame["path"] or f"<ipython-input-{frame['cell']}>"
                yield f'  File "{file}", line {listed["number"]}, in {frame["function"] or "<module>"}'
                yield f"    {listed['source'] or ''}"
            continue
        frame = _FRAME.match(line.lstrip())
        if not frame:
            yield _with_its_type(line[heading.end() :] if (heading := _HEADING.match(line)) else line)


def _with_its_type(line: str) -> str:
    for words, type in _WITHOUT_ITS_TYPE:
        if match := words.match(line):
            return type + line[match.end() :]
    return line
