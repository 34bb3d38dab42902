"""A cleaned copy of a log, whose payloads are hashed again."""

import re
from collections.abc import Iterator

from tracepage.model.recording import payload_hash
from tracepage.redaction.words import WordRedactor

_NEXT_LINE = re.compile(rb"\n(?!\t)")
_HASH = re.compile(rb'(?<="has_payload": ")[0-9a-f]{32}')


def _record(text: bytes, redactor: WordRedactor) -> bytes:
    if redactor.data(text) is text:
        return text
    head, has_payload, framed = text.partition(b"\n\t")
    prefix, is_record, envelope = head.partition(b'] {"')
    head = redactor.data(prefix) + (b"] " + redactor.json(b'{"' + envelope) if is_record else b"")
    if is_record and not envelope.rstrip().endswith(b"}"):
        head = redactor.data(head)
    if not has_payload:
        return head
    payload = framed.replace(b"\n\t", b"\n")
    cleaned, before = redactor.payload(payload), payload_hash(payload)
    # A payload that was damaged keeps its wrong hash.
    head = _HASH.sub(lambda logged: payload_hash(cleaned) if logged[0] == before else logged[0], head)
    return head + b"\n\t" + cleaned.replace(b"\n", b"\n\t")


def cleaned_log(blocks: Iterator[bytes], redactor: WordRedactor) -> Iterator[bytes]:
    held: list[bytes] = []
    for block in blocks:
        # The last byte waits, since a line end there may yet be followed by a tab.
        *whole, rest = _NEXT_LINE.split((held.pop() if held else b"") + block + b"\t")
        if whole:
            whole[0] = b"".join((*held, whole[0]))
            held = []
            yield b"".join(_record(text, redactor) + b"\n" for text in whole)
        held += [rest[:-2], rest[-2:-1]]
    last = b"".join(held)
    yield _record(last.removesuffix(b"\n"), redactor) + b"\n" * last.endswith(b"\n")
