"""What the log shows of recompiles, and of the limit on them."""

from msgspec import Struct

from tracepage.model.compile import Artifact, CompileId
from tracepage.model.finding import Finding
from tracepage.model.reasons import GuardFailure
from tracepage.model.shapes import Specialization
from tracepage.model.stack import Stack
from tracepage.model.text import Private, Property, Public, Term


class Blamed(Struct, frozen=True):
    """A recompile, and the failed guard that explains it."""

    id: CompileId
    guard: GuardFailure


class GuardDifference(Struct, kw_only=True):
    """How a compile's guards differ from those of the one before."""

    earlier: CompileId
    later: CompileId
    differs: bool
    lost: Private[list[str]]
    gained: Private[list[str]]


class Course(Term):
    """How a run of recompiles stood when the log ended."""

    SETTLED = "settled"
    """What changed has become dynamic, or has only a few values."""
    ONCE = "once"
    PAUSED = "paused"
    """The log continues for a long time without another recompile."""
    ONGOING = "ongoing"
    UNKNOWN = "unknown"
    STOPPED = "stopped"
    """Torch refused to go on."""


class Recompiled(Struct, kw_only=True):
    times: int
    """The number of recompiles on one rank, without the attempts that torch refused."""
    blamed: list[Blamed]
    """Empty if torch logged no reason."""
    called_from: Stack
    guards_before: Artifact | None
    guards_after: Artifact | None
    values: list[Property] = []
    """The distinct values of the changing variable, in order."""
    has_last_value: bool = False
    lacks_values: bool = False
    """Whether any value before the last one is missing from the log."""
    subject_in_words: Public | None = None
    """A description of what changed, if torch's name for it is not one of the user's."""
    course: Course = Course.UNKNOWN
    pinned_by: Specialization | None = None
    """Set if torch made the value dynamic, but the code needed its exact value."""
    difference: GuardDifference | None = None

    @property
    def guards(self) -> list[GuardFailure]:
        return [blamed.guard for blamed in self.blamed]


class HitLimit(Struct, kw_only=True):
    compiles: int
    raised: bool
    main_reason: Finding[Recompiled] | None
    has_reasons: bool
    called_from: Stack
