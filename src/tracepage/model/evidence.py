"""What the log shows for each kind of finding about compiles."""

from msgspec import Struct

from tracepage.model.compile import Artifact, CompileId, Function
from tracepage.model.finding import Finding
from tracepage.model.reasons import BypassReason, Cache, Failure, GraphBreak, GuardFailure, KeyDifference
from tracepage.model.shapes import ExportIssue, Specialization
from tracepage.model.spans import Phase
from tracepage.model.stack import Frame, Stack
from tracepage.model.text import Constant, EventName, Private, Variable


class Failed(Struct, kw_only=True):
    failure: Failure
    called_from: Stack
    traceback: Artifact | None


class Unfinished(Struct, kw_only=True):
    running: list[EventName]
    """Outermost first."""
    phase: Phase | None
    backward: bool
    last_output: Artifact | None
    called_from: Stack


class Broke(Struct, kw_only=True):
    graph_break: GraphBreak
    """As it was first logged."""
    stacks: list[Stack]
    callers: list[Function]
    """Those that were being compiled when it was hit."""
    resumed: list[Function]
    uncompiled: Function | None
    """The first that torch gave up on because of it."""
    is_torchs_own: bool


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


class Recompiled(Struct, kw_only=True):
    times: int
    """On one rank."""
    blamed: list[Blamed]
    """Empty if torch logged no reason."""
    called_from: Stack
    guards_before: Artifact | None
    guards_after: Artifact | None
    is_once: bool
    """It happened at most once after each fresh start of the function."""
    went_dynamic: bool = False
    is_pinned: bool = False
    """What changed became a symbol, but the code needed its value."""
    pinned_at: Frame | None = None
    difference: GuardDifference | None = None
    after_failure_of: CompileId | None = None

    @property
    def guards(self) -> list[GuardFailure]:
        return [blamed.guard for blamed in self.blamed]


class HitLimit(Struct, kw_only=True):
    compiles: int
    raised: bool
    main_reason: Finding[Recompiled] | None
    called_from: Stack


class Specialized(Struct, kw_only=True):
    specialization: Specialization
    source: Variable
    values: list[Constant]
    is_an_error: bool
    """To export, and under `mark_dynamic`."""


class MissedCache(Struct, kw_only=True):
    cache: Cache
    nearest: CompileId
    """The compile whose key is most like this one."""
    settings: list[KeyDifference]
    consequences: list[KeyDifference]
    """The differences that follow from the graph and its inputs."""
    guard_miss: bool


class BypassedCache(Struct, kw_only=True):
    caches: list[Cache]
    reason: BypassReason


class ExportObstacle(Struct, kw_only=True):
    issue: ExportIssue
    program: Artifact | None
    partial_graph: Artifact | None
