"""Why a compile happened, broke, failed or missed a cache."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tracepage.model.stack import Frame, Stack
from tracepage.model.words import Term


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

    entry: str
    text: str
    change: Change
    subject: str = ""
    dimension: int | None = None
    old: str | None = None
    new: str | None = None
    stack: Stack = ()

    @property
    def cause(self) -> tuple[Change, str, int | None]:
        return self.change, self.subject, self.dimension


class GraphBreak(NamedTuple):
    reason: str
    site: Frame | None = None
    stack: Stack = ()
    explanation: str | None = None
    hints: tuple[str, ...] = ()
    context: str | None = None
    url: str | None = None
    effect: str | None = None
    """A further break that this one led to, such as "graph break in loop"."""
    attempt: int = 0
    inferred: bool = False
    """The log has no record of this break; it shows in a restart or a resume function."""


@dataclass(slots=True)
class Failure:
    type: str | None = None
    message: str | None = None
    stack: Stack = ()
    """The user's code that was being traced."""
    traceback: Stack = ()
    suppressed: bool = False
    backward: bool = False


class Cache(Term):
    INDUCTOR = "Inductor"
    AOT_AUTOGRAD = "AOTAutograd"
    PRECOMPILE = "Precompile"


class Outcome(Term):
    HIT = "hit"
    MISS = "miss"
    BYPASS = "bypass"


class Component(NamedTuple):
    hash: str
    value: str


@dataclass(slots=True)
class CacheLookup:
    cache: Cache
    outcome: Outcome
    backward: bool = False
    key: str | None = None
    guard_miss: bool = False
    reason: str | None = None
    seconds: float | None = None
    """Saved by a hit, or taken after a miss."""
    # A key has hundreds of components, nearly all the same in every key, so only the difference is kept.
    shared: dict[str, Component] = field(default_factory=dict)
    own: dict[str, Component | None] = field(default_factory=dict)

    def component(self, name: str) -> Component | None:
        return self.own[name] if name in self.own else self.shared.get(name)
