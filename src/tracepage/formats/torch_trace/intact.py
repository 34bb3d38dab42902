"""Whether a log is as torch wrote it, so that no repair may touch it."""

import re
from hashlib import md5

_RECORD = re.compile(rb'[VIWEC]\d{4} [^\n]*?\] \{"[^\n]*\}')
_HASH = re.compile(rb'"has_payload": ?"([0-9a-f]{32})"\}')


def is_intact(head: bytes) -> bool:
    """The last record may be cut off, so only its first line counts."""
    *records, last = re.split(rb"\n(?!\t)", head.removesuffix(b"\n"))
    for record in records:
        line, _, payload = record.partition(b"\n\t")
        if not _RECORD.fullmatch(line):
            return False
        expected = _HASH.search(line[-60:])
        if expected and md5(payload.replace(b"\n\t", b"\n"), usedforsecurity=False).hexdigest().encode() != expected[1]:
            return False
    return bool(records or _RECORD.fullmatch(last.partition(b"\n")[0]))
