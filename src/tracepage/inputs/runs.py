"""Logs carry no run id, so the logs of one run are told by their folders, their ranks and their times."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from msgspec import Struct

from tracepage.inputs.log import Log
from tracepage.model.text import Term


class Choice(Term):
    RUN = "the newest run"
    ALL = "every log"
    LATEST = "the newest log"
    EACH_RANK = "the newest log of every rank"


class Glance(Struct, frozen=True):
    """What can be told about a log without reading it all."""

    start: float
    end: float
    rank: int | None


Glances = dict[Log, Glance]


def glances_of(logs: list[Log], glance: Callable[[Log], Glance | None]) -> Glances:
    """The times of the logs that have timestamps. It also sets the rank of each of those logs."""
    glances = {log: seen for log in logs if (seen := glance(log))} if len(logs) > 1 else {}
    for log, seen in glances.items():
        log.rank = seen.rank
    return glances


def choose(logs: list[Log], choice: Choice, glances: Glances) -> tuple[list[Log], list[Log]]:
    """The logs to read, oldest first, and those left out. A named log is always read."""
    by_start = sorted((log for log in logs if log in glances), key=lambda log: (glances[log].start, glances[log].end))
    candidates = sorted((log for log in by_start if not log.named), key=lambda log: glances[log].end)

    if choice is Choice.RUN:
        by_path: dict[str, list[Log]] = defaultdict(list)
        for log in candidates:
            by_path[log.given].append(log)
        picked = [log for own in by_path.values() for log in _newest_run(own, glances)]
    elif choice is Choice.EACH_RANK:
        newest = {log.rank: log for log in candidates}
        picked = [log for rank, log in newest.items() if rank is not None or len(newest) == 1]
    else:
        picked = candidates if choice is Choice.ALL else candidates[-1:]

    left_out = set(candidates) - set(picked)
    without_a_clock = [log for log in logs if log not in glances]
    if choice is not Choice.ALL:
        left_out.update(log for log in without_a_clock if _is_of_an_earlier_run(log, picked))
    ordered = without_a_clock + by_start
    return [log for log in ordered if log not in left_out], [log for log in ordered if log in left_out]


def _is_of_an_earlier_run(log: Log, picked: list[Log]) -> bool:
    """Console text and profiles have no timestamps to go by, so they are judged by the run folder that they are in."""
    rivals = [other for other in picked if other.given == log.given and other.run]
    if log.named or not (log.run and rivals):
        return False
    return all(other.run != log.run and other.stat.st_mtime >= log.stat.st_mtime for other in rivals)


def _newest_run(by_end: list[Log], glances: Glances) -> list[Log]:
    known_run = by_end[-1].run
    by_end = [log for log in by_end if log.run == known_run]
    if known_run:
        return by_end
    newest = _periods(by_end, glances)[0]
    if all(log.rank is None for log in newest):
        return newest
    job = _newest_job([log for log in by_end if log.rank is not None], glances)
    period = _period_of(job, glances)
    return job + [log for log in by_end if log.rank is None and (log in newest or not _apart(glances[log], period))]


def _periods(by_end: list[Log], glances: Glances) -> list[list[Log]]:
    """Logs that overlap in time, directly or through another. The newest come first."""
    periods: list[list[Log]] = []
    start = float("inf")
    for log in reversed(by_end):
        if glances[log].end < start:
            periods.append([])
        periods[-1].append(log)
        start = min(start, glances[log].start)
    return periods


def _period_of(logs: Iterable[Log], glances: Glances) -> Glance:
    own = [glances[log] for log in logs]
    return Glance(min(one.start for one in own), max(one.end for one in own), None)


def _apart(one: Glance, other: Glance) -> float:
    return max(one.start - other.end, other.start - one.end, 0)


def _newest_job(by_end: list[Log], glances: Glances) -> list[Log]:
    """Machines' clocks differ, so each rank's logs are put in order by that rank's own clock."""
    by_rank: dict[int | None, list[Log]] = defaultdict(list)
    for log in by_end:
        by_rank[log.rank].append(log)
    histories = [_periods(logs, glances) for logs in by_rank.values()]
    most = max(map(len, histories))
    if most == 1:
        return by_end
    longest = [history for history in histories if len(history) == most]
    latest = _period_of((log for history in longest for log in history[0]), glances)
    earlier = _period_of((log for history in longest for logs in history[1:] for log in logs), glances)
    job = []
    for history in histories:
        own = _period_of(history[0], glances)
        if len(history) == 1 and not _apart(own, latest) and not _apart(own, earlier):
            # One rank ran all the while, so the others' logs are of several processes and not of several jobs.
            return by_end
        # A rank with fewer logs than the others may have been in an earlier job only.
        if len(history) == most or _apart(own, latest) <= _apart(own, earlier):
            job += history[0]
    return job
