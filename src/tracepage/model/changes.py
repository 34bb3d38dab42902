"""What changed between two runs."""

from typing import NamedTuple

from msgspec import Struct

from tracepage.model.analysis import Analysis
from tracepage.model.compile import Artifact, CompileSummary, Function
from tracepage.model.finding import AnyFinding
from tracepage.model.profile import Activity
from tracepage.model.reasons import BypassReason, Cache, KeyDifference
from tracepage.model.recording import Gap
from tracepage.model.text import Operator, Private, Public, Term, Version


class SettingChange(NamedTuple):
    name: str
    before: Private[list[str]]
    after: Private[list[str]]
    """The values that it had, as JSON."""


class VersionChange(NamedTuple):
    product: Public
    before: Version
    after: Version


class RankPair(Struct, frozen=True):
    before: int | None
    after: int | None


class FunctionChange(Struct, frozen=True):
    example: CompileSummary
    example_rank: int | None
    is_in_after: bool
    compiles: tuple[int, int]
    seconds: tuple[float | None, float | None]


class GraphChange(Struct, frozen=True):
    ranks: RankPair
    before: CompileSummary
    after: CompileSummary


class LoneGraph(Struct, frozen=True):
    """A graph for which the other run has no counterpart."""

    rank: int | None
    compile: CompileSummary


class SectionGraphChange(Struct, frozen=True):
    ranks: RankPair
    section: Public
    label: Public
    before: Public | None
    after: Public
    texts: tuple[Artifact | None, Artifact | None]


class Loss(Term):
    BYPASSED = "bypassed"
    GUARDS_FAILED = "guards failed"
    GONE = "gone"
    OTHER_KEY = "other key"


class LostLookup(Struct, frozen=True):
    loss: Loss
    bypass_reason: BypassReason | None = None
    differences: tuple[KeyDifference, ...] = ()


class LostEntry(Struct, frozen=True):
    """The later run did not get from a cache what the earlier run had put there."""

    rank: int | None
    compile: CompileSummary
    cache: Cache
    lookups: list[LostLookup]


class Spent(NamedTuple):
    calls: float = 0
    seconds: float = 0


class RunChange(Struct, frozen=True):
    subject: Function | Operator
    before: Spent
    after: Spent


class Speedup(Struct, frozen=True, kw_only=True):
    ratio: float
    """The earlier time over the later one."""
    spread: tuple[float, float] | None
    """The lowest and the highest ratio of a usual step of one run to one of the other. None with too few steps."""
    is_beyond_chance: bool
    is_the_same_work: bool
    """Both ran the same graphs, kernels and operators."""


class RunChanges(Struct, kw_only=True):
    is_per_step: bool
    """If False, the figures are those of the whole profiles."""
    was_eager: bool
    seconds: tuple[float, float]
    tuned_seconds: tuple[float, float]
    speedup: Speedup
    is_slower: bool
    """Whether the later run is slower by enough for a warning, and by more than chance."""
    parts: dict[Activity, tuple[float, float]]
    functions: list[RunChange]
    kernels: list[RunChange]


class BlindSpot(Term):
    """Why one run's input could not show a finding of the other's."""

    CONSOLE = "console text"
    OLD_TORCH = "older torch"
    NO_PROFILE = "no profile"
    NOT_MEASURED = "not measured"


class OneSided(Struct, frozen=True):
    finding: AnyFinding
    is_in_after: bool
    why: BlindSpot


class Changes(Struct, kw_only=True):
    before: Analysis
    after: Analysis
    new: list[AnyFinding]
    fixed: list[AnyFinding]
    not_reached: list[AnyFinding]
    """Findings that the later run lacks, but which it did not get far enough to show."""
    no_longer_compiled: list[AnyFinding]
    """Findings that the later run lacks because it does not compile the code that had them."""
    one_sided: list[OneSided]
    compiles_less: bool
    """Whether the later run compiles so much less that it deserves a warning."""
    recounted: list[tuple[AnyFinding, AnyFinding]]
    versions: list[VersionChange]
    config: list[SettingChange]
    config_is_logged: bool
    functions: list[FunctionChange]
    graphs: list[GraphChange | SectionGraphChange]
    graphs_added: list[LoneGraph]
    graphs_removed: list[LoneGraph]
    lost_entries: list[LostEntry]
    run_time: RunChanges | None

    @property
    def is_empty(self) -> bool:
        findings = (self.new, self.fixed, self.not_reached, self.no_longer_compiled, self.one_sided, self.recounted)
        graphs = (self.graphs, self.graphs_added, self.graphs_removed)
        return not any((*findings, *graphs, self.versions, self.config, self.lost_entries, self.compiles_less))

    @property
    def torch_differs(self) -> bool:
        """Whether the runs used different versions of torch. Console text only hints at one, and does not count."""
        sides = (side.ranks[0] for side in (self.before, self.after))
        return len({rank.release for rank in sides if Gap.CONSOLE_ONLY not in rank.gaps}) > 1

    @property
    def is_in_doubt(self) -> bool:
        return bool(self.not_reached or self.before.verdict.losses or self.after.verdict.losses)
