"""How counts, times and lists are spelled, in pages, in the terminal and in messages."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

_LEAST_KEPT = 0.7


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "not logged"
    if seconds >= 120:
        minutes, rest = divmod(round(seconds), 60)
        return f"{minutes} min {rest} s"
    if seconds >= 0.1 or seconds <= 0:
        return f"{seconds:.2f} s"
    return f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "<1 ms"


def brief_duration(seconds: float | None) -> str:
    """For run time, where microseconds count."""
    if seconds is None:
        return "–"
    if seconds >= 0.1:
        return duration(seconds)
    return f"{seconds * 1e3:.1f} ms" if seconds >= 0.001 else f"{seconds * 1e6:.0f} µs"


def percent(fraction: float) -> str:
    return "<1%" if 0 < fraction < 0.005 else f"{fraction:.0%}"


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
    """Shortens the text. It cuts at the end of a word, unless that would lose much."""
    if len(text) <= length:
        return text
    words = text[:length].rpartition(" ")[0]
    return (words if len(words) >= length * _LEAST_KEPT else text[: length - 1]) + "…"


def first_line(text: str) -> str:
    return text.partition("\n")[0]


def some(items: Sequence[str], most: int = 6) -> str:
    shown = ", ".join(items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def which_ranks(numbers: Sequence[int]) -> str:
    return f"{'ranks' if len(numbers) > 1 else 'rank'} {clip(ranges(numbers), 80)}"


def ranges(numbers: Iterable[int]) -> str:
    """Spell numbers as "0-170, 172-255"."""
    runs: list[list[int]] = []
    for number in sorted(numbers):
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


_UNSAFE = re.compile(r"[^\w.+-]|^\.|(?<=\.)\.")
_WINDOWS_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)\.", re.IGNORECASE)


@lru_cache(maxsize=1024)
def safe_name(name: str) -> str:
    """Make text from a log the start of a file name that stays in its folder and is valid on Windows."""
    safe = _UNSAFE.sub("_", name[:120]).encode()[:120].decode(errors="ignore")
    return "_" + safe if _WINDOWS_DEVICE.match(safe) else safe


def after(lead_in: str, sentence: str) -> str:
    starts_with_an_acronym = sentence[1:2].isupper()
    return f"{lead_in} {sentence if starts_with_an_acronym else sentence[:1].lower() + sentence[1:]}"
