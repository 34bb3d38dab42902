"""Where are my graph breaks?"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from tracepage.catalogue import breaks as catalogue
from tracepage.catalogue.entry import diagnose, name_of
from tracepage.compiles.common import compiles_among, function_of, identity_of, keys_of, place_of, total
from tracepage.compiles.noise import without_noise
from tracepage.model.compile import Compile, Records, Status
from tracepage.model.evidence import Broke
from tracepage.model.finding import Finding, Kind, Severity
from tracepage.model.payload import Read
from tracepage.model.reasons import GraphBreak
from tracepage.model.recording import Recording
from tracepage.model.stack import UNKNOWN_FILE, Origin
from tracepage.model.text import joined

_FOLDERS = re.compile(r"(?<!\S)\S*[/\\]")
_MOST_STACKS = 10


class BreakPlace(Struct, frozen=True):
    file: str
    line: int | None


class _Hit(NamedTuple):
    owner: Records
    graph_break: GraphBreak


def site_of(owner: Records, graph_break: GraphBreak) -> BreakPlace:
    frame = graph_break.site or (owner.place if isinstance(owner, Compile) else None)
    return BreakPlace(frame.file, frame.line) if frame else BreakPlace(UNKNOWN_FILE, None)


def find(recording: Recording, read: Read) -> Iterator[Finding[Broke]]:
    grouped: dict[tuple[BreakPlace, str], list[_Hit]] = defaultdict(list)
    for owner in recording.owners():
        for graph_break in owner.breaks:
            grouped[site_of(owner, graph_break), without_noise(graph_break.reason)].append(_Hit(owner, graph_break))
    resuming_at: dict[BreakPlace, list[Compile]] = defaultdict(list)
    for compile in recording.compiles:
        if compile.place and compile.place.resumes:
            resuming_at[BreakPlace(compile.place.file, compile.place.resumes.line)].append(compile)
    for (_, reason), hits in grouped.items():
        stacks = dict.fromkeys(hit.graph_break.stack for hit in hits)
        # Taking them out keeps a resume function from being charged to two breaks.
        sites = (BreakPlace(frame.file, frame.line) for stack in stacks for frame in stack)
        yield _finding(reason, hits, [compile for site in sites for compile in resuming_at.pop(site, [])])


def _finding(reason: str, hits: list[_Hit], resumed: list[Compile]) -> Finding[Broke]:
    owner, graph_break = hits[0]
    compiles = compiles_among(hit.owner for hit in hits)
    uncompiled = [compile for compile in compiles if compile.status is Status.FALLBACK]
    restarted = [compile for compile in compiles if compile.status is not Status.FALLBACK]
    places = (graph_break.site, *(compile.place for compile in compiles))
    evidence = Broke(
        graph_break=graph_break,
        stacks=list(dict.fromkeys(hit.graph_break.stack for hit in hits if hit.graph_break.stack))[:_MOST_STACKS],
        callers=list(dict.fromkeys(compile.function for compile in compiles)),
        resumed=list(dict.fromkeys(compile.function for compile in resumed)),
        uncompiled=uncompiled[0].function if uncompiled else None,
        is_torchs_own=all(place and place.origin is Origin.FRAMEWORK for place in places),
    )
    cause = diagnose(catalogue.CAUSES, f"{graph_break.reason} {graph_break.explanation} {graph_break.context}")
    is_normal = not uncompiled and (evidence.is_torchs_own or (cause and cause.normal))
    place = place_of(owner, graph_break.stack)
    lost_to_restarts = [compile.metrics.before_restart for compile in restarted if compile.metrics]
    return Finding(
        kind=Kind.GRAPH_BREAK,
        severity=Severity.INFO if is_normal else Severity.WARNING,
        cause=name_of(cause),
        evidence=evidence,
        identity=joined(
            Kind.GRAPH_BREAK, *identity_of(graph_break.site or place), _FOLDERS.sub("", reason), bool(uncompiled)
        ),
        function=function_of(owner),
        place=place,
        count=len(hits),
        seconds=total(lost_to_restarts + [compile.seconds for compile in uncompiled + resumed]),
        compiles=keys_of(compiles + resumed),
    )
