"""How the command under `tracepage run` ended."""

from collections.abc import Iterable

from msgspec import Struct


class Command(Struct, frozen=True, omit_defaults=True):
    exit_code: int | None
    """128 + N after signal N. None while the command runs, which remains if `run` was killed along with it."""
    was_stopped: bool = False
    """Whether `measure` stopped it after enough steps. It then has no exit code."""

    @property
    def has_gone_well(self) -> bool:
        return self.exit_code == 0 or self.was_stopped


def worst_of(commands: Iterable[Command | None]) -> Command | None:
    """Several runs may be read together, and one failure is enough."""
    known = filter(None, commands)
    return max(known, key=lambda command: (bool(command.exit_code), not command.has_gone_well), default=None)
