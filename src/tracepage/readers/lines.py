"""Lines for the formats that are read a line at a time."""

from collections.abc import Iterable, Iterator

LONGEST_LINE = 64 << 20


def line_batches(blocks: Iterable[bytes]) -> Iterator[list[str]]:
    """A line beyond the limit is cut short."""
    held: list[bytes] = []
    held_bytes = 0
    for block in blocks:
        whole, newline, rest = block.rpartition(b"\n")
        if newline:
            yield b"".join((*held, whole)).decode(errors="replace").split("\n")
            held, held_bytes = [], 0
        if held_bytes < LONGEST_LINE:
            held.append(rest)
            held_bytes += len(rest)
    if held_bytes:
        yield [b"".join(held).decode(errors="replace")]
