"""Everything read from the logs of one rank."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import md5
from typing import NamedTuple

from tracepage.model.compile import Compile, Records
from tracepage.model.dispatch import DispatchTrace
from tracepage.model.stack import Frame
from tracepage.model.words import Term
from tracepage.model.xla import XlaRun

MOST_PROBLEMS = 10_000


class Format(Term):
    TORCH_TRACE = "torch-trace"
    XLA_DEBUG = "xla-debug"
    XLA_GRAPHS = "xla-graphs"
    DISPATCH = "dispatch"


def payload_hash(payload: bytes) -> bytes:
    """As a TORCH_TRACE record gives it in `has_payload`."""
    return md5(payload, usedforsecurity=False).hexdigest().encode()


class Marker(NamedTuple):
    """How the records of a format are told from other text."""

    start: re.Pattern[bytes]
    """Finds where a record starts in a line."""
    hints: tuple[bytes, ...]
    """Every record holds one of these, which are far quicker to search for."""

    def search(self, text: bytes) -> re.Match[bytes] | None:
        return self.start.search(text) if any(hint in text for hint in self.hints) else None


class Problem(NamedTuple):
    line: int | None
    message: str
    """Our own words, never the log's, so that it may stay under any redaction."""


@dataclass(slots=True)
class Input:
    path: str
    format: Format
    rank: int | None = None
    records: int = 0
    without_id: int = 0
    """Graphs and metrics that name no compile."""
    problems: list[Problem] = field(default_factory=list)
    repairs: list[str] = field(default_factory=list)

    def complain(self, line: int | None, message: str) -> None:
        if len(self.problems) < MOST_PROBLEMS:
            self.problems.append(Problem(line, message))
        elif len(self.problems) == MOST_PROBLEMS:
            self.problems.append(Problem(line, "from here on, further problems are not listed"))

    def repaired(self, what: str) -> None:
        if what not in self.repairs:
            self.repairs.append(what)


@dataclass(slots=True, eq=False)
class Process:
    pid: int | None
    compiles: list[Compile] = field(default_factory=list)
    loose: Records = field(default_factory=Records)


@dataclass(slots=True)
class Recording:
    rank: int | None = None
    inputs: list[Input] = field(default_factory=list)
    processes: list[Process] = field(default_factory=list)
    compiles: list[Compile] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=list)
    """What these logs cannot tell."""
    execution_order: list[Compile] | None = None
    xla: XlaRun | None = None
    dispatch: DispatchTrace | None = None

    def owners(self) -> Iterator[Records]:
        yield from self.compiles
        yield from (process.loose for process in self.processes)

    def functions(self) -> dict[Frame, list[Compile]]:
        grouped: dict[Frame, list[Compile]] = {}
        for compile in self.compiles:
            if compile.place:
                grouped.setdefault(compile.place, []).append(compile)
        return grouped

    def families(self) -> list[list[Compile]]:
        """The compiles of each function, and then each compile of no known function by itself."""
        return [*self.functions().values(), *([compile] for compile in self.compiles if compile.place is None)]
