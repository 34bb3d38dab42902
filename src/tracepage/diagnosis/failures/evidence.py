"""What the log shows of a compile that failed or never ended."""

from msgspec import Struct

from tracepage.model.compile import Artifact
from tracepage.model.reasons import Failure, GuardFailure
from tracepage.model.shapes import Symbol
from tracepage.model.spans import Phase
from tracepage.model.stack import Stack
from tracepage.model.text import EventName, Private


class Failed(Struct, kw_only=True):
    failure: Failure
    called_from: Stack
    traceback: Artifact | None
    symbols: list[Symbol] = []
    """The symbols in the message that stand for numbers read from tensors."""
    changed: GuardFailure | None = None
    """If a recompile failed, the guard that shows how this call differed from the calls that worked."""


class Unfinished(Struct, kw_only=True):
    running: list[EventName]
    """Outermost first."""
    phase: Phase | None
    backward: bool
    last_output: Artifact | None
    called_from: Stack
    was_interrupted: bool
    workers: Private[str | None]
    """The last status that was logged for the processes that compile kernels."""
