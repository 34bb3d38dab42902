"""Tells by content which formats a file holds, and has it repaired if it needs it."""

import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tracepage.inputs import repair
from tracepage.inputs.consoles import split_by_rank
from tracepage.inputs.log import Markers, blocks, head_of, offsets_of, whole, whole_lines
from tracepage.inputs.notebooks import is_a_notebook, write_outputs
from tracepage.model.errors import NoLog
from tracepage.model.payload import Stretch
from tracepage.model.text import Public

HEAD = 1 << 16
EMPTY = "it is empty"
_HOLE = bytes(4)

_MISTAKES = (
    (rb'(?s)"schemaVersion".*"traceEvents"', "it is a profile with other text before its JSON. Remove that text"),
    (
        rb'"traceEvents"|\A\s*\[\s*\{[^\]]{0,2000}"ph"',
        "it is a Chrome trace that torch.profiler did not write, which opens at ui.perfetto.dev",
    ),
    (rb'\A\{"event_type"', "it is a tritonparse log, which is another format"),
    (rb'\A\s*\{\s*"schemaVersion"', "it is a profile that is cut off before its events"),
    (rb'\A\s*\{\s*"', "it is JSON, but no profile from torch.profiler"),
    (
        rb"(?i)\A\s*<(?:!doctype|html)",
        "it is a web page. Name a report's folder or its raw.log; an HTML bundle has no log, and opens in a browser",
    ),
    (rb"\A\s*\Z", EMPTY),
)


class Identified(NamedTuple):
    content: Stretch
    formats: tuple[Public, ...]
    repairs: list[Public]
    original: Path
    rank: int | None = None
    """The rank that a launcher tagged the log's lines with."""


def formats_in(content: Stretch, markers: Markers) -> tuple[Public, ...]:
    """All the formats in a log, found by searching the whole of it."""
    return tuple(_first_records(content, markers, thorough=True))


def _first_records(content: Stretch, markers: Markers, *, thorough: bool = False) -> dict[Public, bytes]:
    """For each format in the log, a sample of text that begins with the line of its first record."""
    samples: dict[Public, bytes] = {}
    for piece in whole_lines(blocks(content)):
        plain = repair.without_colour(piece)
        # One search for all the formats passes over most of a long text.
        if not offsets_of(tuple(hint for one in markers if one not in samples for hint in markers[one].hints), plain):
            continue
        for format, marker in markers.items():
            if format in samples or not (match := marker.search(plain)):
                continue
            line = plain.count(b"\n", 0, match.start())
            from_its_line = piece.split(b"\n", line)[-1]
            # A progress bar of any length may stand before the record on its line.
            column = match.start() - plain.rfind(b"\n", 0, match.start())
            samples[format] = from_its_line[max(column - HEAD, 0) :][: 4 * HEAD]
            if marker.has_own_file and len(samples) == 1 and line == 0 and not thorough:
                return samples
        if len(samples) == len(markers):
            break
    has_own_file = any(markers[format].has_own_file for format in samples)
    in_order = sorted(samples, key=lambda format: markers[format].is_a_last_resort)
    return {format: samples[format] for format in in_order if not (has_own_file and markers[format].is_a_last_resort)}


def identify(file: Path, markers: Markers, new_file: Callable[[], Path], *, named: bool) -> list[Identified]:
    """The log in a file, or one log for each rank if it is a shared console.

    If the file holds no log, `NoLog` says what it is instead.
    """
    content, done = whole(file), list[Public]()
    head = head_of(content, HEAD)
    if repair.is_binary(head):
        raise NoLog("it is not text")

    encoding = repair.encoding_of(head)
    if not encoding.startswith("utf-8"):
        done.append(Public(f"decoded {encoding.upper()}"))
        content = _transcoded(file, encoding, new_file())
        head = head_of(content, HEAD)
    if is_a_notebook(head):
        write_outputs(Path(content.file), outputs := new_file())
        if not _first_records(whole(outputs), markers):
            raise NoLog("it is a notebook whose saved output has no message of torch's compiler")
        done.append(Public("took what the notebook's cells printed"))
        content, file = whole(outputs), outputs
        head = head_of(content, HEAD)
    intact = next(({name: one} for name, one in markers.items() if one.is_intact and one.is_intact(head)), None)
    wrappings = [] if intact else list(repair.wrappings(head))
    done += [Public(what) for what, _ in wrappings]
    content = _repaired(content, wrappings, new_file)

    samples = (intact and _first_records(content, intact)) or _first_records(content, markers)
    # A run of NULs in a structured log has replaced some records, and the rest must not pass for the whole log.
    if _HOLE in head[:512] and (not samples or any(markers[format].has_own_file for format in samples)):
        raise NoLog("it is not text")
    if not samples:
        if mistake := next((message for pattern, message in _MISTAKES if re.search(pattern, head)), None):
            raise NoLog(mistake)
        if file.suffix == ".py":
            raise NoLog("it is a program. To record its log, write `tracepage run -- python` before its name")
        marked = tuple(format for format, marker in markers.items() if marker.mark and marker.mark.search(head))
        if not (named and marked):
            raise NoLog("it holds no record of a format that tracepage reads")
        return [Identified(content, marked, done, file)]
    if intact:
        return [Identified(content, tuple(samples), done, file)]
    format, sample = next(iter(samples.items()))
    lines = repair.COLOUR.sub(b"", sample).split(b"\n", repair.SAMPLED_LINES)[: repair.SAMPLED_LINES]
    shares = split_by_rank(content, list(filter(markers[format].search, lines)), new_file)
    if not shares:
        return [_with_lines_repaired(Identified(content, (), done, file), samples, markers, new_file)]
    parts = (Identified(whole(share), (), done, share, rank) for rank, share in sorted(shares.items()))
    present = {format: markers[format] for format in markers if format in samples}
    with_samples = ((part, _first_records(part.content, present)) for part in parts)
    return [_with_lines_repaired(part, own, markers, new_file) for part, own in with_samples if own]


def _with_lines_repaired(
    log: Identified, samples: dict[Public, bytes], markers: Markers, new_file: Callable[[], Path]
) -> Identified:
    format, sample = next(iter(samples.items()))
    repairs = list(repair.line_repairs(sample, markers[format]))
    return log._replace(
        content=_repaired(log.content, repairs, new_file),
        formats=tuple(samples),
        repairs=log.repairs + [Public(what) for what, _ in repairs],
    )


def _transcoded(file: Path, encoding: str, copy: Path) -> Stretch:
    with (
        file.open(encoding=encoding, errors="replace", newline="") as text,
        copy.open("w", encoding="utf-8", newline="") as out,
    ):
        shutil.copyfileobj(text, out)
    return whole(copy)


def _repaired(content: Stretch, repairs: list[repair.Repair], new_file: Callable[[], Path]) -> Stretch:
    if not repairs:
        return content
    pieces = whole_lines(blocks(content))
    for _, change in repairs:
        pieces = map(change, pieces)
    copy = new_file()
    with copy.open("wb") as out:
        out.writelines(pieces)
    return whole(copy)
