"""Tells by content which formats a file holds, and has it repaired if it needs it."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from tracepage.inputs import repair
from tracepage.inputs.log import blocks, whole_lines
from tracepage.model.errors import TracepageError
from tracepage.model.recording import Format, Marker

Markers = Mapping[Format, Marker]

HEAD = 1 << 16
_MISTAKES = (
    (
        rb"\d\] \[\d+/\d+(?:_\d+)?\] |\] \[__\w+\] |\] torch\._(?:dynamo|inductor)[\w.]*: \[",
        "it is TORCH_LOGS text, which holds no structured records. Use TORCH_TRACE in its place",
    ),
    (
        rb'"traceEvents"|\A\s*\[\s*\{[^\]]{0,2000}"ph"',
        "it is a profiler trace (Chrome JSON), which opens at ui.perfetto.dev. A compile log comes from TORCH_TRACE",
    ),
    (rb'\A\{"event_type"', "it is a tritonparse log, which is another format"),
    (rb"(?i)\A\s*<(?:!doctype|html)", "it is a web page. For a report, name its folder or its raw.log"),
    (rb"\A\s*\Z", "it is empty"),
)


class Identified(NamedTuple):
    file: Path
    formats: tuple[Format, ...]
    repairs: list[str]


def formats_in(file: Path, markers: Markers) -> tuple[Format, ...]:
    return tuple(_first_records(whole_lines(blocks(file)), markers, thorough=True))


def _first_records(pieces: Iterator[bytes], markers: Markers, *, thorough: bool = False) -> dict[Format, bytes]:
    """For each format found, some text from the line of its first record on."""
    found: dict[Format, bytes] = {}
    for piece in pieces:
        plain = repair.COLOUR.sub(b"", piece) if b"\x1b" in piece else piece
        for format, marker in markers.items():
            if format not in found and (match := marker.search(plain)):
                line = plain.count(b"\n", 0, match.start())
                found[format] = piece.split(b"\n", line)[-1][: 4 * HEAD]
                # Such a log is too large to search again. If its reader meets other text, `formats_in` looks.
                if format is Format.TORCH_TRACE and len(found) == 1 and line == 0 and not thorough:
                    return found
    return found


def identify(file: Path, markers: Markers, new_file: Callable[[], Path]) -> Identified:
    """Raises, with what the file is instead, if it holds no log."""
    with file.open("rb") as stream:
        head = stream.read(HEAD)
    if repair.is_binary(head):
        raise TracepageError("it is not text")
    done = []

    def rewrite(pieces: Iterator[bytes]) -> Path:
        with (copy := new_file()).open("wb") as out:
            out.writelines(pieces)
        return copy

    def apply(repairs: list[repair.Repair]) -> Path:
        pieces = whole_lines(blocks(file))
        for what, change in repairs:
            done.append(what)
            pieces = map(change, pieces)
        return rewrite(pieces) if repairs else file

    if encoding := repair.wide_encoding(head):
        done.append(f"decoded {encoding.upper()}")
        file = rewrite(repair.transcoded(blocks(file), encoding))
        head = next(blocks(file, size=HEAD), b"")
    file = apply(list(repair.wrappings(head)))
    found = _first_records(whole_lines(blocks(file)), markers)
    if not found:
        known = (message for pattern, message in _MISTAKES if re.search(pattern, head))
        raise TracepageError(next(known, "it holds no record of a format that tracepage reads"))
    format, sample = next(iter(found.items()))
    file = apply(list(repair.line_repairs(sample, markers[format].start)))
    return Identified(file, tuple(found), done)
