"""Graph breaks in logs that have no record for them, as up to torch 2.5.

A restart gives the reason, and the resume function that follows gives the line.
"""

import re
from collections import defaultdict

from tracepage.model.causes import GraphBreak
from tracepage.model.compile import Compile, Status
from tracepage.model.stack import Frame
from tracepage.readers.torch_trace.graph_breaks import is_break, parse_reason
from tracepage.store.artifacts import Store

NOT_LOGGED = "reason not logged"
_NEARBY = 50


def infer_breaks(compiles: list[Compile], store: Store) -> None:
    if any(not found.inferred for compile in compiles for found in compile.breaks):
        return
    resumptions = _resumptions(compiles)
    for index in reversed(range(len(compiles))):
        compile = compiles[index]
        if compile.status not in (Status.OK, Status.EMPTY):
            continue
        reasons = list(filter(is_break, compile.metrics.restart_reasons if compile.metrics else ()))
        line, resumed_at = resumptions.get(index, (None, index))
        if not reasons and line is None:
            continue
        site = compile.place._replace(line=line) if compile.place and line else None
        stack = (*compile.stack[:-1], site) if site else compile.stack
        # What is compiled before the function resumes was called at that line, and shows an inlined break again.
        called = [found for callee in compiles[index + 1 : resumed_at][:_NEARBY] for found in callee.breaks]
        for found in map(parse_reason, reasons) if reasons else [GraphBreak(NOT_LOGGED)]:
            inner = next((one for one in called if reasons and one.site and one.reason == found.reason), None)
            compile.breaks.append(inner or found._replace(site=site, stack=stack, inferred=True))
        compile.status = Status.GRAPH_BREAK
    _share_sites(compiles, store)


def _resumptions(compiles: list[Compile]) -> dict[int, tuple[int, int]]:
    """By the index of each compile that a resume function follows: the line at which it resumes, and its index."""
    found: dict[int, tuple[int, int]] = {}
    latest: dict[tuple[str, str], list[tuple[int, Frame]]] = defaultdict(list)
    for index, compile in enumerate(compiles):
        if place := compile.place:
            earlier = latest[place.file, place.plain_function]
            if place.resumes:
                line = place.resumes[1]
                before = (at for at, one in reversed(earlier[-_NEARBY:]) if one != place and (one.line or 0) <= line)
                if (parent := next(before, None)) is not None:
                    found.setdefault(parent, (line, index))
            earlier.append((index, place))
    return found


def _share_sites(compiles: list[Compile], store: Store) -> None:
    """What was compiled before is not compiled again: a recompile's resume function, or a callee that breaks."""
    by_place: dict[tuple[Frame | None, str], GraphBreak] = {}
    by_name: dict[tuple[str, str], GraphBreak] = {}
    for compile in compiles:
        for index, found in enumerate(compile.breaks):
            if not found.site:
                compile.breaks[index] = by_place.get((compile.place, found.reason), found)
                continue
            if compile.place and found.reason != NOT_LOGGED:
                if found.site.function == compile.place.function:
                    callees = (by_name.get((name, found.reason)) for name in _names_called(compile, found.site, store))
                    found = compile.breaks[index] = next(filter(None, callees), found)
                by_name[compile.place.function, found.reason] = found
            by_place[compile.place, found.reason] = found


def _names_called(compile: Compile, site: Frame, store: Store) -> list[str]:
    """The functions that this line calls by their plain names, if the graph quotes it."""
    comment = f":{site.line} in {site.function}, code: "
    source = store.text(compile.graph).partition(comment)[2].partition("\n")[0]
    return re.findall(r"(?<![\w.])(\w+)\(", source)
