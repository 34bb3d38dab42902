"""What the two halves of a handler are given: a record while scanning, and its compile while assembling."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from msgspec import Struct

from tracepage.formats.torch_trace.scanned import Header
from tracepage.formats.torch_trace.strings import Strings
from tracepage.model.compile import CompileId, InductorGraph, Records
from tracepage.model.reasons import Cache, CacheKey, Component
from tracepage.model.recording import Process, Recording
from tracepage.model.shapes import Expression
from tracepage.model.spans import Span
from tracepage.model.stack import Stack

Value = TypeVar("Value")


class Logged(Struct, frozen=True):
    """A record, as `parse` sees it."""

    name: str
    metadata: Any
    payload: bytes
    seen: dict[Any, Any]
    envelope: dict[str, Any]

    @property
    def text(self) -> str:
        return self.payload.decode(errors="replace")

    def shared(self, value: Value) -> Value:
        """One object for equal values in a chunk, so that they are handed on once."""
        first: Value = self.seen.setdefault(value, value)
        return first


class OpenCompile(Struct, eq=False):
    """A compile, or the records without one, while the log is being assembled."""

    records: Records
    opened: int = 0
    closed: int | None = None
    """`opened` and `closed` are positions among the records of the process."""
    stage: int = 0
    started: bool = False
    in_backward: bool = False
    has_an_early_backward: bool = False
    """Whether the records of a backward are coming amid those of the forward."""
    piece: str | None = None
    stack: Stack = ()
    """The stack for the artifact of the record that is being added."""
    open_spans: dict[str, list[Span]] = {}
    storages: dict[Any, Any] = {}
    tensors: dict[Any, Any] = {}
    """`storages` and `tensors` are those that have been described."""
    graph: InductorGraph | None = None


class Common(Struct):
    """What the processes of one recording have in common."""

    recording: Recording
    seen: dict[Any, Any] = {}
    first_keys: dict[Cache, tuple[frozenset[str], dict[str, Component]]] = {}
    keys: dict[str, CacheKey] = {}

    def shared(self, value: Value) -> Value:
        """One object for equal values in a recording, so that they take memory once."""
        first: Value = self.seen.setdefault(value, value)
        return first


class Pause(NamedTuple):
    """How many loose records there were at a moment when no step without a compile id was running."""

    spans: int
    artifacts: int


class Writer(Struct, eq=False):
    """A process that writes to the log."""

    number: int
    process: Process
    strings: Strings
    common: Common
    loose: OpenCompile
    by_id: dict[CompileId, OpenCompile] = {}
    by_label: dict[str, OpenCompile] = {}
    compiles: list[OpenCompile] = []
    pauses: list[Pause] = []
    expressions: dict[int, Expression] = {}
    records_seen: int = 0
    last_time: int = 0
    has_metrics: bool = False


class Target(Struct, frozen=True):
    """Where `add` puts what was parsed."""

    header: Header
    writer: Writer
    compile: OpenCompile

    @property
    def owner(self) -> Records:
        return self.compile.records


class Handler(Struct, Generic[Value], frozen=True):
    parse: Callable[[Logged], Value]
    """Runs in any worker, and knows only its record."""
    add: Callable[[Target, Value], None]
    """Runs in the order of the log."""
