"""Cuts a chunk into records and checks their payloads. An intact record costs no loop over its lines."""

import re
from collections.abc import Iterator

from msgspec import Struct

from tracepage.formats import chunks
from tracepage.formats.interface import Notes, OtherText
from tracepage.formats.torch_trace.boundary import BEFORE_A_RECORD, PREFIX, next_start
from tracepage.formats.torch_trace.intact import payload_hash
from tracepage.formats.torch_trace.payload_repair import guesses, last_resort
from tracepage.inputs.payloads import restored
from tracepage.model.payload import FRAMED, FRAMED_WITHOUT_OWN_TABS, Layout, Payload, Stretch
from tracepage.spelling import size

_HASH = re.compile(rb'"has_payload": ?"([0-9a-f]{32})"')
_HASH_AT_THE_END = slice(-34, -2)
_ANOTHER_PREFIX = re.compile(rb"\] \{")
_END_OF_FRAMING = re.compile(rb"\n(?!\t|\r?\n\t|\r?\n\r?\n\t)")
_FENCE = re.compile(rb"^(?:```|~~~)[\w-]*\s*$", re.MULTILINE)
_REMAINS_OF_A_RECORD = re.compile(
    rb'^V\d{0,4}(?: [\d:. ]*| \d\d:\d\d:[^\]\n]*\]? ?\{?)?$|"has_payload"|"frame_id"|\0\0', re.M
)
_JSON_END = re.compile(rb"^[}\]][ \t]*$", re.MULTILINE)


class Body(Struct, frozen=True, gc=False):
    data: bytes
    handle: Payload
    is_intact: bool
    """Whether its hash is right."""


class RawRecord(Struct, frozen=True, gc=False):
    start: int
    pid: bytes
    envelope_start: int
    envelope: bytes
    body: Body | None

    @property
    def end(self) -> int:
        if self.body:
            return self.body.handle.offset + self.body.handle.length
        return self.envelope_start + len(self.envelope)


