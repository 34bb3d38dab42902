"""Puts the compiles back into the program that they came from, in the order in which it runs."""

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from msgspec import Struct
from msgspec.structs import replace

from tracepage.compiles.call_graph import CallGraph, CallSite, Exit, FunctionPart
from tracepage.compiles.names import is_a_wrapper
from tracepage.model.analysis import Summaries
from tracepage.model.pieces import Course, Cut, EntryPoint, Piece, Segment, Unknown
from tracepage.model.stack import Origin

_DEEPEST = 40
_MOST_REPEATS = 500
"""The most repeated pieces that are drawn for one entry. Helpers that call helpers would multiply them."""
_EXCLUDED = re.compile(r"(?:compiler|_dynamo)\.disable")


class _Where(Struct, frozen=True):
    course: Course
    path: tuple[FunctionPart, ...] = ()
    """The parts whose calls are under way."""


def entries_of(summaries: Summaries) -> list[EntryPoint]:
    graph = CallGraph(list(summaries))
    layout = _Layout(graph, summaries)
    entries = [layout.entry(root) for root in graph.roots]
    return entries + [layout.entry(part) for part in graph.parts.values() if part not in layout.drawn]


class _Layout:
    def __init__(self, graph: CallGraph, summaries: Summaries) -> None:
        self._graph, self._summaries = graph, summaries
        self.drawn: set[FunctionPart] = set()
        self._seen: set[object] = set()
        self._repeats = 0

    def entry(self, root: FunctionPart) -> EntryPoint:
        self._seen, self._repeats = set(), 0
        return EntryPoint(list(self._function(root, _Where(Course()), None)))

    def _function(self, start: FunctionPart, where: _Where, site: object) -> Iterator[Piece]:
        """The pieces of one call of a function. `site` is the graph break that its caller met inside it."""
        site = None if start.changes_course else site
        exits = [exit for exit in start.exits if exit.site == site] if start.breaks_at(site) else start.exits
        for part, is_certain in self._parts_from(start, exits):
            course = where.course if is_certain else replace(where.course, is_one_path=True)
            yield self._segment(part, course)
            own = exits if part is start else part.exits
            is_the_only_way = len(own) == 1 and (part.breaks_at(site) or not part.may_run_whole)
            for exit in own:
                inner = course if is_the_only_way else replace(course, is_one_path=True)
                yield from self._exit(part, exit, _Where(inner, (*where.path, start, part)))

    def _parts_from(self, start: FunctionPart, exits: list[Exit]) -> Iterator[tuple[FunctionPart, bool]]:
        """Yields each part of a function after all the parts that lead to it, and whether every call runs it."""
        following: dict[FunctionPart, list[FunctionPart | None]] = {}
        waiting = [start]
        while waiting:
            part = waiting.pop()
            if part not in following:
                own = exits if part is start else part.exits
                rests = [self._graph.rests_after(part, exit) for exit in own]
                following[part] = [rest for own_rests in rests for rest in own_rests]
                if not own or not all(rests) or (own is part.exits and part.may_run_whole):
                    following[part].append(None)
                waiting += filter(None, reversed(following[part]))
        order = _in_order(following)
        positions = {part: position for position, part in enumerate(order)}
        furthest = 0
        for position, part in enumerate(order):
            yield part, furthest <= position
            furthest = max(furthest, *(positions[rest] if rest else len(order) for rest in following[part]))

    def _segment(self, part: FunctionPart, course: Course) -> Segment:
        compiles = [one for one in part.compiles if not one.hit_limit] or part.compiles[:1]
        operations = next((one.metrics.ops for one in compiles if one.metrics and one.metrics.ops), None)
        segment = Segment([self._summaries[one] for one in compiles], operations, self._course(part, course))
        segment.hit_limit = any(one.hit_limit for one in part.compiles)
        self.drawn.add(part)
        return segment

    def _course(self, what: object, course: Course) -> Course:
        is_a_repeat = what in self._seen
        self._seen.add(what)
        self._repeats += is_a_repeat
        return replace(course, is_a_repeat=is_a_repeat)

    def _exit(self, part: FunctionPart, exit: Exit, where: _Where) -> Iterator[Piece]:
        calls, is_known = self._calls(part, exit, where)
        inside = replace(where.course, depth=where.course.depth + 1)
        # The break is the first that tracing met, so only callees without one can have run before it.
        leading = next((at for at, call in enumerate(calls) if call.part.exits or not call.is_placed), len(calls))
        position, is_placed = _position(exit, calls[:leading]) if exit.runs_uncompiled else (0, True)
        shown_by = next((call for call in calls if call.part.breaks_at(exit.site)), None)
        if shown_by is None and (callee := self._callee(exit, where)):
            shown_by = CallSite(callee, exit.line, is_first=False, is_placed=is_placed)
            calls.insert(position, shown_by)
        if not is_known:
            yield Unknown(inside)
        for at in range(len(calls) + 1):
            if at == position and shown_by is None and exit.graph_break:
                yield self._cut(part, exit, replace(where.course, is_placed=is_placed and where.course.is_placed))
            if at < len(calls):
                call = calls[at]
                course = replace(inside, is_placed=inside.is_placed and call.is_placed)
                site = exit.site if call is shown_by and not exit.runs_uncompiled else None
                yield from self._call(call.part, _Where(course, where.path), site)
        if exit.line is None and self._graph.possible_lines(part, exit):
            yield Unknown(where.course)

    def _call(self, callee: FunctionPart, where: _Where, site: object) -> Iterator[Piece]:
        is_too_much = where.course.depth > _DEEPEST or (callee in self._seen and self._repeats > _MOST_REPEATS)
        if callee in where.path or is_too_much:
            yield Unknown(where.course)
        else:
            yield from self._function(callee, where, site)

    def _calls(self, part: FunctionPart, exit: Exit, where: _Where) -> tuple[list[CallSite], bool]:
        """The calls here that led to a compile, and whether the log rules out an unseen function around them."""
        calls, callee = list(exit.calls.values()), self._callee(exit, where)
        if not all(call.is_first for call in calls):
            # The code between a caller and a recompile further down logs nothing in a later call.
            callees = [*exit.calls, *filter(None, [callee])]
            below = [inner for outer in callees for inner in self._next_to(outer)]
            within = self._reach(*below, *self._graph.rests_after(part, exit))
            calls = [call for call in calls if call.is_first or call.part not in within]
        if callee is None or any(call.is_first and call.part.breaks_at(exit.site) for call in calls):
            return calls, True
        outermost = next((call.part for call in calls if call.part.breaks_at(exit.site)), callee)
        return calls, not self._may_hide_a_caller(exit, outermost, where)

    def _callee(self, exit: Exit, where: _Where) -> FunctionPart | None:
        """The outermost function on the way to the break that was compiled by itself."""
        for at, frame in enumerate(exit.inlined):
            for part in self._graph.by_name.get(self._graph.name_of(frame), ()):
                ways = [other.inlined for other in part.exits if other.site == exit.site]
                # One wrapper serves many functions, so the whole stack below it must match.
                fits = exit.inlined[at + 1 :] in ways if is_a_wrapper(frame) else bool(ways)
                if fits and _is_a_start(part) and part not in where.path:
                    return part
        return None

    def _may_hide_a_caller(self, exit: Exit, callee: FunctionPart, where: _Where) -> bool:
        """Whether a function between the exit and the callee may be missing from the break's stack.

        Torch shows a `forward` that calls a `forward` as one frame, and an inferred stack has only its two ends.
        """
        is_inferred = exit.graph_break is not None and exit.graph_break.inferred
        return any(
            _is_a_start(part) and part not in where.path and part is not callee
            for part, other in self._graph.callers_through(exit.site)
            if other.inlined == exit.inlined and part not in self._reach(callee)
            if (part not in self._graph.roots if is_inferred else _is_named(part, exit.inlined[0].function))
        )

    def _next_to(self, part: FunctionPart) -> list[FunctionPart]:
        return [other for exit in part.exits for other in (*exit.calls, *self._graph.rests_after(part, exit))]

    def _reach(self, *starts: FunctionPart) -> set[FunctionPart]:
        reached, waiting = set(), list(starts)
        while waiting:
            if (part := waiting.pop()) not in reached:
                reached.add(part)
                waiting += self._next_to(part)
        return reached

    def _cut(self, part: FunctionPart, exit: Exit, course: Course) -> Cut:
        assert exit.graph_break
        callees = sum(frame.origin is not Origin.FRAMEWORK for frame in exit.inlined)
        return Cut(
            place=exit.graph_break.site,
            compile=exit.compile.key,
            reason=exit.graph_break.reason,
            course=self._course(exit.site, replace(course, depth=course.depth + callees)),
            variant=None if exit.compile is part.compiles[0] else exit.compile.id,
            calls_excluded_code=bool(_EXCLUDED.search(exit.graph_break.reason)),
        )


