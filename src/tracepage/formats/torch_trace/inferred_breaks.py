"""Graph breaks in logs that have no record for them, as up to torch 2.5.

A restart gives the reason, and the resume function that follows gives the line.
"""

import re
from collections import defaultdict

from msgspec import Struct

from tracepage.formats.torch_words.graph_breaks import is_break, parse_reason
from tracepage.model.compile import Compile, Status, text_of
from tracepage.model.payload import Read
from tracepage.model.reasons import GraphBreak
from tracepage.model.stack import Frame

NOT_LOGGED = "reason not logged"
_BRANCH_IN_A_CALLEE = "Dynamic control flow is not supported"
_NEARBY = 50


class _Resumed(Struct, frozen=True):
    line: int
    position: int
    """The position of the resume function among the compiles."""


class _LoggedBreaks:
    """The breaks that the log does give, for functions that torch gave up on.

    Their callers broke for the same reason.
    """

    def __init__(self, compiles: list[Compile]) -> None:
        self._by_way: dict[tuple[object, ...], GraphBreak] = {}
        places = {compile.place for compile in compiles if compile.place}
        for callers, logged in ((compile.stack, one) for compile in compiles for one in compile.breaks):
            for frame in (*callers, *logged.stack, *_function_around(logged.site, places)):
                for way in (frame.file_and_line, (frame.file, frame.plain_function)):
                    self._by_way.setdefault((way, logged.reason), logged)

    def behind(self, inferred: GraphBreak, compile: Compile) -> GraphBreak:
        function = (compile.place.file, compile.place.plain_function) if compile.place else None
        return self._by_way.get((inferred.site.file_and_line if inferred.site else function, inferred.reason), inferred)


def _function_around(site: Frame | None, places: set[Frame]) -> list[Frame]:
    """Torch logs such a line without its function. That is the function that begins nearest above the line."""
    above = (place for place in places if site and place.file == site.file and (place.line or 0) <= (site.line or 0))
    return sorted(above, key=lambda place: place.line or 0)[-1:]


def infer_breaks(compiles: list[Compile], read: Read) -> None:
    if any(compile.artifact("dynamo_graph_break_reason") for compile in compiles):
        return
    resumptions, logged = _resumptions(compiles), _LoggedBreaks(compiles)
    # Callees come after their callers, and their breaks are needed first.
    for position in reversed(range(len(compiles))):
        compile, resumed = compiles[position], resumptions.get(position)
        reasons = list(filter(is_break, compile.metrics.restart_reasons if compile.metrics else ()))
        if compile.status not in (Status.OK, Status.EMPTY) or not (reasons or resumed):
            continue
        # What is compiled before the function resumes was called at that line, and shows an inlined break again.
        callees = compiles[position + 1 : resumed.position][:_NEARBY] if resumed else []
        breaks = _breaks_of(compile, reasons, resumed.line if resumed else None, callees)
        compile.breaks += [logged.behind(graph_break, compile) for graph_break in breaks]
        compile.status = Status.GRAPH_BREAK
    _share_sites(compiles, read)


def _breaks_of(compile: Compile, reasons: list[str], line: int | None, callees: list[Compile]) -> list[GraphBreak]:
    site = compile.place._replace(line=line) if compile.place and line else None
    stack = (*compile.stack[:-1], site) if site else compile.stack
    if not reasons:
        return [GraphBreak(NOT_LOGGED, site=site, stack=stack, inferred=True)]
    inner = [graph_break for callee in callees for graph_break in callee.breaks if graph_break.site]
    breaks = []
    for own in map(parse_reason, reasons):
        same = (graph_break for graph_break in inner if _is_told_as(graph_break, own.reason))
        breaks.append(next(same, own._replace(site=site, stack=stack, inferred=True)))
    return breaks


def _is_told_as(graph_break: GraphBreak, reason: str) -> bool:
    """Torch logs the reason for a branch on a tensor only in the callers of the function that has the branch."""
    return graph_break.reason == reason or (graph_break.reason == NOT_LOGGED and reason.startswith(_BRANCH_IN_A_CALLEE))


def _resumptions(compiles: list[Compile]) -> dict[int, _Resumed]:
    """By the position of each compile that a resume function follows."""
    resumptions: dict[int, _Resumed] = {}
    namesakes: dict[tuple[str, str], list[tuple[int, Frame]]] = defaultdict(list)
    for position, compile in enumerate(compiles):
        place = compile.place
        if not place:
            continue
        earlier = namesakes[place.file, place.plain_function]
        if resumes := place.resumes:
            above = [(one.line or 0, parent) for parent, one in earlier[-_NEARBY:] if one != place]
            # Of a file's many `forward`s, it is the one that begins nearest above the line.
            if nearest := max((pair for pair in above if pair[0] <= resumes.line), default=None):
                resumptions.setdefault(nearest[1], _Resumed(resumes.line, position))
        earlier.append((position, place))
    return resumptions


def _share_sites(compiles: list[Compile], read: Read) -> None:
    """Gives a break the line that an earlier compile showed.

    Torch does not compile a resume function or a breaking callee again, so a later compile lacks that evidence.
    """
    by_place: dict[tuple[Frame | None, str], GraphBreak] = {}
    by_name: dict[tuple[str, str], GraphBreak] = {}
    for compile in compiles:
        for index, graph_break in enumerate(compile.breaks):
            reason = graph_break.reason
            if not graph_break.site:
                compile.breaks[index] = by_place.get((compile.place, reason), graph_break)
                continue
            if compile.place and reason != NOT_LOGGED:
                if graph_break.site.function == compile.place.function:
                    called = _names_called(compile, graph_break.site, read)
                    in_callees = (by_name[name, reason] for name in called if (name, reason) in by_name)
                    graph_break = compile.breaks[index] = next(in_callees, graph_break)
                by_name[compile.place.function, reason] = graph_break
            by_place[compile.place, reason] = graph_break


def _names_called(compile: Compile, site: Frame, read: Read) -> list[str]:
    """The functions that this line calls by their plain names, if the graph quotes it."""
    comment = f":{site.line} in {site.function}, code: "
    source = text_of(compile.graph, read).partition(comment)[2].partition("\n")[0]
    return re.findall(r"(?<![\w.])(\w+)\(", source)
