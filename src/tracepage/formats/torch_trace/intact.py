"""Whether a payload, or a whole log, is as torch wrote it. No repair may touch such a log."""

import re
from hashlib import md5

_RECORD = re.compile(rb'[VIWEC]\d{4} [^\n]*?\] \{"[^\n]*\}')
_HASH = re.compile(rb'"has_payload": ?"([0-9a-f]{32})"\}')


def payload_hash(payload: bytes) -> bytes:
    """The hash in the form that a record gives under `has_payload`."""
    return md5(payload, usedforsecurity=False).hexdigest().encode()


def is_intact(head: bytes) -> bool:
    """The last record may be cut off, so only its first line counts."""
    *records, last = re.split(rb"\n(?!\t)", head.removesuffix(b"\n"))
    for record in records:
        line, _, payload = record.partition(b"\n\t")
        if not _RECORD.fullmatch(line):
            return False
        expected = _HASH.search(line[-60:])
        if expected and payload_hash(payload.replace(b"\n\t", b"\n")) != expected[1]:
            return False
    return bool(records or _RECORD.fullmatch(last.partition(b"\n")[0]))
