"""One compile, with its attempts, its lazy backward and its runtime records folded in."""

from typing import Annotated, NamedTuple

from msgspec import Struct

from tracepage.model.payload import Payload, Read
from tracepage.model.reasons import (
    Cache,
    CacheLookup,
    CudagraphSkip,
    Failure,
    GraphBreak,
    GuardFailure,
    KernelTime,
    Notice,
    Outcome,
)
from tracepage.model.shapes import Export, ExportIssue, ShapeGuard, Specialization, Symbol, Tensor
from tracepage.model.spans import Phase, Span
from tracepage.model.stack import Frame, Stack
from tracepage.model.text import Holds, Operator, Private, Public, Shapes, Term


class CompileId(NamedTuple):
    autograd: int | None = None
    frame: int | None = None
    number: int | None = None

    def __str__(self) -> str:
        frame = "/".join("-" if part is None else str(part) for part in (self.frame, self.number))
        if self.autograd is None:
            return frame
        return f"!{self.autograd}" if self.frame is None else f"!{self.autograd}/{frame}"


NO_ID = CompileId()


class Status(Term):
    OK = "ok"
    GRAPH_BREAK = "graph-break"
    EMPTY = "empty"
    FALLBACK = "fallback"
    FAILED = "failed"
    UNFINISHED = "unfinished"
    RUNNING = "running"
    """Only under `--watch`."""


class Limit(Term):
    OWN = "own"
    ACCUMULATED = "accumulated"
    """The limit over all the objects that share the function."""


class Occasion(Term):
    """Why torch began a compile."""

    FIRST = "first"
    RECOMPILE = "recompile"
    REFUSED = "refused"
    """A recompile that the limit or `error_on_recompile` stopped."""
    RETRY = "retry"
    """The compile before it failed."""
    APART = "apart"
    """The first compile for a further `torch.compile` call that keeps a cache of its own."""
    EXPORT = "export"
    AHEAD_OF_TIME = "ahead of time"
    LOADED = "loaded"
    """It was loaded from the precompile cache."""


OF_AN_EXPORT = (Occasion.EXPORT, Occasion.AHEAD_OF_TIME)


class Function(Struct, frozen=True):
    """What was compiled. `compiles/functions.py` decides which compiles are of the same one."""

    id: Public
    """The same for all its compiles in one run, on every rank."""
    place: Frame | None = None
    """Its name and first line."""
    class_name: str | None = None
    lineage: tuple[object, ...] = ()
    """The same in another run, in another checkout and after edits."""
    wraps: Frame | None = None
    """For a decorator's wrapper, the function that it was compiled for."""
    label: Public | None = None
    """What to call a function that has no place."""
    serves: tuple["Function", ...] = ()
    """Where several compiles of a decorator's wrapper are spoken of together, the functions that it was around."""

    @property
    def shown_place(self) -> Frame | None:
        """The user knows a decorated function by its own file, and not by the decorator's."""
        return self.wraps or self.place


UNKNOWN_FUNCTION = Function(Public("unknown"), label=Public("a function"))


class Artifact(Struct):
    """A payload that gets a file of its own in the report."""

    name: Annotated[str, Holds.ARTIFACT]
    stem: str
    """The start of its file's name."""
    payload: Payload
    size: int
    id: CompileId = NO_ID
    attempt: int | None = None
    shelf: Public | None = None
    """The folder for an artifact that is not filed by its compile id."""
    is_json: bool = False
    number: int = 0
    """Its position among the artifacts of its rank."""
    damaged: bool = False
    backward: bool = False
    piece: str | None = None
    region: str | None = None
    """The part of a graph that it belongs to, where Inductor compiles only marked regions."""
    stack: Stack = ()
    """The stack that asked for the graph which this artifact begins. It is set only under no compile id."""


def text_of(artifact: Artifact | None, read: Read) -> str:
    return read(artifact.payload).decode(errors="replace") if artifact else ""


class LoggedLink(NamedTuple):
    label: str
    address: str


class Metrics(Struct):
    """Each of `seconds`, `backend`, `inductor` and `codegen` lies inside the one before it."""

    seconds: float | None = None
    backend: float | None = None
    inductor: float | None = None
    codegen: float | None = None
    before_restart: float | None = None
    cuda_graphs: float | None = None
    guard_seconds: float | None = None
    """The time of one cold check of the guards."""
    start: float | None = None
    ops: int | None = None
    nodes: int | None = None
    inputs: int | None = None
    guards: int | None = None
    shape_guards: int | None = None
    cache_size: int | None = None
    accumulated_cache_size: int | None = None
    gave_code: bool | None = None
    in_microseconds: bool = False
    """Whether the times were logged in microseconds, as they are from torch 2.6 on."""
    restart_reasons: Private[tuple[str, ...]] = ()
    compliant_ops: tuple[Operator, ...] | None = None
    non_compliant_ops: tuple[Operator, ...] | None = None
    listing: Annotated[str, Holds.METRICS] = ""
    """Every logged field except the nulls and the configs, one to a line."""


class Operation(Struct, frozen=True):
    name: Operator
    nanoseconds: float | None
    outputs: Shapes


