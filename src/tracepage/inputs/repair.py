"""Undoes what shells, launchers and log collectors do to every line.

Line numbers are kept, unless lines that were broken at a fixed width are joined.
"""

import codecs
import json
import re
from collections.abc import Callable, Iterator

import orjson

from tracepage.inputs.hard_wraps import unwrapping
from tracepage.inputs.log import Marker
from tracepage.model.text import DIGITS_TO_ZEROS

Repair = tuple[str, Callable[[bytes], bytes]]

COLOUR = re.compile(rb"\x1b\[[0-9;?]{0,32}[A-Za-z]")
_MONTH = rb"\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b"
_NO_BREAK = "\N{NO-BREAK SPACE}".encode()
_NOT_OF_TEXT = re.compile("[\x01-\x06\x0e-\x1a\N{REPLACEMENT CHARACTER}]")
_CURLY = {"‘": b"'", "’": b"'", "“": b'"', "”": b'"'}
# A C++ compiler prints curly quotes of its own, but torch never does.
_CURLY_IN_TORCHS_WORDS = re.compile(r"(?:File |\] \{|tensor |function: |backend=|WON|[LG]\[|== )(?:‘|’|“|”)".encode())
SAMPLED_LINES = 400
_LONGEST_PREFIX = 300
_MOST_PREFIXES = 200
_MOST_COLOURS = 8
_DOCKER_LINE = re.compile(rb'^\{"log":("(?:[^"\\\n]|\\.)*"),"stream".*\n?', re.MULTILINE)


def without_colour(text: bytes) -> bytes:
    """A text has few different codes, and replacing each is far quicker than a search for any of them."""
    for _ in range(_MOST_COLOURS):
        if b"\x1b" not in text or not (code := COLOUR.search(text)):
            return text
        text = text.replace(code[0], b"")
    return COLOUR.sub(b"", text)


def encoding_of(head: bytes) -> str:
    """`json.detect_encoding` takes any early NUL for a part of a wide character, but a crash leaves NULs too."""
    encoding = json.detect_encoding(head)
    start = head[:512].decode(encoding, "replace")
    is_marked = not encoding.endswith(("-le", "-be"))
    return encoding if is_marked or 2 * len(re.findall(r"[\s -~]", start)) > len(start) else "utf-8"


def is_binary(head: bytes) -> bool:
    """Whether the file is not text. NULs alone do not show that, since a crash or log rotation leaves runs of them."""
    start = head[:512].decode(encoding_of(head), "replace")
    if head[:512].count(0) <= 3 or start.count("\0") + start.count("\N{REPLACEMENT CHARACTER}") <= 3:
        return False
    around_the_holes = head.replace(b"\0", b"")[:4096].decode(errors="replace")
    is_safetensors = head[8:10] == b'{"'
    return is_safetensors or len(_NOT_OF_TEXT.findall(around_the_holes)) > 3


def _unwrap_docker(data: bytes) -> bytes:
    def unwrap(line: re.Match[bytes]) -> bytes:
        try:
            return str(orjson.loads(line[1])).encode()
        except orjson.JSONDecodeError:
            return line[0]

    return _DOCKER_LINE.sub(unwrap, data)


def wrappings(head: bytes) -> Iterator[Repair]:
    """Repairs that show in the first bytes of a file."""
    if head.startswith(codecs.BOM_UTF8):
        yield "dropped the byte-order mark", lambda data: data.removeprefix(codecs.BOM_UTF8)
    if _DOCKER_LINE.match(head):
        yield "unwrapped Docker's JSON lines", _unwrap_docker
    if b"\n" not in head and head.count(b"\r") > 1:
        yield "read CR as a line end", lambda data: data.replace(b"\r", b"\n")
    # A payload may have no-break spaces of its own, but never in its indentation.
    if _NO_BREAK in head and re.search(rb"(?m)^(?:[^\t\n]*|\t *)" + _NO_BREAK, head):
        yield "read no-break spaces as spaces", lambda data: data.replace(_NO_BREAK, b" ")
    if _CURLY_IN_TORCHS_WORDS.search(head):
        yield "read curly quotes as straight ones", _straightened
    if unwrap := unwrapping(head):
        yield "joined lines that were broken at a fixed width", unwrap


