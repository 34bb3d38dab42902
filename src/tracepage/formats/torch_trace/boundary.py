"""Where a record starts, and so where the one before it ends."""

import re

from tracepage.formats.torch_trace.intact import is_intact
from tracepage.inputs.log import Marker

_PREFIX = (
    rb"[VIWEC](?P<month>\d\d)(?P<day>\d\d) (?P<time>\d\d:\d\d:\d\d(?:\.\d{1,9})?) +(?P<pid>\d{1,20}) "
    rb"(?P<file>[^\n:]{0,1000}(?::[^\n:]{0,1000}){0,4}?):(?P<line>\d{1,9})\] (?=\{\")"
)

PREFIX = re.compile(_PREFIX)
"""All that stands before the envelope. The file and line are those of the code that logged it."""

MARKER = Marker(PREFIX, (b'] {"',), has_own_file=True, is_intact=is_intact)

BEFORE_A_RECORD = re.compile(
    rb"\nV\d{4} \d\d:(?:\d\d:\d\d\.\d{6} +(?P<pid>\d{1,20}) [^\n:\]]{0,1000}:\d{1,9}|[^\n\]]{0,1100})" rb'\] (?=\{")'
)
"""Torch writes only the level V, and a search for two fixed bytes is quick. `next_start` finds the other levels.

Where it gives a pid, what it matched is a whole `PREFIX`.
"""

_ANYWHERE = re.compile(_PREFIX + rb'(?=\{"\w)')  # inside a JSON string, that quote would be escaped


def next_start(text: bytes, position: int) -> re.Match[bytes] | None:
    """The next prefix, also in the middle of a line: after junk, or where a write was torn."""
    return _ANYWHERE.search(text, position) if text.find(b'] {"', position) >= 0 else None
