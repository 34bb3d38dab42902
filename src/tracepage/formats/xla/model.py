"""What PyTorch/XLA logged: the cuts of its lazy graph, and the graphs."""

from typing import NamedTuple

from msgspec import Struct

from tracepage.model.compile import Artifact
from tracepage.model.stack import Frame, Stack
from tracepage.model.text import Operator, Private, Public, Shapes, Term

NAME = Public("xla")


class Trigger(Term):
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
    trigger: Trigger
    hash: Public | None
    stack: Stack
    stack_is_cut: bool = False
    trigger_text: Private[str | None] = None


class Callee(NamedTuple):
    how: str
    """Such as "body"."""
    callee: str
    line: int


class Computation(Struct, frozen=True):
    name: str
    line: int
    instructions: int
    calls: tuple[Callee, ...]


class SourceUse(NamedTuple):
    instructions: int
    first_line: int
    """In the graph's text."""


class Graph(Struct):
    hash: Public
    name: Private[str | None] = None
    inputs: int | None = None
    outputs: int | None = None
    memory: dict[Public, float | None] = {}
    """In bytes."""
    syntax: Public | None = None
    artifact: Artifact | None = None
    instructions: int | None = None
    opcodes: Private[dict[str, int] | None] = None
    input_shapes: tuple[Shapes, ...] = ()
    output_shapes: tuple[Shapes, ...] = ()
    computations: Private[tuple[Computation, ...]] = ()
    sources: Private[dict[Frame, SourceUse] | None] = None
    sharding: Private[tuple[str, ...]] = ()


class XlaRun(Struct):
    blocks: list[Cut] = []
    """From the debug output."""
    dumps: list[Cut] = []
    graphs: dict[Public, Graph] = {}
    advice: dict[str, str] = {}
    unlowered: list[Operator] = []
    fallbacks: dict[Stack, int] = {}
    metrics: dict[str, dict[Public, str]] = {}
    counters: dict[Operator, int] = {}

    def graph(self, graph_hash: Public) -> Graph:
        if graph_hash not in self.graphs:
            self.graphs[graph_hash] = Graph(graph_hash)
        return self.graphs[graph_hash]
