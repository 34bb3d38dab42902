"""What a payload may have been before it was mailed or pasted. Its hash tells which guess is right."""

from collections.abc import Iterator
from itertools import product

from tracepage.model.payload import Ending, Layout, Lines

_TAB_WIDTHS = (8, 4, 3, 2, 1)


def _indents(logged: bytes) -> tuple[list[int], str]:
    """What may stand for the tab before each line, the likeliest first, and the name of that repair."""
    lines = logged.split(b"\n")
    if any(line.startswith(b"\t") for line in lines[:3]):
        return [1], "mended payloads whose line ends or blank lines had changed"
    shared = min((len(line) - len(line.lstrip(b" ")) for line in lines if line.strip()), default=0)
    widths = [width for width in _TAB_WIDTHS if width <= shared]
    return [*widths, 0], "mended payloads whose tabs had become spaces or were lost"


def _has_crlf(logged: bytes) -> bool:
    return b"\r\n" in logged or logged.endswith(b"\r")


def guesses(logged: bytes) -> Iterator[tuple[Layout, str]]:
    """The layouts that the payload may have, each with the name of its repair."""
    indents, repair = _indents(logged)
    crlf, is_ascii = _has_crlf(logged), logged.isascii()
    for indent, lines, ending in product(indents, Lines, Ending):
        layout = Layout(indent=indent, lines=lines, ending=ending, crlf=crlf)
        yield layout, repair
        if not is_ascii:
            yield layout._replace(cp1252=True), "decoded payloads from Windows-1252"


def last_resort(logged: bytes) -> Layout:
    """For a payload that no guess mends."""
    indents, _ = _indents(logged)
    return Layout(indent=indents[0], crlf=_has_crlf(logged))
