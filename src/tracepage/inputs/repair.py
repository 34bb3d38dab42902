"""Undoes what shells, launchers and log collectors do to every line. Line numbers stay as they were."""

import codecs
import re
from collections.abc import Callable, Iterator

import orjson

Repair = tuple[str, Callable[[bytes], bytes]]

COLOUR = re.compile(rb"\x1b\[[0-9;?]{0,32}[A-Za-z]")
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_DOCKER_LINE = re.compile(rb'^\{"log":("(?:[^"\\\n]|\\.)*"),"stream".*\n?', re.MULTILINE)


def wide_encoding(head: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if head.startswith(mark):
            return encoding
    for encoding, zeros, others in (("utf-16-le", 1, 0), ("utf-16-be", 0, 1)):
        if len(head) >= 64 and not any(head[zeros:64:2]) and all(head[others:64:2]):
            return encoding
    return None


def is_binary(head: bytes) -> bool:
    # A payload may hold a NUL, and a crash may leave a hole of them, but a text file starts with text.
    return head[:512].count(0) > 3 and not wide_encoding(head)


def transcoded(pieces: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    return (decoder.decode(piece).encode() for piece in pieces)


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


def _prefix_pattern(prefix: bytes) -> re.Pattern[bytes]:
    """Match this prefix with any numbers in it, since times, ranks and pids change from line to line."""
    body = prefix.rstrip(b" ")
    padded = rb" *" if re.match(rb" *\d", body) else b""
    pieces = re.split(rb"(\d+| +)", body.lstrip(b" ") if padded else body)
    general = (rb"\d+" if piece.isdigit() else rb" +" if piece.isspace() else re.escape(piece) for piece in pieces)
    spaces = b"(?: {%d}| *$)" % (len(prefix) - len(body))
    return re.compile(b"^" + padded + b"".join(general) + spaces, re.MULTILINE)


def line_repairs(sample: bytes, marker: re.Pattern[bytes]) -> Iterator[Repair]:
    """Repairs that show on the lines in which `marker` finds a record. The sample starts at the first such line."""
    lines = sample.split(b"\n", 400)[:400]
    marked = [line for line in lines if marker.search(COLOUR.sub(b"", line))]
    if any(COLOUR.search(line) for line in marked):
        yield "removed colour codes", lambda data: COLOUR.sub(b"", data)
    if marked and marked[0].endswith(b"\r"):
        ending = b"\r\r\n" if marked[0].endswith(b"\r\r") else b"\r\n"
        yield "read CRLF as a line end", lambda data: data.replace(ending, b"\n")
    plain = [COLOUR.sub(b"", line) for line in marked]
    prefixes = [line[: found.start()] for line in plain if (found := marker.search(line))]
    # The first line may have been cut, or may follow other output, so a later one is the better guide.
    prefix = prefixes[len(prefixes) // 2] if prefixes else b""
    if 0 < len(prefix) < 300:
        pattern = _prefix_pattern(prefix)
        if sum(bool(pattern.match(line)) for line in plain) >= 0.8 * len(plain):
            yield "removed the prefix of each line", lambda data: pattern.sub(b"", data)
