"""Takes the prefixes off each line: torch's own, and whatever a launcher, a logger or a test runner put before it."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from tracepage.formats.torch_console.dialects import as_python_prints
from tracepage.formats.torch_console.openings import AFTER_A_PREFIX
from tracepage.model.compile import CompileId
from tracepage.model.mapping import in_lazy_batches

_ID = r"(?:\[(?P<id>!?\d{1,9}(?:/\d{1,9}){0,2})(?:_\d+)?\] ?)?"
_TORCHS_PREFIXES = (
    re.compile(
        r"(?P<level>[VIWEC])\d{4} \d\d:\d\d:\d\d[.\d]* +(?P<pid>\d{1,20}) (?P<logger>\S{1,500}:\d+)\] ?"
        rf"{_ID}(?:\[__(?P<tag>\w+)\] ?)?"
    ),
    re.compile(
        rf"\[\d{{4}}-\d\d-\d\d [\d:,]+\] {_ID}(?P<logger>torch[\w.]*?(?:\.__(?P<tag>\w+))?): \[(?P<level>\w)\w+\] ?"
        r"(?P<pid>)"
    ),
    # What is left when people trim the time away.
    re.compile(rf"(?:^\W?|\.py:\d+\] ){_ID}\[__(?P<tag>\w+)\] ?(?P<level>)(?P<pid>)(?P<logger>)"),
)
_RANK = re.compile(r"\[rank(\d{1,6})\]:")
_LINE = re.compile(r"([^\r\n]*)(?:\r*\n|\r|(?<=[^\r\n])\Z)")
_LONGEST_PREFIX = 1000
LONGEST_LINE = 20_000
_MOST_PREFIXES = 20
_LINES_AT_ONCE = 5000


class Head(NamedTuple):
    """What torch's prefix says, which is the same on every line of one message."""

    level: str = ""
    pid: int | None = None
    logger: str = ""
    id: CompileId | None = None
    tag: str = ""


NO_HEAD = Head()


class Line(NamedTuple):
    head: Head
    rank: int | None
    text: str
    """Without its indentation, which may have been lost anyway."""
    raw: str


@lru_cache(maxsize=256)
def _compile_id(text: str | None) -> CompileId | None:
    if not text:
        return None
    numbers = [int(number) for number in text.lstrip("!").split("/")]
    return CompileId(*numbers) if text.startswith("!") else CompileId(None, *numbers[:2])


def _known_text_at(line: str) -> int:
    known = AFTER_A_PREFIX.search(line, 0, _LONGEST_PREFIX)
    return known.start() if known else 0


def _shapes_of(prefixes: Iterable[str]) -> list[str]:
    """The distinct prefixes, with each number in them replaced by 0."""
    shapes = (re.sub(r"\d+", "0", prefix.rstrip()) for prefix in prefixes if prefix.strip("- "))
    return list(dict.fromkeys(shapes))[:_MOST_PREFIXES]


def _any_of(shapes: list[str]) -> re.Pattern[str] | None:
    longest_first = sorted(shapes, key=len, reverse=True)
    patterns = [
        re.escape(shape).replace("0", r"\d+") + (r"(?!\w)" if shape[-1].isalpha() else "") for shape in longest_first
    ]
    return re.compile("|".join(patterns)) if patterns else None


def _torchs_prefix(line: str) -> re.Match[str] | None:
    matches = (prefix.search(line, 0, _LONGEST_PREFIX) for prefix in _TORCHS_PREFIXES)
    return next(filter(None, matches), None) if "]" in line else None


def _split(pieces: Iterable[bytes]) -> Iterator[str]:
    """A progress bar ends its line with a carriage return, or not at all."""
    for piece in pieces:
        text = piece.decode(errors="replace").replace("\N{NO-BREAK SPACE}", " ")
        yield from (line[1][:LONGEST_LINE] for line in _LINE.finditer(text))


def lines_in(pieces: Iterable[bytes]) -> Iterator[Line]:
    """Splits text into lines, and takes off their prefixes.

    Another program's prefix is learnt from the lines whose text is recognised, looking some way ahead.
    """
    shapes: list[str] = []
    for lines in in_lazy_batches(as_python_prints(_split(pieces)), _LINES_AT_ONCE):
        prefixes = list(map(_torchs_prefix, lines))
        starts = [0 if prefix else _known_text_at(line) for line, prefix in zip(lines, prefixes, strict=True)]
        shapes = _shapes_of([*(line[:start] for line, start in zip(lines, starts, strict=True) if start), *shapes])
        foreign = _any_of(shapes)
        for line, prefix, start in zip(lines, prefixes, starts, strict=True):
            tagged = _RANK.search(line, 0, prefix.start() if prefix else 200)
            rank = int(tagged[1]) if tagged else None
            if prefix:
                pid = int(prefix["pid"]) if prefix["pid"] else None
                head = Head(prefix["level"], pid, prefix["logger"], _compile_id(prefix["id"]), prefix["tag"] or "")
                yield Line(head, rank, line[prefix.end() :].strip(), line)
            elif not line.lstrip().startswith(("```", "~~~")):
                ends = [match.end() for match in (tagged, foreign and foreign.match(line)) if match]
                yield Line(NO_HEAD, rank, line[max([start, *ends]) :].strip(), line)
