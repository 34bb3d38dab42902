"""What can be said of a run as a whole. The pages, the terminal, `check`, `--strict` and `diff` all show this."""

from msgspec import Struct

from tracepage.model.command import Command
from tracepage.model.text import Term


class Lack(Term):
    COMMAND_FAILED = "command failed"
    NO_EXIT_CODE = "no exit code"
    DAMAGED = "damaged"
    """Records of a log are cut off or changed."""
    UNREADABLE = "unreadable"
    """A file that should hold a log gave none."""
    MISSING_RANKS = "missing ranks"
    STOPPED_RANKS = "stopped ranks"
    NOTHING_COMPILED = "nothing compiled"
    EMPTY_PATHS = "empty paths"
    CONSOLE_ONLY = "console text only"
    PROFILE_ONLY = "profile only"
    DISPATCH_ONLY = "dispatcher trace only"
    LAGGING_RANKS = "lagging ranks"
    NOT_MEASURED = "not measured"
    STILL_RUNNING = "still running"


_LOSSES = (Lack.DAMAGED, Lack.UNREADABLE, Lack.MISSING_RANKS, Lack.STOPPED_RANKS)


class Doubt(Struct, frozen=True):
    """A reason why the logs cannot show that all is well."""

    lack: Lack
    files: int = 0
    ranks: tuple[int, ...] = ()
    exit_code: int = 0


class Verdict(Struct, frozen=True, kw_only=True):
    errors: int = 0
    warnings: int = 0
    """Both counts are of root findings only."""
    doubts: tuple[Doubt, ...] = ()
    command: Command | None = None

    def lacks(self, lack: Lack) -> bool:
        return any(doubt.lack is lack for doubt in self.doubts)

    @property
    def has_problems(self) -> bool:
        return bool(self.errors or self.warnings)

    @property
    def is_clean(self) -> bool:
        return not (self.has_problems or self.doubts)

    @property
    def losses(self) -> list[Doubt]:
        """The doubts that mean that a part of the logs is missing."""
        return [doubt for doubt in self.doubts if doubt.lack in _LOSSES]
