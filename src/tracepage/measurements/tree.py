"""The modules by their time, each with how much of it is compiled.

A graph does not say which of its time is which module's. So the times are the uncompiled run's, and a module is
compiled as far as its operators are gone from the compiled run.
"""

from collections import Counter
from collections.abc import Iterator

from tracepage.measurements.work import entry_of, name_of_the_entry, rows_of
from tracepage.model.journals import Journal
from tracepage.model.measurement import Node
from tracepage.model.probe import Circumstance, Entry, Manner, Row

_DEEPEST = 30


def _path_of(row: Row, entries: dict[int, Entry]) -> tuple[str, ...]:
    return row.modules or (name_of_the_entry(row, entries),)


def _compiled_rows(uncompiled: Journal, compiled: Journal) -> Iterator[tuple[tuple[str, ...], float, float]]:
    """Each path of the uncompiled run, with its seconds and the share of them that is compiled."""
    rows, entries, later_entries = rows_of(uncompiled), uncompiled.entries(), compiled.entries()
    in_all, left = Counter[str](), Counter[str]()
    for row in rows:
        in_all[_path_of(row, entries)[-1]] += round(row.operators)
    for row in rows_of(compiled, uncompiled.calls_by_kind()):
        if row.manner is not Manner.GRAPH:
            left[_path_of(row, later_entries)[-1]] += round(row.operators)
    # Under a patch, code that no entry leads to any more is not profiled at all.
    numbers = compiled.entries_that_were(Circumstance.CALLED)
    called = [entry for entry in later_entries.values() if entry.number in numbers]
    names = {entry.name for entry in called}
    functions = {
        (entry.target.file, entry.target.function) for entry in called if entry.target and not entry.is_a_module
    }
    for row in rows:
        path, entry = _path_of(row, entries), entry_of(row, entries)
        is_reached = not names.isdisjoint([*path, entry.name if entry else None])
        is_reached |= any((function.file, function.function) in functions for function in row.functions)
        yield path, row.seconds, is_reached * max(1 - left[path[-1]] / max(in_all[path[-1]], 1), 0)


def compiled_work(uncompiled: Journal, compiled: Journal) -> float | None:
    """The share of the uncompiled run's time that is compiled. No backend changes it, so trials are judged by it."""
    rows = list(_compiled_rows(uncompiled, compiled))
    seconds = sum(seconds for _, seconds, _ in rows)
    return sum(own * share for _, own, share in rows) / seconds if seconds and rows_of(compiled) else None


def tree_of(uncompiled: Journal, compiled: Journal) -> list[Node]:
    rows = list(_compiled_rows(uncompiled, compiled))
    in_all = sum(seconds for _, seconds, _ in rows)
    modules, targets = uncompiled.modules(), {entry.name: entry.target for entry in uncompiled.entries().values()}
    top = Node(name="", type=None, place=None)
    nodes: dict[tuple[str, ...], Node] = {(): top}
    for path, seconds, share in rows if in_all else ():
        for length in range(1, min(len(path), _DEEPEST) + 1):
            if path[:length] not in nodes:
                name = path[length - 1]
                module = modules.get(name)
                node = Node(
                    name=name,
                    type=module.type if module else None,
                    place=module.forward if module else targets.get(name),
                )
                nodes[path[:length]] = node
                nodes[path[: length - 1]].children.append(node)
            nodes[path[:length]].share += seconds / in_all
            nodes[path[:length]].compiled += share * seconds / in_all
    return top.children