def _is_a_start(part: FunctionPart) -> bool:
    return part.place is not None and not part.place.resumes


def _is_named(part: FunctionPart, function: str) -> bool:
    return part.place is not None and part.place.function == function


def _in_order(following: dict[FunctionPart, list[FunctionPart | None]]) -> list[FunctionPart]:
    """Orders the parts: one path to its end, then the next, and then what the paths share.

    If the parts form a loop, they stay in the order in which they were met.
    """
    sorter: TopologicalSorter[FunctionPart] = TopologicalSorter(dict.fromkeys(following, ()))
    for part, rests in following.items():
        for rest in filter(None, rests):
            sorter.add(rest, part)
    try:
        sorter.prepare()
    except CycleError:
        return list(following)
    order: list[FunctionPart] = []
    ready = list(sorter.get_ready())
    while ready:
        order.append(ready.pop())
        sorter.done(order[-1])
        ready += reversed(sorter.get_ready())
    return order


def _position(exit: Exit, whole: list[CallSite]) -> tuple[int, bool]:
    """How many of these callees an uncompiled function runs before its break, and whether the log tells."""
    lines = [call.line for call in whole if call.line is not None and call.line != exit.line]
    if exit.line is None or len(lines) < len(whole):
        return 0, not whole
    return next((at for at, line in enumerate(lines) if line > exit.line), len(lines)), True
