"""What the log shows of a compile that took long."""

from msgspec import Struct

from tracepage.model.compile import Artifact
from tracepage.model.reasons import KernelTime
from tracepage.model.spans import Phase
from tracepage.model.text import EventName, Private, Variable


class Repeated(Struct, kw_only=True):
    """One graph holds the same operations many times."""

    times: int
    operations: int
    compile_seconds: float
    graph: Artifact | None
    blocks: Variable | None
    """The name of the list of repeated modules. None if the repetition is a loop."""


class SlowStep(Struct, kw_only=True):
    step: EventName
    phase: Phase | None
    compile_seconds: float
    slowest_kernel: Private[KernelTime | None]
