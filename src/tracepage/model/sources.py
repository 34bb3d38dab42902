"""The user's files as far as they are known, and what became of their lines."""

from msgspec import Struct

from tracepage.model.compile import Artifact, CompileSummary
from tracepage.model.finding import AnyFinding
from tracepage.model.kernels import Kernel
from tracepage.model.stack import Frame
from tracepage.model.text import Public, Term


class Lowering(Struct):
    """A piece of generated code, with the graphs before it and the mappings after it."""

    pre_grad: Artifact | None
    post_grad: Artifact | None
    code: Artifact
    compile: Public | None
    mappings: Artifact | None = None
    stack_traces: Artifact | None = None
    cache_key: str | None = None


class Provenance(Struct):
    """Which source line became which node of one graph, and which generated code."""

    pre_grad: Artifact | None
    post_grad: Artifact | None
    code: Artifact
    sources: list[Frame]
    rows: list[list[list[int]]]
    """Lines that belong together: positions in `sources` from 1, then lines of each of the three artifacts."""
    compile: Public | None
    """The key of the compile."""


class Mark(Term):
    """The gravest first."""

    FAILED = "failed"
    BROKE = "broke"
    RECOMPILED = "recompiled"
    SPECIALIZED = "specialized"
    FLAGGED = "finding"
    KERNEL = "kernel"
    COMPILED = "compiled"


class SectionGraph(Struct, frozen=True):
    section: Public
    hash: Public


Reference = AnyFinding | CompileSummary | Kernel | Artifact | SectionGraph


class Line(Struct):
    place: Frame
    """Its `source` is the text, if that is known."""
    marks: dict[Mark, list[Reference]] = {}


class SourceFile(Struct):
    place: Frame
    """A frame that names the file, and has no line."""
    lines: dict[int, Line] = {}
    is_from_disk: bool = False
    is_stale: bool = False
    """The file on disk no longer says what the log quotes."""
