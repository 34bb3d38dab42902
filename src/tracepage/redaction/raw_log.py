"""A cleaned copy of a stretch of a log. The payloads of TORCH_TRACE records are hashed again."""

from collections.abc import Iterator

from tracepage.formats.interface import Notes
from tracepage.formats.torch_trace.framing import Framer, RawRecord
from tracepage.formats.torch_trace.intact import payload_hash
from tracepage.inputs.log import blocks, whole_lines
from tracepage.model.payload import Stretch
from tracepage.redaction.words import WordRedactor


def cleaned_text(stretch: Stretch, redactor: WordRedactor) -> Iterator[bytes]:
    return map(redactor.data, whole_lines(blocks(stretch)))


def cleaned_records(stretch: Stretch, redactor: WordRedactor) -> Iterator[bytes]:
    framer = Framer(stretch, Notes())

    def logged(start: int, end: int) -> bytes:
        return framer.data[start - stretch.start : end - stretch.start]

    position = stretch.start
    for record in framer.records():
        between = logged(position, record.start)
        yield between if between == b"\n" else redactor.data(between)
        text = logged(record.start, record.end)
        yield (
            text
            if redactor.data(text) is text
            else _record(logged(record.start, record.envelope_start), record, redactor)
        )
        position = record.end
    yield from cleaned_text(stretch._replace(start=position), redactor)


def _record(prefix: bytes, record: RawRecord, redactor: WordRedactor) -> bytes:
    is_whole = record.envelope.endswith(b"}")
    envelope = redactor.json(record.envelope) if is_whole else redactor.data(record.envelope)
    if not record.body:
        return redactor.data(prefix) + envelope
    cleaned = redactor.payload(record.body.data)
    # A payload that was damaged keeps its wrong hash.
    if cleaned is not record.body.data:
        envelope = envelope.replace(payload_hash(record.body.data), payload_hash(cleaned))
    return redactor.data(prefix) + envelope + b"\n\t" + cleaned.replace(b"\n", b"\n\t")
