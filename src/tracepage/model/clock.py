"""The time in a record's prefix is local and has no year. The year comes from an epoch time nearby."""

import re
from contextlib import suppress
from datetime import datetime, timezone

UNKNOWN_YEAR = 2000  # a leap year, so that every date is valid

PREFIX = (
    rb"[VIWEC](\d\d)(\d\d) (\d\d:\d\d:\d\d(?:\.\d{1,9})?) +(\d{1,20}) "
    rb"([^\n:]{0,1000}(?::[^\n:]{0,1000}){0,4}?):(\d{1,9})\] (?=\{\")"
)
"""Month, day, time, pid, the emitter's file and its line."""

_EPOCH = re.compile(rb'"(?:ts|start_time)": (\d{10})')


def epoch_in(text: bytes) -> int | None:
    return int(found[1]) if (found := _EPOCH.search(text)) else None


def year_near(epoch: float | None, month: int) -> int:
    """The year that puts `month` closest to `epoch`."""
    if epoch is None:
        return UNKNOWN_YEAR
    moment = datetime.fromtimestamp(epoch, timezone.utc)
    return moment.year + (moment.month - month > 6) - (month - moment.month > 6)


def seconds_of(prefix: re.Match[bytes], epoch: float | None) -> float | None:
    with suppress(ValueError):
        month, day = int(prefix[1]), int(prefix[2])
        hours, minutes, seconds = map(float, prefix[3].split(b":"))
        midnight = datetime(year_near(epoch, month), month, day, tzinfo=timezone.utc).timestamp()
        return midnight + hours * 3600 + minutes * 60 + seconds
    return None
