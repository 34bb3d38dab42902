"""Graph breaks in logs that have no record for them, as up to torch 2.5.

A restart gives the reason, and the resume function that follows gives the line.
"""

from collections import defaultdict

from tracepage.model.causes import GraphBreak
from tracepage.model.compile import Compile, Status
from tracepage.model.stack import Frame, Origin
from tracepage.readers.torch_trace.graph_breaks import is_break, parse_reason

NOT_LOGGED = "reason not logged"
_NEARBY = 50


def infer_breaks(compiles: list[Compile]) -> None:
    if any(not found.inferred for compile in compiles for found in compile.breaks):
        return
    lines = _resume_lines(compiles)
    for index in reversed(range(len(compiles))):
        compile = compiles[index]
        if compile.status not in (Status.OK, Status.EMPTY):
            continue
        reasons = [
            reason for reason in (compile.metrics.restart_reasons if compile.metrics else ()) if is_break(reason)
        ]
        line = lines.get(compile)
        if not reasons and line is None:
            continue
        site = compile.place._replace(line=line) if compile.place and line else None
        for found in map(parse_reason, reasons) if reasons else [GraphBreak(NOT_LOGGED)]:
            inner = _break_in_callee(site, found.reason, compiles[index + 1 : index + _NEARBY])
            stack = (*compile.stack[:-1], site) if site else compile.stack
            compile.breaks.append(inner or found._replace(site=site, stack=stack, inferred=True))
        compile.status = Status.GRAPH_BREAK
    _share_sites(compiles)


def _resume_lines(compiles: list[Compile]) -> dict[Compile, int]:
    """For each compile that a resume function follows, the line at which it resumes."""
    lines: dict[Compile, int] = {}
    latest: dict[tuple[str, str], list[Compile]] = defaultdict(list)
    for compile in compiles:
        if place := compile.place:
            earlier = latest[place.file, place.plain_function]
            if resumed := place.resumes:
                before = (other for other in reversed(earlier[-_NEARBY:]) if other.place != place)
                if parent := next(
                    (other for other in before if other.place and (other.place.line or 0) <= resumed[1]), None
                ):
                    lines.setdefault(parent, resumed[1])
            earlier.append(compile)
    return lines


def _break_in_callee(site: Frame | None, reason: str, later: list[Compile]) -> GraphBreak | None:
    """A break in an inlined function shows again when that function is compiled by itself."""
    for compile in later if site else ():
        callers = [frame for frame in compile.stack[:-1] if frame.origin is not Origin.FRAMEWORK]
        if site and callers and callers[-1][:2] == site[:2]:
            return next((found for found in compile.breaks if found.reason == reason), None)
    return None


def _share_sites(compiles: list[Compile]) -> None:
    """A recompile that breaks for the same reason reuses the resume function, so it gives no line of its own."""
    known: dict[tuple[Frame | None, str], GraphBreak] = {}
    for compile in compiles:
        for index, found in enumerate(compile.breaks):
            if found.site:
                known[compile.place, found.reason] = found
            else:
                compile.breaks[index] = known.get((compile.place, found.reason), found)
