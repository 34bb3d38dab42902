"""One finding for each line that breaks, and each reason that it has."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from tracepage.compiles.breaks import BreakPlace, breaks_of, site_of
from tracepage.compiles.common import (
    compiles_among,
    function_of,
    identity_of,
    keys_of,
    place_of,
    symbols_read_from_data,
    total,
)
from tracepage.compiles.noise import without_folders, without_noise
from tracepage.diagnosis.breaks import causes
from tracepage.diagnosis.breaks.evidence import Broke
from tracepage.diagnosis.cause import diagnose
from tracepage.diagnosis.facts import Facts
from tracepage.diagnosis.message import Messages
from tracepage.model.compile import Compile, Records, Status, text_of
from tracepage.model.finding import Finding, Kind, Severity
from tracepage.model.reasons import GraphBreak
from tracepage.model.spans import Phase
from tracepage.model.stack import Frame, Origin, Stack, innermost_outside_torch, user_frame
from tracepage.model.text import joined
from tracepage.source_code.bytecode import line_of_the_break
from tracepage.source_code.lines import UNKNOWN_LINE, Line

_IN_A_LOOP = re.compile(r"in (?:a for/while )?loop")
_MOST_STACKS = 10


class _Hit(NamedTuple):
    owner: Records
    graph_break: GraphBreak


def find(facts: Facts) -> Iterator[Finding[Broke]]:
    messages = Messages(facts)
    grouped: dict[tuple[BreakPlace, str, Frame | None], list[_Hit]] = defaultdict(list)
    for owner in facts.recording.owners():
        for graph_break in breaks_of(owner):
            reason = without_noise(graph_break.lead or graph_break.reason)
            # Each call into a library that is not tensor code has to be excluded by itself.
            call = user_frame(graph_break.stack) if messages.libraries.foreign_one_in(graph_break.stack) else None
            grouped[site_of(owner, graph_break), reason, call and call.without_source].append(_Hit(owner, graph_break))
    resuming_at: dict[BreakPlace, list[Compile]] = defaultdict(list)
    for compile in facts.recording.compiles:
        if compile.place and compile.place.resumes:
            resuming_at[BreakPlace(compile.place.file, compile.place.resumes.line)].append(compile)
    for (_, reason, _), hits in grouped.items():
        stacks = dict.fromkeys(hit.graph_break.stack for hit in hits)
        # Popping the compiles keeps a resume function from being listed under two breaks.
        sites = (BreakPlace(frame.file, frame.line) for stack in stacks for frame in stack)
        resumed = [compile for site in sites for compile in resuming_at.pop(site, [])]
        yield _finding(reason, hits, resumed, messages, facts)


def _finding(reason: str, hits: list[_Hit], resumed: list[Compile], messages: Messages, facts: Facts) -> Finding[Broke]:
    owner, graph_break = hits[0]
    compiles = compiles_among(hit.owner for hit in hits)
    uncompiled = [compile for compile in compiles if compile.status is Status.FALLBACK]
    restarted = [compile for compile in compiles if compile.status is not Status.FALLBACK]
    places = (graph_break.site, *(compile.place for compile in compiles))
    text = f"{graph_break.reason} {graph_break.explanation} {graph_break.context}"
    # Where torch gave up tells whether the line itself is in a loop, or only a call that leads to it.
    gave_up_at_the_site = (_effect_of(hit) for hit in hits if _is_in_the_compiled_function(hit.owner, hit.graph_break))
    message = messages.at(_with_its_quote(graph_break, compiles), text)
    message = replace(
        message,
        inside=graph_break.inside or message.inside,
        is_in_a_loop=any(map(_IN_A_LOOP.search, gave_up_at_the_site)) and _may_be_in_a_loop(message.line),
        resumed=_in_the_bytecode(graph_break, resumed, facts),
        around=" ".join(
            [message.around, *(one.function.class_name or "" for one in compiles if one.place and one.place.library)]
        ),
    )
    diagnosis = diagnose(causes.CAUSES, message, messages.circumstances_of(message))
    evidence = Broke(
        graph_break=graph_break,
        stacks=list(dict.fromkeys(hit.graph_break.stack for hit in hits if hit.graph_break.stack))[:_MOST_STACKS],
        callers=list(dict.fromkeys(compile.function for compile in compiles)),
        resumed=list(dict.fromkeys(compile.function for compile in resumed)),
        uncompiled=uncompiled[0].function if uncompiled else None,
        is_torchs_own=not message.foreign and all(place and place.origin is Origin.FRAMEWORK for place in places),
        assigned=facts.code.line_at(graph_break.site).assigned,
        is_for_output=bool(message.read.values and message.read.writers),
        symbols=symbols_read_from_data(owner, text),
    )
    is_normal = not uncompiled and (diagnosis.is_normal if diagnosis.cause else evidence.is_torchs_own)
    place = place_of(owner, graph_break.stack)
    # The whole time of a recompile is charged to its own finding, and not to the break.
    lost = [one.metrics.before_restart for one in restarted if one.metrics and not one.is_recompile]
    lost += [_cost_of_being_apart(one) for one in resumed if not one.is_recompile and one.status is not Status.FALLBACK]
    lost += [one.seconds for one in uncompiled]
    return Finding(
        kind=Kind.GRAPH_BREAK,
        severity=Severity.INFO if is_normal else Severity.WARNING,
        diagnosis=diagnosis,
        evidence=evidence,
        plain_identity=joined(
            Kind.GRAPH_BREAK, *identity_of(graph_break.site or place), without_folders(reason), bool(uncompiled)
        ),
        function=function_of(owner),
        place=place,
        count=len(hits),
        seconds=total(lost),
        compiles=keys_of(compiles + resumed),
    )


def _with_its_quote(graph_break: GraphBreak, compiles: list[Compile]) -> Stack:
    """The stack of an inferred break has no source, but a graph may quote its line."""
    site = graph_break.site
    if not (graph_break.inferred and site):
        return graph_break.stack
    quotes = (quote for compile in compiles for quote in compile.quotes.get("dynamo_output_graph", ()))
    source = next((quote.source for quote in quotes if quote.file_and_line == site.file_and_line), None)
    return (*graph_break.stack[:-1], site._replace(source=source))


def _cost_of_being_apart(resumed: Compile) -> float | None:
    """The time to set up and guard a resume function. Its tracing and lowering are needed without the break too."""
    if Phase.DYNAMO not in resumed.phases:
        return None
    tracing = sum(span.last - span.start for span in resumed.spans if span.name == "bytecode_tracing") / 1e6
    restarts = (resumed.metrics and resumed.metrics.before_restart) or 0
    # The backend runs inside the tracing.
    dynamos_tracing = max(tracing - (resumed.metrics.backend or 0 if resumed.metrics else 0), restarts)
    return max(resumed.phases[Phase.DYNAMO] - dynamos_tracing, 0)


def _in_the_bytecode(graph_break: GraphBreak, resumed: list[Compile], facts: Facts) -> Line:
    """Torch 2.13 logs the bytecode of a resume function, which stands in for a file that cannot be read."""
    at_fault = innermost_outside_torch(graph_break.stack)
    if at_fault is None or facts.code.file(at_fault.file):
        return UNKNOWN_LINE
    for compile in resumed:
        place = compile.place
        if place and place.resumes and (place.file, place.resumes.line) == at_fault.file_and_line:
            listing = text_of(compile.artifact(f"{place.function}_ORIGINAL_BYTECODE"), facts.read)
            return line_of_the_break(listing) or UNKNOWN_LINE
    return UNKNOWN_LINE


def _may_be_in_a_loop(line: Line) -> bool:
    """False only if the line's function is known and has no loop around the line."""
    in_a_function = [statement for statement in line.statements if line.tree.scope_of(statement) is not line.tree.root]
    return not in_a_function or line.loops or any(map(line.tree.loop_around, in_a_function))


def _effect_of(hit: _Hit) -> str:
    """Older versions do not say why they could not resume, and the usual reason is a loop."""
    gave_up = isinstance(hit.owner, Compile) and hit.owner.status is Status.FALLBACK
    return hit.graph_break.effect or ("in loop" if gave_up else "")


def _is_in_the_compiled_function(owner: Records, graph_break: GraphBreak) -> bool:
    place, site = owner.place if isinstance(owner, Compile) else None, graph_break.site
    return place is None or bool(site and (place.file, place.plain_function) == (site.file, site.plain_function))