class Framer:
    """Finds the records of one chunk. All offsets count from the start of the file."""

    def __init__(self, chunk: Stretch, notes: Notes) -> None:
        self._chunk = chunk
        self._notes = notes
        self.data = chunks.bytes_of(chunk)

    def records(self) -> Iterator[RawRecord]:
        data, base = self.data, self._chunk.start
        start, prefix = 0, None
        for following in BEFORE_A_RECORD.finditer(data):
            end = following.start()
            if record := self._regular(start, end, prefix):
                yield record
            else:
                yield from self._irregular(data[start:end], base + start)
            start, prefix = end + 1, following
        if base + len(data) < self._chunk.end:
            self._notes.complain(base + start, f"skipped a record of more than {size(chunks.MOST_RECORD_BYTES)}")
            return
        end = len(data) - 1 if data.endswith(b"\n") else len(data)
        last = self._regular(start, end, prefix)
        yield from [last] if last else self._irregular(data[start:end], base + start)

    def _regular(self, start: int, end: int, prefix: re.Match[bytes] | None) -> RawRecord | None:
        """The record between these offsets, if they hold just one record, as torch wrote it."""
        data, base = self.data, self._chunk.start
        if not (prefix and prefix.lastindex):
            prefix = PREFIX.match(data, start, end)
        if not prefix:
            return None
        line_end = data.find(b"\n", start, end)
        envelope_start = prefix.end()
        envelope = data[envelope_start : end if line_end < 0 else line_end]
        if _ANOTHER_PREFIX.search(envelope):
            return None
        body = None
        if line_end >= 0:
            body = self._framed(data[line_end + 2 : end], base + line_end + 2, envelope[_HASH_AT_THE_END])
            if not body:
                return None
        elif not envelope.endswith(b"}") or envelope.find(b'"has_payload"', -60) >= 0:
            return None
        return RawRecord(base + start, prefix["pid"], base + envelope_start, envelope, body)

    def _framed(self, logged: bytes, offset: int, expected: bytes) -> Body | None:
        """`logged` starts after the first tab."""
        for layout in (FRAMED_WITHOUT_OWN_TABS, FRAMED):
            data = restored(logged, layout)
            if payload_hash(data) == expected:
                return Body(data, Payload(self._chunk.file, offset, len(logged), layout), True)
        return None

    def _irregular(self, text: bytes, offset: int) -> Iterator[RawRecord]:
        """The records in damaged or mixed text, where a record may start anywhere."""
        prefix = next_start(text, 0)
        self._other(text[: prefix.start()] if prefix else text, offset)
        while prefix:
            line_end = text.find(b"\n", prefix.end())
            if line_end < 0:
                line_end = len(text)
            following = next_start(text, prefix.end())
            if following and following.start() < line_end:
                self._notes.complain(
                    offset + prefix.start(), "the record is cut off, and the next starts on the same line"
                )
                prefix = following
                continue

            envelope = text[prefix.end() : line_end].rstrip()
            hashes = _HASH.findall(envelope[-400:])
            # A payload may quote a record, so a payload whose hash is right is not searched for records.
            framing_end = _end_of_framing(text, line_end)
            if hashes and self._framed(text[line_end + 2 : framing_end], 0, hashes[-1]):
                following = next_start(text, framing_end)
            rest = text[line_end + 1 : following.start()].removesuffix(b"\n") if following else text[line_end + 1 :]
            rest_offset = offset + min(line_end + 1, len(text))

            start = offset + prefix.start()
            body = self._body(rest, rest_offset, hashes[-1], start) if hashes else None
            record = RawRecord(start, prefix["pid"], offset + prefix.end(), envelope, body)
            yield record
            if envelope.endswith(b"}"):
                used = record.end - rest_offset if body else 0
                self._other(rest[used:], rest_offset + used)
            prefix = following

    def _body(self, text: bytes, offset: int, expected: bytes, record_start: int) -> Body:
        """The payload with which `text` starts."""

        def body(start: int, end: int, layout: Layout, *, is_intact: bool) -> Body:
            handle = Payload(self._chunk.file, offset + start, end - start, layout)
            return Body(restored(text[start:end], layout), handle, is_intact)

        content = text.lstrip(b"\r\n")
        has_tabs = content.startswith(b"\t")
        fence = _FENCE.search(text)
        farthest = nearest = fence.start() if fence else len(text)
        if has_tabs:
            nearest = _end_of_framing(text, len(text) - len(content))
            if intact := self._framed(text[1:nearest], offset + 1, expected):
                return intact
        elif text.lstrip()[:1] in (b"{", b"[") and (closers := list(_JSON_END.finditer(text, 0, farthest))):
            nearest = closers[-1].end()

        for end in dict.fromkeys((farthest, nearest)):
            for layout, repair in guesses(text[:end]):
                guess = body(0, end, layout, is_intact=True)
                if payload_hash(guess.data) == expected:
                    self._notes.repaired(repair)
                    return guess
        if has_tabs or not text.strip():
            self._notes.complain(record_start, "the payload is cut off or changed (its MD5 is wrong); kept as found")
            end = farthest if b"\n\t" in text[nearest:farthest] else nearest
            return body(1 if text.startswith(b"\t") else 0, end, FRAMED, is_intact=False)
        self._notes.unproven.append(record_start)
        return body(0, nearest, last_resort(text[:nearest]), is_intact=False)

    def _other(self, text: bytes, offset: int) -> None:
        if _FENCE.search(text):
            self._notes.repaired("skipped Markdown fences")
            text = _FENCE.sub(lambda fence: re.sub(rb"[^\n]", b" ", fence[0]), text)
        if stripped := text.strip():
            blank = len(text) - len(text.lstrip())
            is_of_a_record = bool(_REMAINS_OF_A_RECORD.search(text)) or (offset == 0 and b"\n\t" in text)
            self._notes.other_text.append(OtherText(offset + blank, stripped.count(b"\n") + 1, is_of_a_record))


def _end_of_framing(text: bytes, start: int) -> int:
    match = _END_OF_FRAMING.search(text, start)
    return match.start() if match else len(text)
