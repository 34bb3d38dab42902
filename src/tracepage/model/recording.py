"""Everything read from the logs of one rank."""

import re
from collections.abc import Iterator
from typing import NamedTuple, TypeVar

from msgspec import Struct, field

from tracepage.model.command import Command
from tracepage.model.compile import Compile, Records
from tracepage.model.payload import Stretch
from tracepage.model.profile import Profile
from tracepage.model.text import LogPath, Private, Public, Term, Version

Extra = TypeVar("Extra")
Release = tuple[int, int]

CONSOLE = Public("torch-console")
PROFILE = Public("profile")
PROBE = Public("probe")
"""These formats may stand beside a log of the same run."""


def release_of(version: str) -> Release | None:
    numbers = re.match(r"(\d{1,4})\.(\d{1,4})", version)
    return (int(numbers[1]), int(numbers[2])) if numbers else None


class Problem(NamedTuple):
    line: int | None
    message: Public
    is_a_loss: bool = True
    """False for stray text between records, where no record was lost."""


class Input(Struct):
    """One log, as read in one format."""

    path: LogPath
    format: Public
    rank: int | None = None
    records: int = 0
    without_id: int = 0
    """Graphs and metrics that name no compile."""
    problems: list[Problem] = []
    repairs: list[Public] = []
    command: Command | None = None
    """How the command that wrote the log under `tracepage run` ended."""

    @property
    def has_losses(self) -> bool:
        return any(problem.is_a_loss for problem in self.problems)


class Skipped(Struct, frozen=True):
    """A file that holds no log."""

    path: LogPath
    reason: Public
    detail: Private[str | None] = None
    """The error message of the library that could not read it."""
    rank: int | None = None
    """The rank in the file's name, if it is named as torch names its logs."""
    is_a_loss: bool = False
    """Whether the file should have held a log."""
    was_expected: bool = False
    """Whether the user named this path, and there is nothing there."""


class Gap(Term):
    """What a report cannot tell."""

    NO_METRICS = "no metrics"
    BEFORE_2_6 = "torch before 2.6"
    BEFORE_2_5 = "torch before 2.5"
    CONSOLE_ONLY = "console text only"
    PROFILE_ONLY = "profile only"
    FOREIGN_CONSOLE = "console text of no known run"
    NO_SOURCES = "no source file found"
    CODE_REDACTED = "code redacted"


class Process(Struct, eq=False):
    pid: int | None
    compiles: list[Compile] = []
    loose: Records = field(default_factory=Records)
    """The records that belong to no compile."""
    without_id: list[Compile] = []
    """The compiling that the loose records show, one graph at a time."""


class RawLog(NamedTuple):
    """The bytes of one log that belong to this rank."""

    stretches: list[Stretch]
    has_records: bool
    """Whether it holds TORCH_TRACE records, whose payloads have hashes."""
    unrepaired: Stretch | None
    """The whole file as it came, if it needed repairs."""


class Recording(Struct):
    rank: int | None = None
    inputs: list[Input] = []
    processes: list[Process] = []
    compiles: list[Compile] = []
    versions: dict[Public, Version] = {}
    release: Release = (0, 0)
    """Torch's version, or the oldest that can have written the log."""
    gaps: list[Gap] = []
    execution_order: list[Compile] | None = None
    profiles: Private[list[Profile]] = []
    """They are kept here only until they are joined with the compiles."""
    artifact_count: int = 0
    raw_logs: Private[list[RawLog]] = []
    raw_probe: Private[list[Stretch]] = []
    console: Private[list[str]] = []
    """The messages of console text that added to a log, as they were printed."""
    extras: Private[list[object]] = []
    """What formats keep besides compiles, each in a type of its own."""

    @property
    def has_succeeded(self) -> bool:
        """Whether the command is known to have ended with exit code 0, or to have been stopped after enough steps."""
        commands = [source.command for source in self.inputs if source.format != PROFILE]
        return any(commands) and all(command.has_gone_well for command in filter(None, commands))

    def compiles_by_key(self) -> dict[str | None, Compile]:
        return {compile.key: compile for compile in self.compiles}

    def extras_of(self, kind: type[Extra]) -> list[Extra]:
        return [extra for extra in self.extras if isinstance(extra, kind)]

    def take_extra(self, kind: type[Extra]) -> Extra | None:
        """Returns the extra of that kind and removes it, so that it is not carried between processes."""
        taken = next(iter(self.extras_of(kind)), None)
        self.extras = [extra for extra in self.extras if extra is not taken]
        return taken

    def owners(self) -> Iterator[Records]:
        yield from self.compiles
        yield from (process.loose for process in self.processes)

    @property
    def without_id(self) -> list[Compile]:
        return [work for process in self.processes for work in process.without_id]

    def next_number(self) -> int:
        self.artifact_count += 1
        return self.artifact_count - 1
