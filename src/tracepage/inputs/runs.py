"""Logs carry no run id, so the logs of one run are told by their times."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from tracepage.inputs.log import Log
from tracepage.inputs.ranks import first_rank
from tracepage.model import clock
from tracepage.model.recording import Format
from tracepage.model.words import Term

_RECORD = re.compile(clock.PREFIX)
_LATER_RECORD = re.compile(b"\n" + clock.PREFIX)
_PEEK = 1 << 16


class Choice(Term):
    RUN = "the newest log and all that overlap it in time"
    ALL = "every log"
    LATEST = "the newest log"
    EACH_RANK = "the newest log of every rank"


class Period(NamedTuple):
    start: float
    end: float


def _period(log: Log) -> Period:
    with log.file.open("rb") as file:
        head = file.read(4 * _PEEK)
        first = last = _RECORD.search(head)
        for end in range(log.size, 0, -_PEEK):
            file.seek(max(0, end - _PEEK))
            if found := list(_LATER_RECORD.finditer(file.read(_PEEK + 2000))):
                last = found[-1]
                break
    epoch = clock.epoch_in(head) or log.stat.st_mtime
    times = [time for record in (first, last) if record and (time := clock.seconds_of(record, epoch))]
    return Period(min(times), max(times)) if times else Period(epoch, epoch)


def _overlapping_newest(timed: Iterable[tuple[Period, Log]]) -> list[Log]:
    run: list[Log] = []
    start = None
    for period, log in sorted(timed, key=lambda pair: pair[0].end, reverse=True):
        if start is not None and period.end < start:
            break
        run.append(log)
        start = period.start if start is None else min(start, period.start)
    return run


def choose(logs: list[Log], choice: Choice) -> tuple[list[Log], list[Log]]:
    """The logs to read, oldest first, and those left out. A named log, or one with no clock, is always read."""
    traces = [log for log in logs if Format.TORCH_TRACE in log.formats]
    if len(traces) < 2:
        return logs, []
    for log in traces:
        if log.rank is None:
            log.rank = first_rank(log)
    timed = sorted(((_period(log), log) for log in traces), key=lambda pair: pair[0])
    found = sorted((pair for pair in timed if not pair[1].named), key=lambda pair: pair[0].end)
    if choice is Choice.RUN:
        picked = _overlapping_newest(found)
    elif choice is Choice.EACH_RANK:
        newest = {log.rank: log for _, log in found}
        picked = [log for rank, log in newest.items() if rank is not None or len(newest) == 1]
    else:
        picked = [log for _, log in (found if choice is Choice.ALL else found[-1:])]
    kept = set(map(id, picked))
    ordered = [log for log in logs if Format.TORCH_TRACE not in log.formats] + [log for _, log in timed]
    left_out = {id(log) for _, log in found} - kept
    return [log for log in ordered if id(log) not in left_out], [log for log in ordered if id(log) in left_out]
