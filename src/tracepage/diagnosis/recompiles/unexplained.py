"""Compiles for which torch logs no failed guard."""

import re
from collections import defaultdict
from collections.abc import Iterator

from tracepage.compiles.common import keys_of, place_of, total
from tracepage.compiles.noise import without_noise
from tracepage.diagnosis.cause import diagnosis_of
from tracepage.diagnosis.recompiles.causes import limits
from tracepage.diagnosis.recompiles.evidence import GuardDifference, Recompiled
from tracepage.model.compile import Compile, Occasion, text_of
from tracepage.model.finding import Finding, Kind, Severity
from tracepage.model.payload import Read
from tracepage.model.shapes import plain_source
from tracepage.model.text import joined

_GUARD_LINE = re.compile(r"\+- ([A-Z_]+: .*)")
_MOST_GUARD_LINES = 12


def _guard_lines(compile: Compile, read: Read) -> dict[str, None]:
    lines = _GUARD_LINE.findall(without_noise(text_of(compile.guards, read)))
    return dict.fromkeys(line.partition("  #")[0].strip() for line in lines)


def guard_difference(previous: Compile, compile: Compile, read: Read) -> GuardDifference | None:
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


def compiled_afresh(family: list[Compile]) -> Iterator[Finding[Recompiled]]:
    """Findings for compiles that come from `isolate_recompiles`, or from a miss in the precompile cache."""
    by_cause: dict[bool, list[Compile]] = defaultdict(list)
    was_loaded = False
    for compile in family:
        was_loaded |= compile.occasion is Occasion.LOADED
        if compile.occasion is Occasion.APART or (was_loaded and compile.occasion is Occasion.FIRST):
            by_cause[compile.occasion is Occasion.APART].append(compile)
    for is_apart, compiles in by_cause.items():
        cause, first = limits.APART if is_apart else limits.PRECOMPILE_MISSED, compiles[0]
        yield Finding(
            kind=Kind.RECOMPILE if is_apart else Kind.CACHE_MISS,
            severity=Severity.INFO,
            diagnosis=diagnosis_of(cause),
            evidence=Recompiled(times=0, blamed=[], called_from=first.stack, guards_before=None, guards_after=None),
            plain_identity=joined(Kind.RECOMPILE, *first.function.lineage, cause.name),
            function=first.function,
            place=place_of(first),
            count=len(compiles),
            seconds=total(compile.seconds for compile in compiles),
            compiles=keys_of(compiles),
        )
