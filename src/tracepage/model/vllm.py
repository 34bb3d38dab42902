"""vLLM splits a model's graph into pieces, and compiles each for several ranges of sizes."""

from msgspec import Struct

from tracepage.model.compile import Artifact, CompileSummary


class Pass(Struct, frozen=True):
    before: Artifact | None
    after: Artifact
    has_changed: bool


class Piece(Struct, kw_only=True):
    """One piece of the graph, as compiled for one range of sizes."""

    name: str
    graph: Artifact | None = None
    code: Artifact | None = None
    passes: list[Pass] = []


class SizeRange(Struct, frozen=True):
    first: str
    last: str
    is_a_compile_size: bool
    """It is one of the `compile_sizes`, for which vLLM compiles code of its own."""


class CompileCall(Struct, kw_only=True):
    compile: CompileSummary | None
    settings: dict[str, str] = {}
    split_graph: Artifact | None = None
    is_unknown: bool = False
    """Whether this is no real call, but holds the pieces whose call cannot be told."""
    ranges: dict[SizeRange, list[Piece]] = {}

    @property
    def piece_count(self) -> int:
        return len({piece.name for pieces in self.ranges.values() for piece in pieces})
