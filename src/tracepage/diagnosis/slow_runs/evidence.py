"""What a log and a profile show of time that is lost at run time."""

from msgspec import Struct

from tracepage.model.compile import Artifact
from tracepage.model.profile import Activity, Timed
from tracepage.model.stack import Frame
from tracepage.model.text import Operator


class Share(Struct, kw_only=True):
    share: float
    """The share of the profile's time."""
    ranks: tuple[int, ...] = ()
    """The ranks that this time is from, if it is not the whole job's."""
    example_rank: int | None = None
    """The one rank, among several, that the other figures are from."""


class SlowFallback(Share, kw_only=True):
    operator: Operator
    code: Artifact | None
    line: int


class TimeOutside(Share, kw_only=True):
    activity: Activity
    operators: list[Timed] = []
    is_an_optimizers: bool = False
    can_be_fused: bool = False
    """The optimizer takes `fused=True`."""
    function: Frame | None = None
    """The function that called most of these operators, if the profile has stacks."""
    has_given_up: bool = False
    """Torch runs some function uncompiled, and its operators may be among these."""
    is_given_up: bool = False
    """Whether torch runs `function` itself uncompiled."""
    is_excluded: bool = False
    """They ran under `torch.compiler.disable`, at the finding's place."""
    nothing_compiled_ran: bool = False
    has_stacks: bool = False


class Overhead(Share, kw_only=True):
    per_call: float
    guards_per_call: float
    work_per_call: float
    is_replayed: bool
    has_skipped_cuda_graphs: bool


class DeviceCopy(Struct, frozen=True):
    """The finding's place is all that there is to it."""


class SlowGuards(Struct, frozen=True):
    seconds: float
    guards: int | None


class TinyGraphs(Struct, kw_only=True):
    graphs: int
    usual_operations: int


class Tuned(Struct, kw_only=True):
    operators: int
    choices: int
    kept: int
    """The number of operators for which the library's kernel was the fastest."""
