"""What torch logged about why a compile happened, broke, failed or missed a cache."""

from typing import Annotated, NamedTuple

from msgspec import Struct

from tracepage.model.stack import Frame, Stack
from tracepage.model.text import Constant, Holds, Private, Property, Term, Variable

BypassReason = Annotated[str, Holds.BYPASS]
ComponentName = Annotated[str, Holds.COMPONENT]


class Change(Term):
    SIZE = "size"
    STRIDE = "stride"
    RANK = "rank"
    DTYPE = "dtype"
    DEVICE = "device"
    DISPATCH_KEYS = "dispatch keys"
    REQUIRES_GRAD = "requires_grad"
    GLOBAL_STATE = "global state"
    CONSTANT = "constant"
    GLOBAL = "global"
    LENGTH = "length"
    KEYS = "keys"
    TYPE = "type"
    IDENTITY = "identity"
    ATTRIBUTE = "attribute"
    ALIASING = "aliasing"
    CONDITION = "condition"
    UNKNOWN = "unknown"


class GuardFailure(NamedTuple):
    """The first guard that failed for one earlier compile of the function."""

    entry: Property
    """The id of that compile."""
    text: Private[str]
    change: Change
    subject: Variable = ""
    dimension: int | None = None
    old: Property | None = None
    new: Property | None = None
    stack: Stack = ()
    hint: Private[str | None] = None
    """What torch says of this guard, in its comment or after it."""

    @property
    def what_changed(self) -> tuple[Change, str, int | None]:
        return self.change, self.subject, self.dimension


class GraphBreak(NamedTuple):
    reason: Annotated[str, Holds.BREAK]
    site: Frame | None = None
    stack: Stack = ()
    explanation: Private[str | None] = None
    hints: Private[tuple[str, ...]] = ()
    context: Private[str | None] = None
    url: Annotated[str | None, Holds.REGISTRY] = None
    effect: Private[str | None] = None
    """A further break that this one led to, such as "graph break in loop"."""
    inside: Private[str | None] = None
    """The operator that takes a function, such as `checkpoint`, in whose function the break is."""
    lead: Private[str | None] = None
    """The line that fingerprints use in place of `reason`, if the two differ."""
    attempt: int = 0
    inferred: bool = False
    """The log has no record of this break; it shows in a restart or a resume function."""


class Failure(Struct):
    type: Annotated[str | None, Holds.ERROR] = None
    message: Private[str] = ""
    stack: Stack = ()
    """The user's code that was being traced."""
    traceback: Stack = ()
    suppressed: bool = False
    backward: bool = False
    is_inferred: bool = False
    """No record tells of it, but a compile's steps ended without a result."""
    at_run_time: bool = False
    """Compiled code raised it while running, so the program failed but no compile did."""


class Setback(Term):
    """What became of the CUDA graphs that the program asked for."""

    SKIPPED = "skipped"
    CUT = "cut"
    RECORDED_AGAIN = "recorded again"
    NOT_REPLAYED = "not replayed"


class CudagraphSkip(Struct, frozen=True):
    reason: Private[str]
    stack: Stack
    setback: Setback = Setback.SKIPPED
    pieces: int | None = None
    """How many pieces the graph was cut into."""
    recorded: int | None = None
    """How many of those pieces are CUDA graphs."""


class Notice(Struct, frozen=True):
    """A warning of the compiler's, which only the terminal has."""

    text: Private[str]


class KernelTime(NamedTuple):
    name: str
    seconds: float


class Cache(Term):
    INDUCTOR = "Inductor"
    AOT_AUTOGRAD = "AOTAutograd"
    PRECOMPILE = "Precompile"


class Outcome(Term):
    HIT = "hit"
    MISS = "miss"
    BYPASS = "bypass"


class Component(Struct, frozen=True):
    hash: str
    value: Constant


class CacheKey(Struct, frozen=True):
    """A key has hundreds of components, nearly all the same in every key, so each keeps only its difference."""

    shared: dict[str, Component]
    own: dict[str, Component | None]

    def component(self, name: str) -> Component | None:
        return self.own[name] if name in self.own else self.shared.get(name)


class CacheLookup(Struct):
    cache: Cache
    outcome: Outcome
    backward: bool = False
    key: str | None = None
    guard_miss: bool = False
    reason: BypassReason | None = None
    seconds: float | None = None
    """The time that a hit saved, or that compiling took after a miss."""
    components: Private[CacheKey | None] = None


class KeyDifference(Struct, frozen=True):
    """A component in which two keys differ. None stands for one that is absent."""

    component: ComponentName
    before: Constant | None
    after: Constant | None
