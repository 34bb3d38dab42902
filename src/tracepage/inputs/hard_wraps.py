"""Joins the lines of torch's messages that a terminal, a mail program or an editor broke at a fixed width."""

import re
from collections.abc import Callable
from itertools import pairwise

_WIDTHS = range(40, 241)
_LEAST_SIGNS = 2
_LONGEST_USUAL_WORD = 10
_LOGGED = r"[VIWEC]\d{4} \d\d:\d\d:\d\d"
_TAG = r"(?:\[rank\d+\]: ?)?"
_LOGGED_LINE = re.compile(_TAG + _LOGGED)
_WHOLE_PREFIX = re.compile(rf"{_TAG}{_LOGGED}\.\d+ +\d+ \S+\](?: \[[\d/_]+\])?")
_BROKEN_FRAME = re.compile(rf'{_TAG} *File(?: "(?!.*", line \d+, in \S)| *$)')
_SURELY_OPENS_A_LINE = re.compile(rf"\[rank\d+\]:|{_LOGGED}|Traceback \(most|$")
_OPENS_A_LINE = re.compile(
    rf"{_SURELY_OPENS_A_LINE.pattern}|  +(?:File\b|[\^~]|Explanation:|Hint:|Developer debug|- )|from user code:"
    r"|(?:\w+\.)*[A-Z]\w*(?:Error|Exception|Failed|Unsupported|Hit|SymNode): |torch\.[\w.]+: |Set TORCH"
)
_WHOLE_FRAME = re.compile(r'File ".*", line \d+, in \S+$')


def _lines_of(data: bytes) -> list[str]:
    return data.decode(errors="surrogateescape").replace("\r\n", "\n").split("\n")


def _join(lines: list[str], width: int, *, at_words: bool) -> str:
    joined = [lines[:1]]
    for before, line in pairwise(lines):
        is_full = len(before) == width
        if at_words and before and not line.startswith("  "):
            is_full = len(before.rstrip()) + 1 + len(line.partition(" ")[0]) + before.endswith(" ") > width
        if not is_full or _opens_a_line(line, after=joined[-1]):
            joined.append([])
        elif at_words and not before.endswith(" ") and not _is_inside_a_word(before, line, width):
            joined[-1].append(" ")
        joined[-1].append(line)
    return "\n".join(map("".join, joined))


def _opens_a_line(line: str, *, after: list[str]) -> bool:
    """Whether the line began a line before wrapping. A new line after one that torch logged has a prefix too."""
    if _LOGGED_LINE.match(after[0]):
        return bool(_SURELY_OPENS_A_LINE.match(line))
    is_source = line.startswith("    ") and _WHOLE_FRAME.search("".join(after[-8:]))
    return bool(is_source or _OPENS_A_LINE.match(line))


def _is_inside_a_word(before: str, line: str, width: int) -> bool:
    """A word is broken only at a hyphen, or if it is longer than a line."""
    word = before.rpartition(" ")[2] + line.partition(" ")[0]
    return bool(re.search(r"\w-$", before)) or (len(before) == width and len(word) > width)


def _broken_lines(lines: list[str]) -> list[str]:
    """Frames that lack their ends, and logged lines with other text between them and the rest of their message."""
    frames = [line for line, after in pairwise(lines) if _BROKEN_FRAME.match(line) and not _OPENS_A_LINE.match(after)]
    logged = [(position, prefix[0]) for position, line in enumerate(lines) if (prefix := _WHOLE_PREFIX.match(line))]
    return frames + [
        lines[position]
        for (position, prefix), (later, next_prefix) in pairwise(logged)
        if prefix == next_prefix and lines[position + 1].strip() and later > position + 1
    ]


def _is_cut_inside_words(lines: list[str], width: int) -> bool:
    """Whether several different lines are cut in mid-word at this width.

    The lines that a loop prints have one length too, so lines that differ only in their numbers count once.
    """
    cut = {
        re.sub(r"\d", "", before)
        for before, line in pairwise(lines)
        if len(before) == width
        and re.fullmatch(r"[\w/.-][a-z_/.]", before[-1] + line[:1])
        and not (_WHOLE_FRAME.search(before) or _LOGGED_LINE.match(before))
    }
    return len(cut) >= _LEAST_SIGNS


def unwrapping(head: bytes) -> Callable[[bytes], bytes] | None:
    """A function that joins the wrapped lines, or None if the text was not wrapped.

    It counts as wrapped if no line is wider than a window could be, and some of torch's lines are broken.
    """
    if not re.search(rb"File\b|\.py:\d+\]", head):
        return None
    lines = _lines_of(head)[:-1]
    width = max(map(len, lines), default=0)
    if width not in _WIDTHS:
        return None
    broken = _broken_lines(lines)
    nearly_full = sum(len(line) > width - _LONGEST_USUAL_WORD for line in lines)
    if min(len(broken), nearly_full) < _LEAST_SIGNS and not _is_cut_inside_words(lines, width):
        return None
    at_words = any(len(line) < width for line in broken)
    return lambda data: _join(_lines_of(data), width, at_words=at_words).encode(errors="surrogateescape")
