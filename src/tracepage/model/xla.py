"""What PyTorch/XLA logged: the cuts of its lazy graph, and the graphs."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tracepage.model.compile import Artifact
from tracepage.model.stack import Frame, Stack
from tracepage.model.words import Term


class Cause(Term):
    SYNC = "explicit sync"
    LOADER = "end of a data loader step"
    PROFILER = "end of a profiled step"
    DYNAMO_INPUTS = "Dynamo flushed its inputs"
    DYNAMO_COMPILE = "Dynamo compiled a graph"
    DYNAMO_RUN = "Dynamo ran a compiled graph"
    STEP = "end of torch_xla.compile"
    PENDING = "work left before torch_xla.compile"
    READ = "value read before the sync"
    UNKNOWN = "other"


class Event(Term):
    COMPILE = "compile"
    RUN = "run"
    REFUSED = "refused"
    """A cut that `full_graph=True` did not allow."""


class Cut(NamedTuple):
    event: Event
    cause: Cause
    hash: str | None
    stack: Stack
    stack_is_cut: bool = False
    cause_text: str | None = None


class Computation(NamedTuple):
    name: str
    line: int
    instructions: int
    calls: tuple[tuple[str, str], ...]
    """Pairs such as ("body", name)."""


@dataclass(slots=True)
class Graph:
    hash: str
    name: str | None = None
    inputs: int | None = None
    outputs: int | None = None
    memory: dict[str, float | None] = field(default_factory=dict)
    """In GiB."""
    syntax: str | None = None
    artifact: Artifact | None = None
    opcodes: dict[str, int] | None = None
    input_shapes: tuple[str, ...] = ()
    output_shapes: tuple[str, ...] = ()
    computations: tuple[Computation, ...] = ()
    sources: dict[Frame, tuple[int, int]] = field(default_factory=dict)
    """For each source line, its count of instructions and the graph's line of the first."""
    sharding: tuple[str, ...] = ()

    @property
    def instructions(self) -> int | None:
        return None if self.opcodes is None else sum(self.opcodes.values())


@dataclass(slots=True)
class XlaRun:
    blocks: list[Cut] = field(default_factory=list)
    """From the debug output."""
    dumps: list[Cut] = field(default_factory=list)
    graphs: dict[str, Graph] = field(default_factory=dict)
    advice: dict[str, str] = field(default_factory=dict)
    unlowered: list[str] = field(default_factory=list)
    fallbacks: dict[Stack, int] = field(default_factory=dict)
    metrics: dict[str, dict[str, str]] = field(default_factory=dict)
    counters: dict[str, int] = field(default_factory=dict)

    def graph(self, graph_hash: str) -> Graph:
        if graph_hash not in self.graphs:
            self.graphs[graph_hash] = Graph(graph_hash)
        return self.graphs[graph_hash]
