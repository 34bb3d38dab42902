"""What the logs show of ranks that differ."""

from msgspec import Struct

from tracepage.model.compile import CompileSummary
from tracepage.model.divergence import Check, GraphPair, Step
from tracepage.model.finding import AnyFinding


class SequenceDifference(Struct, kw_only=True):
    """Where a group's compiles first differ from those of the norm. None stands for no more compiles."""

    ranks: list[int]
    position: int
    own: CompileSummary | None
    usual: CompileSummary | None
    reason: AnyFinding | None = None
    """The finding that explains the difference, either on this group or on the norm."""
    reason_is_the_norms: bool = False


class StepDifference(Struct, kw_only=True):
    """Where a group first differs from the norm in another check. None stands for no more steps."""

    ranks: list[int]
    compile: CompileSummary | None
    position: int
    own: Step | None
    usual: Step | None


class Diverged(Struct, kw_only=True):
    check: Check
    norm: list[int]
    odd_rank: int
    """The lowest rank of the largest odd group, which stands for the others."""
    place_rank: int
    """The rank in whose log the finding's place is."""
    graphs: GraphPair | None
    sequences: list[SequenceDifference] = []
    steps: list[StepDifference] = []
    more_groups: int = 0
    is_a_tie: bool = False
    """Whether both groups have as many ranks and as much trouble, so that either may be the odd one."""
    consequences: list[Check] = []
    """The checks that differ only because one side lacks a compile."""
