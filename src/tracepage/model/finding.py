"""One answer, as data. `reporting/wording` makes its words, and `reporting/urls.py` its links."""

from typing import Annotated, Generic, TypeVar

from msgspec import Struct

from tracepage.model.compile import Function
from tracepage.model.stack import Frame
from tracepage.model.text import Holds, Own, Term, short_hash

Evidence = TypeVar("Evidence", covariant=True)


class Kind(Term):
    FAILURE = "failure"
    UNFINISHED = "unfinished"
    GRAPH_BREAK = "graph-break"
    RECOMPILE = "recompile"
    RECOMPILE_LIMIT = "recompile-limit"
    SPECIALIZATION = "specialization"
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


class Finding(Struct, Generic[Evidence], kw_only=True, eq=False):
    kind: Kind
    severity: Severity
    cause: Own | None
    """The name of its entry in the catalogue."""
    evidence: Evidence
    identity: Annotated[str, Holds.IDENTITY]
    """What makes it the same finding in another run: no line numbers, folders or wording."""
    function: Function | None = None
    place: Frame | None
    count: int = 1
    seconds: float | None = None
    compiles: list[Own] = []
    """Their keys."""
    ranks: list[int] = []

    @property
    def fingerprint(self) -> Own:
        return short_hash(self.identity)


AnyFinding = Finding[object]
