"""Cuts a log into chunks that can be scanned apart. The cuts depend on the log alone, never on the workers."""

import re
from collections.abc import Iterator

from tracepage.inputs.log import head_of
from tracepage.model.payload import Stretch

CHUNK_BYTES = 1_000_000
MOST_RECORD_BYTES = 256 << 20

_WINDOW = 1 << 16
_LONGEST_BOUNDARY = 2000


def cut(content: Stretch, boundary: re.Pattern[bytes] | None) -> Iterator[Stretch]:
    start = content.start
    while start < content.end:
        end = _next_boundary(content, start + CHUNK_BYTES, boundary) if boundary else content.end
        yield Stretch(content.file, start, end)
        start = end


def _next_boundary(content: Stretch, position: int, boundary: re.Pattern[bytes]) -> int:
    for start in range(position, content.end, _WINDOW):
        window = head_of(content._replace(start=start), _WINDOW + _LONGEST_BOUNDARY)
        if match := boundary.search(window):
            return start + match.start() + 1
    return content.end


def bytes_of(chunk: Stretch) -> bytes:
    """All the bytes of the chunk, unless it ends with a record that is too large."""
    return head_of(chunk, CHUNK_BYTES + MOST_RECORD_BYTES)


def lines_of(chunk: Stretch) -> list[str]:
    return bytes_of(chunk).decode(errors="replace").split("\n")