class InductorGraph(Struct):
    """The facts about one of Inductor's graphs by which ranks are compared."""

    id: CompileId
    attempt: int | None
    backward: bool
    schedule: tuple[Operator, ...] | None = None
    emitted: tuple[Operator, ...] | None = None
    """The collectives and waits in the output code."""
    operations: tuple[Operation, ...] | None = None


class Records(Struct, eq=False):
    """All that was logged under one compile id, or under none."""

    artifacts: Private[list[Artifact]] = []
    links: Private[list[LoggedLink]] = []
    spans: list[Span] = []
    inputs: list[Tensor] = []
    parameter_address: int | None = None
    """The address of the first parameter among the inputs. It tells whether two compiles were of one module."""
    symbols: list[Symbol] = []
    specializations: list[Specialization] = []
    shape_guards: list[ShapeGuard] = []
    guard_failures: list[GuardFailure] = []
    breaks: list[GraphBreak] = []
    failures: list[Failure] = []
    caches: list[CacheLookup] = []
    cudagraph_skips: list[CudagraphSkip] = []
    notices: list[Notice] = []
    export_issues: list[ExportIssue] = []
    exports: list[Export] = []
    notes: Private[list[str]] = []
    """Sentences on anything else that torch logged here. Backticks mark code."""
    kernel_times: Private[list[KernelTime]] = []
    graphs: list[InductorGraph] = []
    forward: list[Metrics] = []
    backward: list[Metrics] = []
    runtime: list[Metrics] = []
    configs: Private[dict[str, str]] = {}
    quotes: Private[dict[str, Stack]] = {}
    """By a graph's name, the lines of source that its comments quote."""
    quote_counts: tuple[int, ...] = ()
    """How often Dynamo's graph quotes each of its lines: once for each layer, or each round of a loop."""

    @property
    def has_traced(self) -> bool:
        has_output = any(artifact.name.endswith(("_graph", "_code", "_program")) for artifact in self.artifacts)
        return bool(has_output or self.exports or self.export_issues or self.failures or self.forward)

    def artifact(self, *names: str) -> Artifact | None:
        """The last artifact with the first of these names, or failing that with the second, and so on."""
        for name in names:
            for artifact in reversed(self.artifacts):
                if artifact.name == name:
                    return artifact
        return None


class Compile(Records, eq=False):
    id: CompileId = NO_ID
    key: Public = Public()
    """Unique in the report, which the id is not."""
    number: int = 0
    """The number in the name of its page. These numbers continue those of the artifacts."""
    status: Status = Status.UNFINISHED
    place: Frame | None = None
    """The name and first line of the function, as logged."""
    self_class: str | None = None
    """The class of `self`, if the guards name it."""
    wrapped_class: str | None = None
    """The class of the first of `*args`, or of the module that torch wrapped in a function of its own."""
    occasion: Occasion = Occasion.FIRST
    function: Function = UNKNOWN_FUNCTION
    stack: Stack = ()
    attempt: int = 0
    seconds: float | None = None
    forward_seconds: float | None = None
    phases: dict[Phase, float] = {}
    nested: bool = False
    """It ran inside another compile, whose time includes its own."""
    limit: Limit | None = None
    """The recompile limit that it hit."""
    was_interrupted: bool = False
    pid: int | None = None
    """Only if several processes of the rank compiled."""
    calls: int | None = None
    run_seconds: float | None = None
    """Its run time in a profile, with the backward and without the compiles that it calls."""

    @property
    def metrics(self) -> Metrics | None:
        return self.forward[-1] if self.forward else None

    @property
    def is_recompile(self) -> bool:
        return self.occasion is Occasion.RECOMPILE

    @property
    def hit_limit(self) -> bool:
        return self.limit is not None

    @property
    def graph(self) -> Artifact | None:
        return self.artifact("dynamo_output_graph", "compiled_autograd_graph")

    @property
    def guards(self) -> Artifact | None:
        return self.artifact("dynamo_cpp_guards_str", "dynamo_guards")


class Lookup(NamedTuple):
    cache: Cache
    outcome: Outcome


class Collectives(Struct, frozen=True):
    names: tuple[Operator, ...]


class InputShapes(Struct, frozen=True):
    tensors: tuple[Shapes, ...]


class Operations(Struct, frozen=True):
    number: int
    hash: Public


class Sketch(NamedTuple):
    """The outline of a traced graph by which ranks are compared."""

    collectives: Collectives
    inputs: InputShapes
    operations: Operations


class CompileSummary(Struct, eq=False):
    """What is needed of a compile beyond its own page: to list it, link to it and compare it between ranks."""

    key: Public
    id: CompileId
    attempt: int
    number: int
    status: Status
    function: Function
    user_place: Frame | None
    """The function's place, unless it is a library's: then the user's line that led to it."""
    seconds: float | None
    start: int | None
    is_recompile: bool
    nested: bool
    graph: Artifact | None
    lookups: tuple[Lookup, ...]
    graphs: tuple[InductorGraph, ...]
    is_a_fragment: bool
    pid: int | None
    compliant_ops: tuple[Operator, ...] = ()
    non_compliant_ops: tuple[Operator, ...] = ()
    calls: int | None = None
    run_seconds: float | None = None
    sketch: Sketch | None = None
    reason: Public = Public()
    """A hash of what it recompiled for. This and the sketch are only set in a job."""
