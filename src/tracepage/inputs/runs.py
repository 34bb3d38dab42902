"""Logs carry no run id, so the logs of one run are told by their times."""

from collections.abc import Callable

from msgspec import Struct

from tracepage.inputs.log import Log
from tracepage.model.text import Term


class Choice(Term):
    RUN = "the newest log and all that overlap it in time"
    ALL = "every log"
    LATEST = "the newest log"
    EACH_RANK = "the newest log of every rank"


class Glance(Struct, frozen=True):
    """What can be told about a log without reading it all."""

    start: float
    end: float
    rank: int | None


def choose(logs: list[Log], choice: Choice, glance: Callable[[Log], Glance | None]) -> tuple[list[Log], list[Log]]:
    """The logs to read, oldest first, and those left out. A named log, or one with no clock, is always read."""
    glances = {log: seen for log in logs if (seen := glance(log))} if len(logs) > 1 else {}
    if len(glances) < 2:
        return logs, []
    for log, seen in glances.items():
        log.rank = seen.rank
    by_start = sorted(glances, key=lambda log: (glances[log].start, glances[log].end))
    candidates = sorted((log for log in by_start if not log.named), key=lambda log: glances[log].end)

    if choice is Choice.RUN:
        picked = _overlapping_newest(candidates, glances)
    elif choice is Choice.EACH_RANK:
        newest = {log.rank: log for log in candidates}
        picked = [log for rank, log in newest.items() if rank is not None or len(newest) == 1]
    else:
        picked = candidates if choice is Choice.ALL else candidates[-1:]

    left_out = set(candidates) - set(picked)
    ordered = [log for log in logs if log not in glances] + by_start
    return [log for log in ordered if log not in left_out], [log for log in ordered if log in left_out]


def _overlapping_newest(by_end: list[Log], glances: dict[Log, Glance]) -> list[Log]:
    run: list[Log] = []
    run_start = float("inf")
    for log in reversed(by_end):
        if run and glances[log].end < run_start:
            break
        run.append(log)
        run_start = min(run_start, glances[log].start)
    return run
