"""Reads one chunk of a dispatcher trace into steps. They are nested later, since that needs the earlier chunks."""

import re
from array import array

from msgspec import Struct

from tracepage.formats.chunks import lines_of
from tracepage.formats.dispatch.model import NAME, DispatchStep
from tracepage.formats.interface import Notes, Reader
from tracepage.inputs.log import Marker
from tracepage.model.payload import Stretch
from tracepage.model.text import Public
from tracepage.spelling import clip

_OPENING = r"\[((?:call|redispatch)(?:Boxed)?)\] op=\["
_EVENT = re.compile(_OPENING + r"([^\]]{1,300})\], key=\[([^\]]{1,100})\]")
_LONGEST_OUTPUT_LINE = 2000


class Indented(Struct, frozen=True):
    indent: int
    step: DispatchStep
    follows_output: bool = False
    """Whether other output stands before it on the line, so that some of its indent may be that output's spaces."""


class ScannedTrace(Struct, frozen=True):
    """A trace repeats a few lines, so each is listed once."""

    items: list[Indented | str]
    """A text is a line of the program's own output."""
    order: "array[int]"
    """Positions in `items`."""


def scan(chunk: Stretch, notes: Notes) -> ScannedTrace:
    positions: dict[Indented | str, int] = {}
    known_lines: dict[str, list[int]] = {}
    order = array("i")
    for number, line in enumerate(lines_of(chunk)):
        if line in known_lines:
            order.extend(known_lines[line])
            continue
        items, is_cut_off = _items_in(line)
        own = [positions.setdefault(item, len(positions)) for item in items]
        order.extend(own)
        if is_cut_off:
            notes.complain(chunk.start, "the event is cut off", lines_further=number)
        else:
            known_lines[line] = own
    is_event = [isinstance(item, Indented) for item in positions]
    notes.records = sum(map(is_event.__getitem__, order))
    return ScannedTrace(list(positions), order)


def _items_in(line: str) -> tuple[list[Indented | str], bool]:
    """Threads and the program's own output can share a line with an event. Also tells whether one is cut off."""
    items: list[Indented | str] = []
    end = 0
    for event in _EVENT.finditer(line):
        before = line[end : event.start()]
        indent = len(before) - len(before.rstrip(" "))
        if indent and before.rstrip().endswith((":", "=", ",", "...")):
            indent -= 1  # as after "loss: "
        step = DispatchStep(Public(event[1]), event[2], event[3])
        items += [*_output(before), Indented(indent, step, follows_output=bool(before.strip()))]
        end = event.end()
    return [*items, *_output(line[end:])], bool(re.search(_OPENING, line[end:]))


def _output(text: str) -> list[str]:
    return [clip(text.rstrip(), _LONGEST_OUTPUT_LINE)] if text.strip() else []


READER = Reader(
    name=NAME,
    marker=Marker(re.compile(rb"(?<! ) *" + _EVENT.pattern.encode()), (b"] op=[",)),
    boundary=re.compile(b"\n"),
    scan=scan,
)
