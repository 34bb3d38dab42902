"""The time in a record's prefix is local and has no year. The year comes from an epoch time nearby."""

import re
from datetime import datetime, timezone

UNKNOWN_YEAR = 2000  # a leap year, so that every date is valid

_EPOCH = re.compile(rb'"(?:ts|start_time)": (\d{10})')


def epoch_in(text: bytes) -> int | None:
    match = _EPOCH.search(text)
    return int(match[1]) if match else None


def year_near(epoch: float | None, month: int) -> int:
    """The year that puts `month` closest to `epoch`."""
    if epoch is None:
        return UNKNOWN_YEAR
    moment = datetime.fromtimestamp(epoch, timezone.utc)
    if moment.month - month > 6:
        return moment.year + 1
    return moment.year - 1 if month - moment.month > 6 else moment.year


def seconds_of(prefix: re.Match[bytes], epoch: float | None) -> float | None:
    month, day = int(prefix["month"]), int(prefix["day"])
    hours, minutes, seconds = map(float, prefix["time"].split(b":"))
    try:
        midnight = datetime(year_near(epoch, month), month, day, tzinfo=timezone.utc)
    except ValueError:
        return None
    return midnight.timestamp() + hours * 3600 + minutes * 60 + seconds
