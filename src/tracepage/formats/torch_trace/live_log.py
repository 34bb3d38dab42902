"""A log that is still being written."""

from tracepage.formats.torch_trace.boundary import BEFORE_A_RECORD
from tracepage.formats.torch_trace.intact import is_intact
from tracepage.inputs.log import head_of
from tracepage.model.payload import Stretch

_FIRST_WINDOW = 1 << 16


def settled_part(content: Stretch) -> Stretch:
    """The log without its last record, if that record is only half written."""
    window, start, tail = _FIRST_WINDOW, content.end, b""
    while start > content.start:
        start = max(content.end - window, content.start)
        tail = head_of(content._replace(start=start), window)
        if line_ends := [match.start() for match in BEFORE_A_RECORD.finditer(tail)]:
            start, tail = start + line_ends[-1] + 1, tail[line_ends[-1] + 1 :]
            break
        window *= 4
    # What follows the record, if anything, is the beginning of the next one's prefix.
    record = tail[: tail.rfind(b"\n") + 1]
    is_whole = bool(record) and is_intact(record + b"V")
    return content._replace(end=start + len(record) if is_whole else start)
