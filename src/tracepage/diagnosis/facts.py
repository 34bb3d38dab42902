"""All that is known of one rank before it is diagnosed."""

from msgspec import Struct

from tracepage.compiles.blame import Recompile
from tracepage.compiles.run_time import Profiled
from tracepage.formats.xla.facts import XlaFacts
from tracepage.model.compile import Compile
from tracepage.model.finding import AnyFinding
from tracepage.model.kernels import Kernel, Program, Tuning
from tracepage.model.measurement import Measurement
from tracepage.model.payload import Read
from tracepage.model.pieces import EntryPoint
from tracepage.model.recording import Recording
from tracepage.model.trials import Fix
from tracepage.source_code.files import SourceCode


class Facts(Struct, kw_only=True):
    recording: Recording
    read: Read
    code: SourceCode
    families: list[tuple[list[Compile], list[Recompile]]]
    """The compiles of each function, and those of them that are recompiles."""
    entries: list[EntryPoint]
    programs: list[Program]
    kernels: list[Kernel]
    tunings: list[Tuning]
    profiled: Profiled | None
    """The run times from a profile."""
    measurement: Measurement | None = None
    fix: Fix | None = None
    xla: XlaFacts | None
    findings: list[AnyFinding] = []
    """The findings of the topics that have already run."""
