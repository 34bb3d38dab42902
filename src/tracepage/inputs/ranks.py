"""Groups logs by rank."""

from collections import defaultdict
from collections.abc import Callable
from typing import TypeVar

Item = TypeVar("Item")


def by_rank(logs: list[Item], rank_of: Callable[[Item], int | None]) -> dict[int | None, list[Item]]:
    """In the order of the ranks. Logs without a rank come last, or join the only rank if there is just one."""
    grouped: dict[int | None, list[Item]] = defaultdict(list)
    for log in logs:
        grouped[rank_of(log)].append(log)
    ranks = sorted(rank for rank in grouped if rank is not None)
    if len(ranks) < 2:
        return {ranks[0] if ranks else None: logs}
    return {rank: grouped[rank] for rank in (*ranks, None) if rank in grouped}
