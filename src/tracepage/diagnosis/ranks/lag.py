"""Which ranks of a job that is still running have been behind the others for a long time."""

import os
import time
from contextlib import suppress

from tracepage.model.analysis import Rank
from tracepage.model.compile import CompileSummary, Status

LONG_LAG_SECONDS = 60


def _finished(rank: Rank) -> list[CompileSummary]:
    """A recompile on one rank alone is a finding, and does not put the others behind."""
    return [compile for compile in rank.compiles if compile.status is not Status.RUNNING and not compile.is_recompile]


def _quiet_seconds(rank: Rank) -> float:
    with suppress(OSError, ValueError):
        return time.time() - max(os.path.getmtime(source.path) for source in rank.inputs)
    return 0


def lagging(ranks: list[Rank]) -> tuple[int, ...]:
    """The ranks that have been behind for a long time. A lag is estimated as the leader's compile time since it got
    ahead, plus the time since the leader last wrote to its log.
    """
    finished = {rank: _finished(rank) for rank in ranks if rank.number is not None}
    if not finished:
        return ()
    furthest = max(map(len, finished.values()))
    leader = max((rank for rank in finished if len(finished[rank]) == furthest), key=_quiet_seconds)
    quiet = _quiet_seconds(leader)
    return tuple(
        rank.number
        for rank, own in finished.items()
        if rank.number is not None
        and len(own) < furthest
        and quiet + sum(compile.seconds or 0 for compile in finished[leader][len(own) + 1 :]) > LONG_LAG_SECONDS
    )
