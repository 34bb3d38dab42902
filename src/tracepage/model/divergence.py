"""How the ranks of a job compare."""

from typing import NamedTuple

from msgspec import Struct

from tracepage.model.compile import Artifact, Collectives, CompileSummary, InputShapes, Lookup, Operations
from tracepage.model.text import Operator, Shapes, Term


class Check(Term):
    SEQUENCE = "Compile sequence"
    GRAPHS = "Graphs and their inputs"
    CACHES = "Cache hits and misses"
    SCHEDULES = "Collective schedules"
    PARITY = "Collectives and their waits"
    TENSORS = "Tensor metadata"
    ESTIMATES = "Runtime estimates"
    ORDER = "Graph execution order"


class Collective(Struct, frozen=True):
    name: Operator


class Outputs(Struct, frozen=True):
    operation: Operator
    tensors: Shapes


class Fault(Term):
    NO_WAIT = "collectives without a wait"
    UNMATCHED = "collectives in only one of schedule and code"


class Faults(Struct, frozen=True):
    fault: Fault
    number: int


class Estimate(Struct, frozen=True):
    times_the_median: float


Step = Collectives | InputShapes | Operations | Lookup | Collective | Outputs | Faults | Estimate | CompileSummary
"""One item of what a check compares."""


class GraphPair(Struct, frozen=True):
    """The same graph on two ranks."""

    usual_rank: int
    usual: Artifact | None
    odd_rank: int
    odd: Artifact | None


class CheckResult(Struct, kw_only=True):
    check: Check
    norm: list[int]
    """The ranks of the largest group that agrees. It is empty if no rank logged the data."""
    odd_groups: list[list[int]]
    unlogged: list[int]
    shared_fault: Faults | None


class GridCell(Struct, frozen=True):
    rank: int
    compile: CompileSummary | None
    differs: bool
    graphs: GraphPair | None


class GridRow(Struct, frozen=True):
    example: CompileSummary
    cells: list[GridCell]


class RankEstimate(NamedTuple):
    seconds: float
    rank: int


class EstimateRange(Struct, frozen=True):
    example: CompileSummary
    fastest: RankEstimate
    slowest: RankEstimate


class Comparison(Struct, kw_only=True):
    groups: list[list[int]]
    """Ranks that behaved alike in every check. The largest group comes first, and is the norm."""
    checks: list[CheckResult]
    grid: list[GridRow]
    """A row for each compile, and a cell for each of the largest groups."""
    estimates: list[EstimateRange]
    stragglers: list[int]
    ended_early: list[int]
