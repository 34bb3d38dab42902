"""Cuts a stream of bytes into records and checks their payloads. An intact record costs no loop over its lines."""

import re
from collections.abc import Iterable, Iterator

from tracepage.model import clock
from tracepage.model.recording import Input, Marker, payload_hash
from tracepage.model.words import plural, size

MOST_RECORD_BYTES = 256 << 20

PREFIX = re.compile(clock.PREFIX)
MARKER = Marker(PREFIX, (b'] {"',))
_ANYWHERE = re.compile(clock.PREFIX + rb'(?=\{"\w)')  # inside a JSON string, that quote would be escaped
# Torch writes only the level V, and a search for two fixed bytes is quick. Other levels take the slow path.
_NEXT_RECORD = re.compile(rb'\nV\d{4} \d\d:[^\n\]]{0,1100}\] \{"')
_LOOKAHEAD = 1200
_HASH = re.compile(rb'"has_payload": ?"([0-9a-f]{32})"')
_FRAMED_LINES = re.compile(rb"\n(?!\t|\r?\n\t|\r?\n\r?\n\t)")
_FENCE = re.compile(rb"^(?:```|~~~)[\w-]*\s*$", re.MULTILINE)
_JSON_END = re.compile(rb"^[}\]][ \t]*$", re.MULTILINE)


RawRecord = tuple[int, tuple[bytes, ...], bytes, bytes | None, bool]
"""Line, the parts of the prefix, envelope, payload, and whether the payload's hash is right."""


def _unframed(framed: bytes, expected: bytes) -> bytes | None:
    # Dropping every tab is several times quicker, and the hash tells whether the text had tabs of its own.
    if payload_hash(payload := framed.replace(b"\t", b"")) == expected:
        return payload
    return payload if payload_hash(payload := framed.replace(b"\n\t", b"\n")) == expected else None


def _mended(body: bytes) -> Iterator[tuple[bytes, str | None]]:
    """What the payload may have been before it was mailed or pasted. The last guess is the best unproven one."""
    if b"\r\n" in body + b"\n":
        body = (body + b"\n").replace(b"\r\n", b"\n")[:-1]
    lines = body.split(b"\n")
    indent = min((len(line) - len(line.lstrip(b" ")) for line in lines if line.strip()), default=0)
    if any(line.startswith(b"\t") for line in lines[:3]):
        strips, what = [1], "mended payloads whose line ends or blank lines had changed"
    else:
        strips = [width for width in (8, 4, 3, 2, 1) if width <= indent] + [0]
        what = "mended payloads whose tabs had become spaces or were lost"
    for strip in strips:
        for kept in (lines, lines[1::2], [line for line in lines if line]):
            text = b"\n".join(line[strip:] for line in kept)
            for guess in (text, text.rstrip(b"\n"), text.rstrip(b"\n") + b"\n"):
                yield guess, what
                if not guess.isascii():
                    yield guess.decode("cp1252", "replace").encode(), "decoded payloads from Windows-1252"
    yield b"\n".join(line[strips[0] :] for line in lines), None


