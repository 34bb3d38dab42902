"""The probe's records, by the process and by the run."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from tracepage.model.probe import Begun, Circumstance, Entry, Fault, Module, Notice, Process, Record, Role
from tracepage.model.stack import Frame

Wanted = TypeVar("Wanted")


class Journal:
    """The records of one process."""

    def __init__(self, process: Process) -> None:
        self.process = process
        self._records: dict[type, list[Any]] = defaultdict(list)

    def add(self, record: Record) -> None:
        self._records[type(record)].append(record)

    def all(self, kind: type[Wanted]) -> list[Wanted]:
        return self._records.get(kind, [])

    def calls_by_kind(self) -> Counter[str]:
        return Counter(begun.kind for begun in self.all(Begun))

    def entries(self) -> dict[int, Entry]:
        return {entry.number: entry for entry in self.all(Entry)}

    def modules(self) -> dict[str, Module]:
        return {module.name: module for module in self.all(Module)}

    def entries_that_were(self, what: Circumstance) -> set[int]:
        return {notice.entry for notice in self.all(Notice) if notice.what is what}


class Runs:
    """The journals of one rank, from all the runs of a command."""

    def __init__(self, journals: Iterable[Journal]) -> None:
        self._journals: dict[Role, list[Journal]] = defaultdict(list)
        for journal in sorted(journals, key=lambda journal: journal.process.started):
            self._journals[journal.process.role].append(journal)

    def __getitem__(self, role: Role) -> list[Journal]:
        return self._journals.get(role, [])

    @property
    def roles(self) -> list[Role]:
        return list(self._journals)

    def all(self, role: Role, kind: type[Wanted]) -> list[Wanted]:
        return [record for journal in self[role] for record in journal.all(kind)]

    def frames(self) -> Iterator[Frame]:
        """The frames that the probe recorded, which may name files that the log lacks."""
        yield from (frame for entry in self.all(Role.COMPILED, Entry) for frame in entry.stack)
        yield from (frame for fault in self.all(Role.CHECKED, Fault) for frame in fault.stack)
        yield from (module.forward for module in self.all(Role.COMPILED, Module) if module.forward)

    def pairs(self, role: Role) -> Iterator[tuple[Journal, Journal]]:
        """Each process of the uncompiled run, with the same process of another run."""
        others: dict[str, list[Journal]] = defaultdict(list)
        for journal in reversed(self[role]):
            others[journal.process.label].append(journal)
        for journal in self[Role.UNCOMPILED]:
            if same := others[journal.process.label]:
                yield journal, same.pop()
