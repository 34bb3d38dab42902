"""Why did it recompile?"""

import re
from collections import defaultdict
from collections.abc import Iterator

from tracepage.catalogue import recompiles as catalogue
from tracepage.catalogue.entry import diagnose, name_of
from tracepage.compiles.blame import Recompile
from tracepage.compiles.common import keys_of, place_of, total
from tracepage.compiles.noise import without_noise
from tracepage.model.compile import Compile, Status, text_of
from tracepage.model.evidence import Blamed, GuardDifference, HitLimit, Recompiled
from tracepage.model.finding import AnyFinding, Finding, Kind, Severity
from tracepage.model.payload import Read
from tracepage.model.reasons import Change, GuardFailure
from tracepage.model.shapes import Specialization, plain_source
from tracepage.model.text import joined

_GUARD_LINE = re.compile(r"\+- ([A-Z_]+: .*)")
_SYMBOLIC_INPUT = re.compile(r'def forward\(.*"Sym\(s')
_MOST_GUARD_LINES = 12


def find(compiles: list[Compile], recompiles: list[Recompile], read: Read) -> Iterator[AnyFinding]:
    """For the compiles of one function."""
    by_reason: dict[tuple[object, ...], list[Recompile]] = defaultdict(list)
    for recompile in recompiles:
        by_reason[_reason(recompile.guard)].append(recompile)
    findings = [_finding(reason, alike, read) for reason, alike in by_reason.items()]
    yield from findings
    if any(compile.hit_limit for compile in compiles):
        yield _limit(compiles, findings)


def _reason(guard: GuardFailure | None) -> tuple[object, ...]:
    if guard is None:
        return ()
    return (guard.change, re.sub(r"\d+", "", guard.text)) if guard.change is Change.UNKNOWN else guard.what_changed


def _finding(reason: tuple[object, ...], recompiles: list[Recompile], read: Read) -> Finding[Recompiled]:
    compile, previous, guard, _ = recompiles[0]
    evidence = Recompiled(
        times=len(recompiles),
        blamed=[Blamed(recompile.compile.id, recompile.guard) for recompile in recompiles if recompile.guard],
        called_from=compile.stack,
        guards_before=previous.guards if previous else None,
        guards_after=compile.guards,
        is_once=len({recompile.generation for recompile in recompiles}) == len(recompiles),
    )
    if guard:
        if pinned := _specialization(compile, guard):
            evidence.is_pinned, evidence.pinned_at = True, place_of(compile, pinned.user_stack)
        evidence.went_dynamic = _went_dynamic(compile, guard, read)
    elif previous:
        evidence.difference = _guard_difference(previous, compile, read)
        evidence.after_failure_of = previous.id if previous.status is Status.FAILED else None
    cause = diagnose(catalogue.CAUSES, evidence)
    return Finding(
        kind=Kind.RECOMPILE,
        severity=Severity.INFO if cause and cause.normal else Severity.WARNING,
        cause=name_of(cause),
        evidence=evidence,
        identity=joined(Kind.RECOMPILE, *compile.function.lineage, *reason),
        function=compile.function,
        place=place_of(compile, guard.stack if guard else ()),
        count=len(recompiles),
        seconds=total(recompile.compile.seconds for recompile in recompiles),
        compiles=keys_of(recompile.compile for recompile in recompiles),
    )


def _source_of(guard: GuardFailure) -> str:
    return guard.subject if guard.dimension is None else f"{guard.subject}.{guard.change}()[{guard.dimension}]"


def _specialization(compile: Compile, guard: GuardFailure) -> Specialization | None:
    source = _source_of(guard)
    return next((fixed for fixed in compile.specializations if source in map(plain_source, fixed.sources)), None)


def _went_dynamic(compile: Compile, guard: GuardFailure, read: Read) -> bool:
    can_be_dynamic = guard.change in (Change.SIZE, Change.STRIDE, Change.CONSTANT) and guard.new not in ("0", "1")
    if compile.hit_limit or not can_be_dynamic:
        return False
    if any(plain_source(symbol.source or "") == _source_of(guard) for symbol in compile.symbols):
        return True
    is_parameter = any(
        tensor.is_parameter and plain_source(tensor.source) == guard.subject for tensor in compile.inputs
    )
    if guard.change is Change.CONSTANT or is_parameter:
        return False
    # A size may share the symbol of another, and old versions show symbols only in the graph.
    return bool(compile.symbols or _SYMBOLIC_INPUT.search(text_of(compile.graph, read)))


def _guard_lines(compile: Compile, read: Read) -> dict[str, None]:
    lines = _GUARD_LINE.findall(without_noise(text_of(compile.guards, read)))
    return dict.fromkeys(line.partition("  #")[0].strip() for line in lines)


def _guard_difference(previous: Compile, compile: Compile, read: Read) -> GuardDifference | None:
    before, after = _guard_lines(previous, read), _guard_lines(compile, read)
    if not (before and after):
        return None
    return GuardDifference(
        earlier=previous.id,
        later=compile.id,
        lost=[plain_source(line) for line in before if line not in after][:_MOST_GUARD_LINES],
        gained=[plain_source(line) for line in after if line not in before][:_MOST_GUARD_LINES],
        differs=before.keys() != after.keys(),
    )


def _limit(compiles: list[Compile], reasons: list[Finding[Recompiled]]) -> Finding[HitLimit]:
    refused = [compile for compile in compiles if compile.hit_limit]
    raised = refused[0].status is Status.FAILED
    return Finding(
        kind=Kind.RECOMPILE_LIMIT,
        severity=Severity.ERROR if raised else Severity.WARNING,
        cause=catalogue.LIMIT.name,
        evidence=HitLimit(
            compiles=refused[0].id.number or 0,
            raised=raised,
            main_reason=max(reasons, key=lambda finding: finding.count, default=None),
            called_from=compiles[0].stack,
        ),
        identity=joined(Kind.RECOMPILE_LIMIT, *refused[0].function.lineage),
        function=refused[0].function,
        place=place_of(compiles[0]),
        count=len(refused),
        seconds=total(compile.seconds for compile in compiles),
        compiles=keys_of(refused),
    )
