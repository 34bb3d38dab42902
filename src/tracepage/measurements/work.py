"""Where the operators of a whole run ran, from the few calls that were profiled."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from tracepage.model.journals import Journal
from tracepage.model.probe import Begun, Entry, Manner, Row, Work

_LAST_CALLS = 2


def _last_of_each_kind(journal: Journal) -> dict[str, list[Work]]:
    by_kind: dict[str, list[Work]] = defaultdict(list)
    for work in journal.all(Work):
        by_kind[work.kind].append(work)
    return {
        kind: [one for one in calls if one.is_settled][-_LAST_CALLS:] or calls[-1:] for kind, calls in by_kind.items()
    }


def rows_of(journal: Journal, calls_by_kind: Counter[str] | None = None) -> list[Row]:
    """Each kind of call counts as often as it was made, or as `calls_by_kind` says. An optimizer is not the model."""
    own = Counter(begun.kind for begun in journal.all(Begun) if begun.is_outermost)
    return [
        row
        for kind, calls in _last_of_each_kind(journal).items()
        for row in _scaled(calls, (calls_by_kind or own)[kind] or own[kind])
        if row.manner is not Manner.OPTIMIZER
    ]


def _scaled(calls: list[Work], count: int) -> Iterator[Row]:
    alike: dict[Row, list[Row]] = defaultdict(list)
    for row in (row for call in calls for row in call.rows if row.operators >= 1):
        alike[replace(row, operators=0, seconds=0)].append(row)
    for where, rows in alike.items():
        operators = sum(row.operators for row in rows) * count / len(calls)
        # Another process may take the core in the middle of an operator, so the quickest call counts.
        yield replace(where, operators=operators, seconds=operators * min(row.seconds / row.operators for row in rows))


def name_of_the_entry(row: Row, entries: dict[int, Entry]) -> str:
    entry = entry_of(row, entries)
    return entry.name if entry else "the program"


def entry_of(row: Row, entries: dict[int, Entry]) -> Entry | None:
    return None if row.entry is None else entries.get(row.entry)
