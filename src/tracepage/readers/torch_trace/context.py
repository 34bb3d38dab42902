"""What a handler is given: a record, and the state of the process that wrote it."""

from dataclasses import dataclass, field
from typing import Any

from tracepage.model.causes import Cache, Component
from tracepage.model.compile import CompileId, InductorGraph, Records, Span
from tracepage.model.recording import Process, Recording
from tracepage.model.shapes import Expression
from tracepage.readers.torch_trace.strings import Strings


@dataclass(slots=True, eq=False)
class Progress:
    """A compile, or the records without one, while the log is being read."""

    records: Records
    opened: int = 0
    closed: int | None = None
    """`opened` and `closed` count records."""
    stage: int = 0
    started: bool = False
    in_backward: bool = False
    piece: str | None = None
    open_spans: dict[str, list[Span]] = field(default_factory=dict)
    described: dict[tuple[Any, ...], Any] = field(default_factory=dict)
    graph: InductorGraph | None = None


@dataclass(slots=True)
class Shared:
    """What the processes of one recording have in common."""

    recording: Recording
    interned: dict[Any, Any] = field(default_factory=dict)
    first_keys: dict[Cache, tuple[frozenset[str], dict[str, Component]]] = field(default_factory=dict)
    keys: dict[str, dict[str, Component | None]] = field(default_factory=dict)


@dataclass(slots=True, eq=False)
class Writer:
    """A process that writes to the log."""

    process: Process
    strings: Strings
    shared: Shared
    loose: Progress
    current: dict[CompileId, Progress] = field(default_factory=dict)
    by_label: dict[str, Progress] = field(default_factory=dict)
    all: list[Progress] = field(default_factory=list)
    expressions: dict[int, Expression] = field(default_factory=dict)
    count: int = 0
    last_time: int = 0
    has_metrics: bool = False


@dataclass(slots=True)
class Record:
    name: str
    """The artifact's name, or else the kind."""
    metadata: Any
    payload: bytes | None
    attempt: int
    folder: str
    writer: Writer
    progress: Progress

    @property
    def owner(self) -> Records:
        return self.progress.records

    @property
    def text(self) -> str:
        return (self.payload or b"").decode(errors="replace")
