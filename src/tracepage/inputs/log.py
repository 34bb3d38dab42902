"""One log, unpacked and repaired."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tracepage.model.recording import Format

BLOCK = 1 << 20


def blocks(file: Path, progress: Callable[[int], object] | None = None, size: int | None = None) -> Iterator[bytes]:
    with file.open("rb", buffering=0) as stream:
        # A log that is still being written is read as far as it reached at the start.
        left = os.fstat(stream.fileno()).st_size if size is None else size
        while left > 0 and (block := stream.read(min(BLOCK, left))):
            left -= len(block)
            if progress:
                progress(len(block))
            yield block


def whole_lines(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """The same bytes, in pieces that end with a line. Only a line of over 8 MB is split."""
    rest = b""
    for piece in pieces:
        piece = rest + piece
        end = piece.rfind(b"\n") + 1 or (len(piece) if len(piece) > 8 * BLOCK else 0)
        if end:
            yield piece[:end]
        rest = piece[end:]
    if rest:
        yield rest


@dataclass
class Log:
    path: str
    """What to call it."""
    file: Path
    original: Path
    """The same before repairs."""
    size: int
    stat: os.stat_result
    """Of the file that it came from."""
    formats: tuple[Format, ...]
    named: bool = True
    """It was named itself, and not found in a folder or an archive."""
    rank: int | None = None
    repairs: list[str] = field(default_factory=list)
    damage: str | None = None
    line_map: list[tuple[int, int]] = field(default_factory=list)
    """For one rank's share of a log: pairs of a line here and the same line there."""
