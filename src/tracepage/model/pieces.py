"""What torch made of each function that the program compiled, in the program's own order."""

from msgspec import Struct

from tracepage.model.compile import CompileSummary
from tracepage.model.finding import AnyFinding
from tracepage.model.stack import Frame


class Stretch(Struct, eq=False):
    """A run of code that torch took up as one frame."""

    compiles: list[CompileSummary]
    """The first, and then each that repeats it."""
    depth: int
    operations: int | None
    limit: AnyFinding | None = None


class Cut(Struct, eq=False):
    """A graph break."""

    place: Frame | None
    depth: int
    finding: AnyFinding | None


class Entry(Struct, eq=False):
    """A function that the program itself called compiled, with all that it led to."""

    pieces: list[Stretch | Cut]
