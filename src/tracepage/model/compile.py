"""One compile, with its attempts, its lazy backward and its runtime records folded in."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tracepage.model.causes import CacheLookup, Failure, GraphBreak, GuardFailure
from tracepage.model.shapes import ExportIssue, ShapeGuard, Specialization, Symbol, Tensor
from tracepage.model.stack import Frame, Stack
from tracepage.model.words import Term


class CompileId(NamedTuple):
    autograd: int | None = None
    frame: int | None = None
    number: int | None = None

    def __str__(self) -> str:
        frame = "/".join("-" if part is None else str(part) for part in self[1:])
        if self.autograd is None:
            return frame
        return f"!{self.autograd}" if self.frame is None else f"!{self.autograd}/{frame}"

    def folder(self, attempt: int | None) -> str:
        """tlparse's folder for one attempt."""
        return "_".join("-" if part is None else str(part) for part in (*self, attempt))


class Status(Term):
    OK = "ok"
    GRAPH_BREAK = "graph-break"
    EMPTY = "empty"
    FALLBACK = "fallback"
    FAILED = "failed"
    UNFINISHED = "unfinished"


class Phase(Term):
    DYNAMO = "Dynamo"
    AOT_AUTOGRAD = "AOTAutograd"
    INDUCTOR = "Inductor"
    CODEGEN = "Code generation"
    KERNELS = "Kernel compilation"
    AUTOTUNING = "Autotuning"
    BACKWARD = "Backward"
    CUDA_GRAPHS = "CUDA graphs"


@dataclass(slots=True)
class Artifact:
    """The handle of a payload in the store."""

    name: str
    path: str
    number: int
    size: int
    location: int
    """Where the store put it: a pack's number, or an offset."""
    attempt: int | None = None
    damaged: bool = False
    backward: bool = False
    piece: str | None = None


class Link(NamedTuple):
    label: str
    url: str


@dataclass(slots=True)
class Span:
    """A timed step, in microseconds since the epoch. An instant has no end."""

    name: str
    start: int
    end: int | None
    phase: Phase | None = None
    args: dict[str, Any] | None = None
    cut_off: bool = False
    backward: bool = False


@dataclass(slots=True)
class Metrics:
    """Each of `seconds`, `backend`, `inductor` and `codegen` lies inside the one before it."""

    seconds: float | None = None
    backend: float | None = None
    inductor: float | None = None
    codegen: float | None = None
    before_restart: float | None = None
    cuda_graphs: float | None = None
    start: float | None = None
    ops: int | None = None
    shape_guards: int | None = None
    restart_reasons: tuple[str, ...] = ()
    compliant_ops: tuple[str, ...] | None = None
    non_compliant_ops: tuple[str, ...] | None = None
    fields: dict[str, Any] = field(default_factory=dict)
    """All that was logged but nulls and configs."""


class Operation(NamedTuple):
    name: str
    nanoseconds: float | None
    outputs: str


@dataclass(slots=True)
class InductorGraph:
    """What ranks are compared by."""

    folder: str
    backward: bool
    schedule: tuple[str, ...] | None = None
    emitted: tuple[str, ...] | None = None
    """The collectives and waits in the output code."""
    operations: tuple[Operation, ...] | None = None


@dataclass(slots=True, eq=False)
class Records:
    """All that was logged under one compile id, or under none."""

    artifacts: list[Artifact] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    inputs: list[Tensor] = field(default_factory=list)
    symbols: list[Symbol] = field(default_factory=list)
    specializations: list[Specialization] = field(default_factory=list)
    shape_guards: list[ShapeGuard] = field(default_factory=list)
    guard_failures: list[GuardFailure] = field(default_factory=list)
    breaks: list[GraphBreak] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    caches: list[CacheLookup] = field(default_factory=list)
    export_issues: list[ExportIssue] = field(default_factory=list)
    graphs: list[InductorGraph] = field(default_factory=list)
    forward: list[Metrics] = field(default_factory=list)
    backward: list[Metrics] = field(default_factory=list)
    runtime: list[Metrics] = field(default_factory=list)
    configs: dict[str, str] = field(default_factory=dict)

    def artifact(self, *names: str) -> Artifact | None:
        """The last artifact with the first of these names that there is."""
        return next((found for name in names for found in reversed(self.artifacts) if found.name == name), None)


@dataclass(slots=True, eq=False)
class Compile(Records):
    id: CompileId = CompileId()
    key: str = ""
    """Unique in the report, which the id is not."""
    page: str = ""
    status: Status = Status.UNFINISHED
    place: Frame | None = None
    """The function's name and first line."""
    class_name: str | None = None
    function_key: tuple[object, ...] = ()
    """What makes it the same function in another run."""
    stack: Stack = ()
    attempt: int = 0
    seconds: float | None = None
    forward_seconds: float | None = None
    nested: bool = False
    """It ran inside another compile, whose time includes its own."""
    hit_limit: bool = False

    @property
    def metrics(self) -> Metrics | None:
        return self.forward[-1] if self.forward else None

    @property
    def is_recompile(self) -> bool:
        return bool(self.id.number or self.guard_failures)

    @property
    def title(self) -> str:
        if self.place:
            return self.place.title
        return "compiled autograd" if self.id.autograd is not None and self.id.frame is None else "unknown function"

    @property
    def graph(self) -> Artifact | None:
        return self.artifact("dynamo_output_graph", "compiled_autograd_graph")

    @property
    def guards(self) -> Artifact | None:
        return self.artifact("dynamo_cpp_guards_str", "dynamo_guards")
