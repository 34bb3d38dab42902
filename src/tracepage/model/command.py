"""How the command under `tracepage run` ended."""

import signal
from collections.abc import Iterable

from msgspec import Struct

SIGNALLED = 128
"""A shell gives this plus N as the exit code of a command that signal N ended."""
INTERRUPTED = SIGNALLED + signal.SIGINT


class Command(Struct, frozen=True, omit_defaults=True):
    exit_code: int | None
    """128 + N after signal N. None while the command runs, which remains if `run` was killed along with it."""
    was_stopped: bool = False
    """Whether `measure` stopped it after enough steps. It then has no exit code."""

    @property
    def has_gone_well(self) -> bool:
        return self.exit_code == 0 or self.was_stopped


def exit_code_of(returncode: int) -> int:
    """The exit code that a shell would give, where `subprocess` gives -N for signal N."""
    return SIGNALLED - returncode if returncode < 0 else returncode


def worst_of(commands: Iterable[Command | None]) -> Command | None:
    """Several runs may be read together, and one failure is enough."""
    known = filter(None, commands)
    return max(known, key=lambda command: (bool(command.exit_code), not command.has_gone_well), default=None)