def _straightened(data: bytes) -> bytes:
    for curly, straight in _CURLY.items():
        data = data.replace(curly.encode(), straight)
    return data


def _generalised(prefix: bytes) -> bytes:
    """A pattern for this prefix with any numbers in it, since times, ranks and pids change from line to line."""
    body = prefix.rstrip(b" ")
    # A number at the start may be padded to a width.
    padding = rb" *" if re.match(rb" *\d", body) else b""
    pieces = re.split(rb"(\d+| +|" + _MONTH + b")", body.lstrip(b" ") if padding else body)
    spaces_after = len(prefix) - len(body)
    return padding + b"".join(map(_pattern_for, pieces)) + b"(?: {%d}| *$)" % spaces_after


def _pattern_for(piece: bytes) -> bytes:
    varying = (pattern for pattern in (rb"\d+", b" +", _MONTH) if re.fullmatch(pattern, piece))
    return next(varying, re.escape(piece))


class _Prefixes:
    """Removes the prefixes that stand before records, from every line. It learns new ones as they come."""

    def __init__(self, marker: re.Pattern[bytes]) -> None:
        self._marker = marker
        self._known: dict[bytes, int] = {}

    def __call__(self, data: bytes) -> bytes:
        starts = (match.start() for match in self._marker.finditer(data))
        prefixes = {data[max(start - _LONGEST_PREFIX, 0) : start].rpartition(b"\n")[2] for start in starts}
        # After a tab, it is a payload that quotes a record.
        shapes = {
            prefix.translate(DIGITS_TO_ZEROS): prefix for prefix in sorted(prefixes) if prefix and prefix[-1:] != b"\t"
        }
        for prefix in list(shapes.values())[: _MOST_PREFIXES - len(self._known)]:
            self._known.setdefault(_generalised(prefix), len(prefix))
        longest_first = sorted(self._known, key=self._known.__getitem__, reverse=True)
        return re.sub(b"(?m)^(?:%b)" % b"|".join(longest_first), b"", data) if self._known else data


def line_repairs(sample: bytes, marker: Marker) -> Iterator[Repair]:
    """Repairs that show on the lines in which `marker` finds a record. The sample starts at the first such line."""
    lines = sample.split(b"\n", SAMPLED_LINES)[:SAMPLED_LINES]
    marked = [line for line in lines if marker.search(COLOUR.sub(b"", line))]
    if any(COLOUR.search(line) for line in marked):
        yield "removed colour codes", without_colour
    if marked and marked[0].endswith(b"\r"):
        ending = b"\r\r\n" if marked[0].endswith(b"\r\r") else b"\r\n"
        yield "read CRLF as a line end", lambda data: data.replace(ending, b"\n")
    plain = [COLOUR.sub(b"", line) for line in marked]
    bare = [line.rstrip(b"\r") for line in plain]
    paddings = {len(line) - len(line.rstrip(b" ")) for line in bare}
    if len(plain) > 1 and 0 not in paddings:
        # If every line has the same padding, only that much is removed, and a payload keeps its own spaces.
        padding = re.compile(b" {%d}\n" % min(paddings) if len(paddings) == 1 else rb"(?<! ) +\n")
        yield "removed spaces at the ends of lines", lambda data: padding.sub(b"\n", data)
    prefixes = [line[: match.start()] for line in plain if (match := marker.search(line))]
    # A prefix on only a few lines may be the end of a cut line, or other output.
    if (
        prefixes
        and sum(map(bool, prefixes)) >= 0.5 * len(prefixes)
        and prefixes[-1]
        and not marker.is_anywhere_in_a_line
    ):
        yield "removed the prefix of each line", _Prefixes(marker.start)
