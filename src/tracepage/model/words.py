"""How counts, times and lists are spelled, wherever they are shown."""

from collections.abc import Iterable, Sequence
from enum import Enum
from itertools import groupby


class Term(str, Enum):
    """A word of our own vocabulary, as opposed to text from a log."""

    __str__ = str.__str__


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "not logged"
    if seconds >= 120:
        return "{} min {} s".format(*divmod(round(seconds), 60))
    if seconds >= 0.1 or seconds <= 0:
        return f"{seconds:.2f} s"
    return f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "<1 ms"


def size(count: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("KB", 1e3)):
        if count >= scale:
            return f"{count / scale:.1f} {unit}"
    return f"{count:.0f} B"


def plural(count: int, noun: str, many: str = "") -> str:
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")


def clip(text: str, length: int = 160) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def some(items: Sequence[str], most: int = 6) -> str:
    shown = ", ".join(items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def ranges(numbers: Iterable[int]) -> str:
    """Spell numbers as "0-170, 172-255"."""
    runs = ([number for _, number in run] for _, run in groupby(enumerate(sorted(numbers)), lambda at: at[1] - at[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
