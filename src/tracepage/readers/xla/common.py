"""What both logs have: stacks and graph hashes."""

import re
from functools import lru_cache

from tracepage.model.recording import Recording
from tracepage.model.stack import Frame
from tracepage.model.xla import XlaRun

_FRAME = re.compile(r"(\S+) \((.+):(\d{1,9})\)")
_HASH = re.compile(r"[0-9a-f]{17,32}\b")


@lru_cache(maxsize=8192)
def frame_in(line: str) -> Frame | None:
    found = _FRAME.match(line.strip()[:4000])
    return Frame(found[2], int(found[3]), found[1]) if found else None


def hash_in(text: str) -> str | None:
    """Hashes are printed without their leading zeros."""
    return found[0].zfill(32) if (found := _HASH.match(text.strip())) else None


def run_of(recording: Recording) -> XlaRun:
    recording.xla = recording.xla or XlaRun()
    return recording.xla
