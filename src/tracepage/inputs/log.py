"""One log, unpacked and repaired, and its bytes."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

from ahocorasick_rs import BytesAhoCorasick
from msgspec import Struct

from tracepage.model.command import Command
from tracepage.model.payload import Stretch
from tracepage.model.text import Public

BLOCK = 1 << 20
_LONGEST_LINE = 8 * BLOCK
_KEPT_WHOLE = 1 << 16
_LONGEST_MARKER = 2000


@cache
def _automaton(words: tuple[bytes, ...]) -> BytesAhoCorasick:
    return BytesAhoCorasick(words)


def offsets_of(words: tuple[bytes, ...], text: bytes) -> list[int]:
    """Where any of the words occurs in the text. It takes one pass, however many words there are."""
    return [start for _, start, _ in _automaton(words).find_matches_as_indexes(text)]


class Marker(Struct, frozen=True):
    """How the records of a format are told from other text."""

    start: re.Pattern[bytes]
    """Finds where a record starts in a line."""
    hints: tuple[bytes, ...]
    """Every record holds one of these, which are far quicker to search for."""
    has_own_file: bool = False
    """The format is written to a file of its own. Such a log has a rank, and is not searched for other formats."""
    is_a_last_resort: bool = False
    """The format's words also occur in the payloads of a format with its own file, where they are not records."""
    is_anywhere_in_a_line: bool = False
    """The text before the marker may be a part of the record, so the format removes line prefixes itself.

    `start` is then tried only where a hint is found, and so it must begin with a hint.
    """
    is_intact: Callable[[bytes], bool] | None = None
    """Tells from the start of a log that it needs no repair, for a format in which that can be told."""
    mark: re.Pattern[bytes] | None = None
    """A weaker sign of the format. It counts only at the start of a named file that holds no record of any format."""

    def search(self, text: bytes) -> re.Match[bytes] | None:
        offsets = offsets_of(self.hints, text)
        if not self.is_anywhere_in_a_line:
            return self.start.search(text) if offsets else None
        matches = (self.start.match(text, offset, offset + _LONGEST_MARKER) for offset in offsets)
        return next(filter(None, matches), None)


Markers = Mapping[Public, Marker]
"""By the name of the format."""


class Log(Struct, kw_only=True, eq=False):
    path: str
    """The name under which the log is shown."""
    content: Stretch
    """A log that is still being written is read as far as it reached at the start."""
    original: Path
    """The file before repairs."""
    source: Path
    """The file that it came from, which may be an archive."""
    stat: os.stat_result
    """The status of `source`."""
    formats: tuple[Public, ...]
    named: bool = True
    """It was named itself, and not found in a folder or an archive."""
    given: str = ""
    """The path on the command line under which it was found."""
    is_from_a_report: bool = False
    run: str | None = None
    """The report or the folder of `tracepage run` that it is in, all of whose logs are of one run."""
    command: Command | None = None
    rank: int | None = None
    repairs: list[Public] = []
    damage: Public | None = None

    @property
    def was_asked_for(self) -> bool:
        return self.named or self.run is not None

    @property
    def size(self) -> int:
        return self.content.end


def whole(file: Path) -> Stretch:
    return Stretch(Public(file), 0, file.stat().st_size)


def blocks(stretch: Stretch, size: int = BLOCK) -> Iterator[bytes]:
    with open(stretch.file, "rb", buffering=0) as stream:
        stream.seek(stretch.start)
        left = stretch.end - stretch.start
        while left > 0 and (block := stream.read(min(size, left))):
            left -= len(block)
            yield block


def head_of(stretch: Stretch, size: int) -> bytes:
    with open(stretch.file, "rb") as stream:
        stream.seek(stretch.start)
        return stream.read(min(size, stretch.end - stretch.start))


def lines_at(content: Stretch, offsets: Iterable[int]) -> dict[int, int]:
    """The line number of each offset. Counting takes time, so it is done only for a log with problems."""
    lines: dict[int, int] = {}
    line, position = 1, content.start
    for offset in sorted(offsets):
        line += sum(block.count(b"\n") for block in blocks(Stretch(content.file, position, offset)))
        lines[offset], position = line, offset
    return lines


def whole_lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, in pieces that end with a line. Only a line of over 8 MB is split, and not near its end."""
    rest = b""
    for piece in pieces:
        piece = rest + piece
        end = piece.rfind(b"\n") + 1
        if not end and len(piece) > _LONGEST_LINE:
            end = len(piece) - _KEPT_WHOLE
        if end:
            yield piece[:end]
        rest = piece[end:]
    if rest:
        yield rest
