"""What torch made of each function that the program compiled, in the program's own order."""

from typing import Annotated

from msgspec import Struct

from tracepage.model.compile import CompileId, CompileSummary, Status
from tracepage.model.finding import AnyFinding, Severity
from tracepage.model.stack import Frame
from tracepage.model.text import Holds, Public


class Course(Struct, frozen=True):
    """Where and when a piece runs within its entry."""

    depth: int = 0
    is_a_repeat: bool = False
    """The same code has come before, in another call."""
    is_one_path: bool = False
    """Some calls go another way."""
    is_placed: bool = True
    """False if the log does not tell where among its neighbours it runs."""


class Segment(Struct, eq=False):
    """A run of code that torch took up as one frame."""

    compiles: list[CompileSummary]
    """The first compile of this code, and then each recompile."""
    operations: int | None
    course: Course
    hit_limit: bool = False
    limit: AnyFinding | None = None


class Cut(Struct, eq=False):
    """A graph break."""

    place: Frame | None
    compile: Public
    """The key of the compile that first met it."""
    reason: Annotated[str, Holds.BREAK]
    course: Course
    finding: AnyFinding | None = None
    calls_excluded_code: bool = False
    variant: CompileId | None = None
    """The recompile that first met it, if the first call took another path."""

    @property
    def is_grave(self) -> bool:
        return self.finding is not None and self.finding.severity is not Severity.INFO


class Unknown(Struct, eq=False):
    """Code that was compiled before may run here again, and the log does not tell which."""

    course: Course


Piece = Segment | Cut | Unknown


class EntryPoint(Struct, eq=False):
    """A function that the program itself called compiled, with all that it led to."""

    pieces: list[Piece]
    worst: Cut | None = None
    """The worst graph break, if there are several."""

    @property
    def cuts(self) -> list[Cut]:
        return [piece for piece in self.pieces if isinstance(piece, Cut) and not piece.course.is_a_repeat]

    @property
    def segments(self) -> list[Segment]:
        """The segments, without their repeats."""
        return [piece for piece in self.pieces if isinstance(piece, Segment) and not piece.course.is_a_repeat]

    @property
    def is_whole(self) -> bool:
        first = self.pieces[0]
        if self.pieces[1:] or not isinstance(first, Segment) or first.limit:
            return False
        return {compile.status for compile in first.compiles} <= {Status.OK, Status.EMPTY}
