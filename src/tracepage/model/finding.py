"""One answer, as data. Its topic under `diagnosis/` makes its words, and `urls.py` its links."""

from collections.abc import Sequence
from typing import Annotated, Generic, TypeVar

from msgspec import Struct

from tracepage.model.compile import Function
from tracepage.model.stack import Frame
from tracepage.model.text import Holds, Public, Term, Variable, short_hash

Evidence = TypeVar("Evidence", covariant=True)


class Kind(Term):
    FAILURE = "failure"
    UNFINISHED = "unfinished"
    GRAPH_BREAK = "graph-break"
    RECOMPILE = "recompile"
    RECOMPILE_LIMIT = "recompile-limit"
    SPECIALIZATION = "specialization"
    SLOW_COMPILE = "slow-compile"
    SLOW_RUN = "slow-run"
    UNCOMPILED = "uncompiled"
    WRONG_RESULT = "wrong-result"
    CUDAGRAPH_SKIP = "cudagraph-skip"
    CACHE_MISS = "cache-miss"
    CACHE_BYPASS = "cache-bypass"
    EXPORT = "export"
    RANK_DIVERGENCE = "rank-divergence"
    XLA_RECOMPILE = "xla-recompile"
    XLA_HOST_SYNC = "xla-host-sync"
    XLA_FALLBACK = "xla-fallback"


class Severity(Term):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"

    @property
    def order(self) -> int:
        """The gravest comes first."""
        return list(Severity).index(self)


class Trait(Term):
    """What other reasoning may know of a cause, so that it never asks for one by name."""

    BOUNDED = "bounded"
    """What changes has only a few values."""
    ENDLESS = "endless"
    """What changes never comes back to an earlier value."""
    ONE_CURE_FOR_ALL = "one cure for all"
    """One cure ends all the findings of this cause that have the same value in the blank `what`, wherever they are."""
    FROM_SHARING = "from sharing"
    """It comes when different modules run through one compiled function, as they do after a graph break."""
    OUTLIVES_A_BREAK = "outlives a break"
    """It comes from how the program compiles, so it stays when a graph break before it is cured."""
    HANDED_DOWN = "handed down"
    """What changes is often an argument that each function hands on to the next."""
    VALUES_SAY_NOTHING = "values say nothing"
    """The values in its guard would mean nothing to a reader."""
    AT_THE_CALL = "at the call"
    """It belongs to the user's call of a library, and not to the lines beneath that call."""
    AROUND_THE_BLOCKS = "around the blocks"
    """Its line is inside a block of the model, but is a problem only because of what calls that block."""
    NEEDS_ONE_GRAPH = "needs one graph"
    """Its line traces well if the whole model is one graph, so it shows only after a break or in a compiled block."""
    IN_A_HOOK = "in a hook"
    """Its line is in a module's hook, which stays outside if only the module's `forward` is compiled."""
    ASKED_FOR = "asked for"
    """The program asked for this break or this error."""
    ERROR_NOT_LOGGED = "error not logged"
    """The log shows that something raised, and only the console says what."""
    ONLY_A_CATEGORY = "only a category"
    """It tells which part of torch failed, and not why."""
    AT_RUN_TIME = "at run time"
    """The program raised, and no compile did."""


class ActionKind(Term):
    SETTING = "setting"
    ARGUMENT = "argument"
    EDIT = "edit"
    PLACE = "place"


class Offer(Struct, frozen=True, kw_only=True):
    """A cure that fits one finding."""

    name: Public
    text: Public
    """The cure's words and what it gives up, with the blanks not yet filled in."""
    is_safe: bool
    action: ActionKind | None
    edits_the_line: bool
    tried: Public | None = None
    """How it went when `fix` tried it on this program."""
    is_in_the_patch: bool = False


class Diagnosis(Struct, frozen=True, kw_only=True):
    """A cause as it applies to one finding. The blanks in its texts are filled in after redaction."""

    cause: Public | None = None
    """None if no known cause fits."""
    phrase: Public = Public()
    explanation: Public = Public()
    why_normal: Public = Public()
    is_normal: bool = False
    traits: frozenset[Trait] = frozenset()
    cures: tuple[Offer, ...] = ()
    """The best first."""
    blanks: dict[Public, Variable | int] = {}


class Finding(Struct, Generic[Evidence], kw_only=True, eq=False):
    kind: Kind
    severity: Severity
    diagnosis: Diagnosis
    evidence: Evidence
    identity: Annotated[str, Holds.IDENTITY] = ""
    """What makes it the same finding in another run. `diagnosis/fingerprints.py` sets it."""
    plain_identity: Annotated[str, Holds.IDENTITY]
    """The identity that its topic gave it. Baselines of the first release hold the hash of this one."""
    function: Function | None = None
    place: Frame | None
    count: int = 1
    seconds: float | None = None
    """The compile time that its cure would save."""
    run_seconds: float | None = None
    """The run time that a profile measured for it."""
    compiles: list[Public] = []
    """The keys of the compiles that show it."""
    ranks: list[int] = []
    root: Annotated[str | None, Holds.IDENTITY] = None
    """The identity of the finding that it follows from."""

    @property
    def cause(self) -> Public | None:
        return self.diagnosis.cause

    def has(self, trait: Trait) -> bool:
        return trait in self.diagnosis.traits

    def is_like(self, other: "Finding[object]") -> bool:
        """Whether both have the same kind and cause. One may then stand for the other, though it did not lead to it."""
        return (self.kind, self.cause) == (other.kind, other.cause)

    @property
    def caused_by(self) -> Public | None:
        return short_hash(self.root) if self.root else None

    @property
    def fingerprint(self) -> Public:
        return short_hash(self.identity)


AnyFinding = Finding[object]
Folded = dict[AnyFinding, list[AnyFinding]]
"""Each root, with its consequences."""


def folded(findings: Sequence[AnyFinding]) -> Folded:
    """Groups the findings under their roots. A finding whose root is not among them counts as a root."""
    roots = {finding.identity: finding for finding in findings if not finding.root}
    tree: Folded = {finding: [] for finding in findings if finding.root not in roots}
    for finding in findings:
        if finding.root in roots:
            tree[roots[finding.root]].append(finding)
    return tree
