"""Picks the passages that may hold a message of torch's, so that the program's own output is never split into lines."""

import re
from collections.abc import Iterable, Iterator

from tracepage.formats.torch_console.lines import LONGEST_LINE
from tracepage.formats.torch_console.openings import EXCEPTION_HINTS, SIGNS, TORCHS_EXCEPTION
from tracepage.inputs.log import offsets_of, whole_lines
from tracepage.inputs.repair import without_colour

GAP = "\N{INFORMATION SEPARATOR TWO}"
"""A line of its own that stands for the text between two passages."""

_LONGEST_PREFIX = 600
_REACH = 4000
_REACH_OF_AN_ERROR = 200_000
"""How many bytes a message may go on for after its last sign. An error may quote all that a C++ compiler said."""

_LINE_END = re.compile(rb"[\r\n]")
_BLANK_LINES = re.compile(rb"\n\n\n\n+")
_EXCEPTION = re.compile(TORCHS_EXCEPTION.pattern.encode())
_LOGGER = re.compile(rb"(?<=[/\\ ])\w+\.py:\d+\]|torch\.[\w.]+: \[|\[__\w+\]")
_ASKED_OF_INDUCTOR = re.compile(rb"torch[/\\]_inductor[/\\][\w/\\]{1,100}\.py:\d+\] (?:\[[!\d/_]+\] )?\[__")
"""Inductor's path is a sign of its warnings. It also stands before each line of output such as `output_code`."""
_HINTS = (*SIGNS, *EXCEPTION_HINTS)


def _line_start(text: bytes, position: int) -> int:
    earliest = max(position - _LONGEST_PREFIX, 0)
    return max(text.rfind(b"\n", earliest, position) + 1, text.rfind(b"\r", earliest, position) + 1, earliest)


def _line_end(text: bytes, position: int) -> int:
    """The end of the line, or of as much of a very long line as is read."""
    match = _LINE_END.search(text, position, position + LONGEST_LINE)
    return match.end() if match else min(position + LONGEST_LINE, len(text))


def _signs_in(text: bytes) -> Iterator[tuple[int, int, int]]:
    """For each line with a sign of torch's: its start, its end, and how many bytes further its message may reach."""
    start = end = 0
    for offset in offsets_of(_HINTS, text):
        if _ASKED_OF_INDUCTOR.match(text, offset):
            continue
        is_an_error = bool(_EXCEPTION.match(text, offset))
        if offset >= end and (is_an_error or text.startswith(SIGNS, offset)):
            start, end = _line_start(text, offset), _line_end(text, offset)
        elif not is_an_error:
            continue
        yield start, end, _REACH_OF_AN_ERROR if is_an_error else _REACH


class _Sieve:
    def __init__(self) -> None:
        self._reach = 0
        """Where the open passage ends, from the start of the present piece."""
        self._loggers: set[bytes] = set()
        """The loggers of the open passage. Each further line of a logged message names its logger again."""

    def _follow_the_loggers(self, text: bytes, searched: int) -> None:
        while searched < min(self._reach, len(text)):
            end = _line_end(text, self._reach)
            last = max((text.rfind(logger, searched, end) for logger in self._loggers), default=-1)
            searched = end
            if last >= 0:
                self._reach = max(self._reach, _line_end(text, last) + _REACH)

    def passages_in(self, text: bytes) -> Iterator[bytes]:
        opened = last_sign = 0
        for start, end, reach in _signs_in(text):
            if start > self._reach:
                self._follow_the_loggers(text, last_sign)
            if start > self._reach:
                yield from self._up_to_its_end(text, opened, before=start)
                opened = start
            self._reach, last_sign = max(self._reach, end + reach), end
            if logger := _LOGGER.search(text, start, min(end, start + _LONGEST_PREFIX)):
                self._loggers.add(logger[0])
        self._follow_the_loggers(text, last_sign)
        yield from self._up_to_its_end(text, opened, before=len(text))
        self._reach = max(self._reach - len(text), 0)

    def _up_to_its_end(self, text: bytes, opened: int, *, before: int) -> Iterator[bytes]:
        if self._reach:
            yield text[opened : min(_line_end(text, self._reach), before)]
        if 0 < self._reach <= before:
            self._loggers.clear()
            yield f"\n{GAP}\n".encode()


def _plain(text: bytes) -> bytes:
    """A crash, or a log that was rotated under its writer, leaves NULs."""
    return without_colour(text.replace(b"\0", b"") if b"\0" in text else text)


def passages(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The passages, in pieces of whole lines. No piece is longer than the text that was read at once."""
    sieve = _Sieve()
    for text in whole_lines(blocks):
        if kept := b"".join(sieve.passages_in(_plain(text))):
            yield _BLANK_LINES.sub(b"\n\n\n", kept)
