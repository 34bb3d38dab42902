"""One answer: what happened, where, what it cost and what to do."""

from dataclasses import dataclass, field

from tracepage.model.compile import Link
from tracepage.model.stack import Frame, Stack
from tracepage.model.words import Term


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


@dataclass(slots=True)
class Finding:
    """In `title`, `detail` and `advice`, backticks mark code."""

    kind: Kind
    severity: Severity
    identity: tuple[object, ...]
    """What makes it the same finding in another run: no line numbers, folders or wording."""
    title: str
    detail: str
    advice: str
    place: Frame | None
    count: int = 1
    seconds: float | None = None
    compiles: list[str] = field(default_factory=list)
    ranks: list[int] = field(default_factory=list)
    stacks: list[tuple[str, Stack]] = field(default_factory=list)
    listings: list[tuple[str, str]] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    fingerprint: str = ""
    page: str = ""
    home: str = ""
    """The folder that its page and links are relative to."""
    source_home: str = ""
    """From there, the folder that has the source view of its place."""
