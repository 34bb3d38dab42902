"""Puts the compiles back into the program that they came from.

The log gives no parent for a compile. But the stack of a break lists the calls that are under way, and torch goes on to
compile those callees one by one, and then the rest of each, from the inside out.
"""

from msgspec import Struct

from tracepage.compiles.breaks import breaks_of
from tracepage.compiles.common import call_above
from tracepage.model.analysis import Summaries
from tracepage.model.compile import Compile
from tracepage.model.evidence import Broke, HitLimit
from tracepage.model.finding import AnyFinding
from tracepage.model.pieces import Cut, Entry, Stretch
from tracepage.model.reasons import GraphBreak
from tracepage.model.stack import Frame, Origin, Stack

Name = tuple[str, str]


class _Open(Struct):
    """An entry, as far as the log has come."""

    entry: Entry
    calls: list[Name] = []
    """Those under way, outermost first."""
    lines: set[tuple[str, int | None]] = set()
    """On the way to its breaks."""
    cuts: dict[object, Cut] = {}


def _name(frame: Frame) -> Name:
    return frame.file, frame.plain_function


def entries_of(summaries: Summaries, findings: list[AnyFinding]) -> list[Entry]:
    builder = _Builder(findings)
    for compile, summary in summaries.items():
        builder.add(compile, Stretch([summary], depth=0, operations=compile.metrics.ops if compile.metrics else None))
    return builder.entries


class _Builder:
    def __init__(self, findings: list[AnyFinding]) -> None:
        self.entries: list[Entry] = []
        self._breaks = {
            (key, _site(finding.evidence.graph_break)): finding
            for finding in reversed(findings)
            if isinstance(finding.evidence, Broke)
            for key in finding.compiles
        }
        self._limits = {key: one for one in findings if isinstance(one.evidence, HitLimit) for key in one.compiles}
        self._known: dict[str, tuple[_Open, Stretch]] = {}
        self._last_through: dict[Name, _Open] = {}
        self._current: _Open | None = None

    def add(self, compile: Compile, stretch: Stretch) -> None:
        if compile.function.place and compile.function.id in self._known:
            current, first = self._known[compile.function.id]
            first.compiles += [] if compile.hit_limit else stretch.compiles
            stretch = first
        else:
            current = self._take_in(compile, stretch)
            self._known[compile.function.id] = current, stretch
        self._current = current
        stretch.limit = stretch.limit or self._limits.get(compile.key)
        del current.calls[stretch.depth :]
        for graph_break in breaks_of(compile)[:1]:
            self._add_break(current, compile, graph_break)

    def _take_in(self, compile: Compile, stretch: Stretch) -> _Open:
        place, call = compile.place, call_above(compile)
        current = self._last_through.get(_name(place), self._current) if place and place.resumes else self._current
        is_on_the_way = current and place and _name(place) in current.calls[not place.resumes :]
        is_called_between = current and current.calls and call and call[:2] in current.lines
        if not (current and place and (is_on_the_way or is_called_between or place.resumes)):
            self.entries.append(Entry([stretch]))
            return _Open(self.entries[-1])
        stretch.depth = len(current.calls)
        if is_on_the_way:
            depths = [depth for depth, name in enumerate(current.calls) if name == _name(place)]
            stretch.depth = depths[-1] if place.resumes else next(filter(None, depths))
        pieces = current.entry.pieces
        meets_the_last_break = any(current.cuts.get(_site(one)) is pieces[-1] for one in compile.breaks)
        pieces.insert(len(pieces) - meets_the_last_break, stretch)
        return current

    def _add_break(self, current: _Open, compile: Compile, graph_break: GraphBreak) -> None:
        for frame in _from_the_function(graph_break.stack, compile):
            current.calls.append(_name(frame))
            self._last_through[_name(frame)] = current
        current.lines.update(frame[:2] for frame in graph_break.stack)
        if (site := _site(graph_break)) not in current.cuts:
            finding = self._breaks.get((compile.key, site))
            current.cuts[site] = Cut(graph_break.site, max(len(current.calls) - 1, 0), finding)
            current.entry.pieces.append(current.cuts[site])


def _site(graph_break: GraphBreak) -> object:
    return graph_break.site[:2] if graph_break.site else graph_break.reason


def _from_the_function(stack: Stack, compile: Compile) -> list[Frame]:
    """A break's stack begins with the callers of the function that was compiled."""
    if not (place := compile.place):
        return []
    names = list(map(_name, stack))
    below = stack[names.index(_name(place)) + 1 :] if _name(place) in names else stack[-1:]
    return [place, *(frame for frame in below if frame.origin is not Origin.FRAMEWORK)]