class Framer:
    def __init__(self, source: Input) -> None:
        self._source = source
        self._line = 1
        self._unproven: list[int] = []
        self.other_text: list[tuple[int, int]] = []
        """The first line and count of lines of each stretch that is no record."""

    def records(self, blocks: Iterable[bytes]) -> Iterator[RawRecord]:
        for text in self._texts(blocks):
            prefix, end = PREFIX.match(text), text.find(b"\n")
            if prefix and end < 0 and text.endswith(b"}") and b'"has_payload"' not in text[-60:]:
                if text.find(b"] {", prefix.end()) < 0:
                    yield self._line, prefix.groups(), text[prefix.end() :], None, True
                    self._line += 1
                    continue
            elif prefix and end > 0 and text.find(b"] {", prefix.end(), end) < 0:
                framed = text[end + 2 :]
                if (payload := _unframed(framed, text[end - 34 : end - 2])) is not None:
                    yield self._line, prefix.groups(), text[prefix.end() : end], payload, True
                    self._line += 2 + len(framed) - len(payload)
                    continue
            yield from self._irregular(text, self._line)
            self._line += text.count(b"\n") + 1
        if self._unproven:
            payloads = plural(len(self._unproven), "payload")
            self._source.complain(self._unproven[0], f"indentation was lost in {payloads} from here on; kept as found")

    def _texts(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """Each record with all that follows it up to the next, less the last line end."""
        held: list[bytes] = []
        held_bytes = 0
        tail = b""
        for block in blocks:
            block = tail + block
            ends = [found.start() for found in _NEXT_RECORD.finditer(block)]
            whole = [block[start + 1 : end] for start, end in zip([-1, *ends], ends, strict=False)]
            start = ends[-1] + 1 if ends else 0
            if whole:
                if held_bytes <= MOST_RECORD_BYTES:
                    whole[0] = b"".join((*held, whole[0]))
                else:
                    self._line += whole.pop(0).count(b"\n") + 1
                held, held_bytes = [], 0
                yield from whole
            # The end of the block may hold the first bytes of the next record.
            end = max(start, len(block) - _LOOKAHEAD)
            tail = block[end:]
            held.append(block[start:end])
            was_within = held_bytes <= MOST_RECORD_BYTES
            held_bytes += len(held[-1])
            if held_bytes > MOST_RECORD_BYTES:
                if was_within:
                    self._source.complain(self._line, f"skipped a record of more than {size(MOST_RECORD_BYTES)}")
                self._line += sum(piece.count(b"\n") for piece in held)
                held = []
        if held_bytes <= MOST_RECORD_BYTES and (last := b"".join((*held, tail)).removesuffix(b"\n")):
            yield last

    def _irregular(self, text: bytes, line: int) -> Iterator[RawRecord]:
        """Text in which a record may start anywhere: after junk, or where a write was torn."""
        position = 0
        found = self._next_start(text, 0)
        if not found or found.start():
            position = found.start() if found else len(text)
            self._other(text[:position], line)
            line += text.count(b"\n", 0, position)
        while found:
            prefix, end = found, text.find(b"\n", found.end())
            end = len(text) if end < 0 else end
            head = text[prefix.end() : end].rstrip()
            found = self._next_start(text, prefix.end())
            if found and found.start() < end:
                self._source.complain(line, "the record is cut off, and the next starts on the same line")
                continue
            expected = _HASH.findall(head[-400:])
            # A payload may quote a record, so one that is whole is not searched.
            whole = text[end + 1 : self._framed_end(text, end)]
            if expected and payload_hash(whole[1:].replace(b"\n\t", b"\n")) == expected[-1]:
                found = self._next_start(text, end + 1 + len(whole))
            stop = found.start() if found else len(text)
            body = text[end + 1 : stop].removesuffix(b"\n") if found else text[end + 1 :]
            payload, intact, used = self._payload(body, expected[-1], line) if expected else (None, True, 0)
            yield line, prefix.groups(), head, payload, intact
            if head.endswith(b"}"):
                self._other(body[used:], line + 1 + body.count(b"\n", 0, used))
            line += text.count(b"\n", prefix.start(), stop)

    @staticmethod
    def _next_start(text: bytes, position: int) -> re.Match[bytes] | None:
        return _ANYWHERE.search(text, position) if text.find(b'] {"', position) >= 0 else None

    @staticmethod
    def _framed_end(text: bytes, start: int) -> int:
        return found.start() if (found := _FRAMED_LINES.search(text, start)) else len(text)

    def _payload(self, body: bytes, expected: bytes, line: int) -> tuple[bytes, bool, int]:
        """The payload, whether its hash is right, and how much of `body` it took."""
        framed = body.lstrip(b"\r\n").startswith(b"\t")
        ends = [fence.start() if (fence := _FENCE.search(body)) else len(body)]
        if framed:
            end = self._framed_end(body, len(body) - len(body.lstrip(b"\r\n")))
            if payload_hash(payload := body[1:end].replace(b"\n\t", b"\n")) == expected:
                return payload, True, end
            ends.append(end)
        elif body.lstrip()[:1] in (b"{", b"[") and (closers := list(_JSON_END.finditer(body, 0, ends[0]))):
            ends.append(closers[-1].end())
        for end in dict.fromkeys(ends):
            for payload, repair in _mended(body[:end]):
                if repair and payload_hash(payload) == expected:
                    self._source.repaired(repair)
                    return payload, True, end
        if framed or not body.strip():
            self._source.complain(line, "the payload is cut off or changed (its MD5 is wrong); kept as found")
            end = ends[0] if b"\n\t" in body[ends[-1] : ends[0]] else ends[-1]
            return body[:end].removeprefix(b"\t").replace(b"\n\t", b"\n"), False, end
        self._unproven.append(line)
        return payload, False, ends[-1]

    def _other(self, text: bytes, line: int) -> None:
        if _FENCE.search(text):
            self._source.repaired("skipped Markdown fences")
            text = _FENCE.sub(lambda fence: b"\n" * fence[0].count(b"\n"), text)
        if stripped := text.strip():
            first = line + text.count(b"\n", 0, len(text) - len(text.lstrip()))
            self.other_text.append((first, stripped.count(b"\n") + 1))
