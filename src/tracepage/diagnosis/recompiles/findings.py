"""One finding for each reason that a function recompiled for, and one for the limit."""

from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from tracepage.compiles.blame import Recompile
from tracepage.compiles.common import keys_of, place_of, total
from tracepage.compiles.names import function_of_all
from tracepage.diagnosis.cause import Circumstances, diagnose, diagnosis_of
from tracepage.diagnosis.facts import Facts
from tracepage.diagnosis.foreign_names import without_the_name, words_for
from tracepage.diagnosis.recompiles import causes
from tracepage.diagnosis.recompiles.causes import limits
from tracepage.diagnosis.recompiles.clues import clue_of, pinning
from tracepage.diagnosis.recompiles.evidence import Blamed, Course, HitLimit, Recompiled
from tracepage.diagnosis.recompiles.history import history_of
from tracepage.diagnosis.recompiles.reasons import Reason, exactly, is_printed, reasons_of, times_shown
from tracepage.diagnosis.recompiles.unexplained import compiled_afresh, guard_difference
from tracepage.model.compile import Compile, Limit, Status
from tracepage.model.finding import AnyFinding, Diagnosis, Finding, Kind, Severity, Trait
from tracepage.model.recording import Gap, Recording, Release
from tracepage.model.shapes import spoken
from tracepage.model.text import joined

_CHEAP_SECONDS = 10
_FEWEST_TO_BLAME_FOR_A_LIMIT = 4
_GAPS_OF_A_PAUSE = 3


def find(facts: Facts) -> Iterator[AnyFinding]:
    for family, recompiles in facts.families:
        yield from _of_one_function(family, recompiles, facts)


def _of_one_function(family: list[Compile], recompiles: list[Recompile], facts: Facts) -> Iterator[AnyFinding]:
    # A recompile that raised an error is reported as a failure instead.
    recompiles = [one for one in recompiles if not (one.compile.is_recompile and one.compile.status is Status.FAILED)]
    recording, reasons = facts.recording, reasons_of(family, recompiles)
    # A refused attempt is no recompile, but torch's warning on the limit may give the only reason that there is.
    has_only_refusals = Gap.CONSOLE_ONLY in recording.gaps and not any(reason.done for reason in reasons)
    reasons = [one for one in reasons if one.done or _was_forbidden(one) or (has_only_refusals and one.guards)]
    findings = [_finding(reason, family, facts) for reason in reasons]
    yield from findings
    yield from compiled_afresh(family)
    if any(compile.hit_limit for compile in family):
        yield _limit(family, findings, recording.release)


def _was_forbidden(reason: Reason) -> bool:
    return not reason.recompiles[0].compile.hit_limit


def _finding(reason: Reason, family: list[Compile], facts: Facts) -> Finding[Recompiled]:
    compile, previous, guard, _ = reason.recompiles[0]
    counted = [recompile.compile for recompile in reason.done or reason.recompiles]
    history = history_of(reason, family, facts.read)
    evidence = Recompiled(
        times=len(reason.done) + times_shown(reason) - len(reason.recompiles) if reason.done else 0,
        blamed=[Blamed(recompile.compile.id, recompile.guard) for recompile in reason.recompiles if recompile.guard],
        called_from=compile.stack,
        guards_before=previous.guards if previous else None,
        guards_after=compile.guards,
        values=history.values,
        has_last_value=history.is_whole,
        lacks_values=history.has_gaps,
    )
    diagnosis: Diagnosis = diagnosis_of(limits.NO_REASON)
    if guard:
        evidence.subject_in_words = words_for(guard.subject, compile.function)
        diagnosis = _diagnosis(reason, family, evidence.values, facts)
        evidence.pinned_by = pinned[1] if (pinned := pinning(reason)) else None
    elif previous:
        evidence.difference = guard_difference(previous, compile, facts.read)
    evidence.course = _course(reason, diagnosis, facts.recording)
    seconds = total(recompile.compile.seconds for recompile in reason.done)
    pinned_at = evidence.pinned_by.user_stack if evidence.pinned_by else ()
    return Finding(
        kind=Kind.RECOMPILE,
        severity=_severity(reason, family, diagnosis, seconds),
        diagnosis=diagnosis,
        evidence=evidence,
        plain_identity=joined(Kind.RECOMPILE, *compile.function.lineage, *exactly(guard)),
        function=next((one.function for one in counted if one.function.class_name), compile.function),
        place=place_of(compile, pinned_at, guard.stack if guard else ()),
        count=len(counted),
        seconds=seconds,
        compiles=keys_of(counted),
    )


def _diagnosis(reason: Reason, family: list[Compile], values: list[str], facts: Facts) -> Diagnosis:
    clue = clue_of(reason, family, values, facts)
    subject, dimension = reason.small_size or (clue.guard.subject, clue.guard.dimension)
    blanks = {"of": spoken(subject), "dim": dimension, "first": clue.guard.old}
    diagnosis = diagnose(
        causes.CAUSES, clue, Circumstances(release=facts.recording.release, library=clue.library), blanks
    )
    if words := words_for(subject, reason.recompiles[0].compile.function):
        diagnosis = without_the_name(diagnosis, words)
    if family[-1].hit_limit and len(reason.recompiles) >= _FEWEST_TO_BLAME_FOR_A_LIMIT:
        return replace(diagnosis, is_normal=False)
    return diagnosis


def _is_once(reason: Reason) -> bool:
    """Whether the function recompiled for this reason only once after each `reset()`."""
    return len({recompile.generation for recompile in reason.recompiles}) == times_shown(reason)


def _follows_unseen_recompiles(family: list[Compile]) -> bool:
    """Pasted text may begin late in a run, after recompiles that only the high compile id reveals."""
    return is_printed(family[-1]) and (family[-1].id.number or 0) > len(family) + 1


def _severity(reason: Reason, family: list[Compile], diagnosis: Diagnosis, seconds: float | None) -> Severity:
    if diagnosis.is_normal:
        return Severity.INFO
    will_go_on = not reason.guards or reason.recompiles[-1].compile.hit_limit or Trait.ENDLESS in diagnosis.traits
    is_cheap = (seconds or 0) < _CHEAP_SECONDS and not _follows_unseen_recompiles(family)
    return Severity.INFO if _is_once(reason) and is_cheap and not will_go_on else Severity.WARNING


def _course(reason: Reason, diagnosis: Diagnosis, recording: Recording) -> Course:
    if reason.recompiles[-1].compile.hit_limit:
        return Course.STOPPED
    if Gap.CONSOLE_ONLY in recording.gaps:
        return Course.UNKNOWN
    if not reason.done or diagnosis.is_normal:
        return Course.SETTLED if reason.done else Course.UNKNOWN
    if _is_once(reason) and Trait.ENDLESS not in diagnosis.traits:
        return Course.SETTLED if Trait.BOUNDED in diagnosis.traits else Course.ONCE
    compiles = [reason.done[0].previous, *(recompile.compile for recompile in reason.done)]
    starts = [compile.spans[0].start for compile in compiles if compile and compile.spans]
    last = recording.compiles[-1]
    if len(starts) < 2 or not last.spans:
        return Course.UNKNOWN
    longest_gap = max(later - earlier for earlier, later in pairwise(starts))
    return Course.PAUSED if last.spans[0].start - starts[-1] > _GAPS_OF_A_PAUSE * longest_gap else Course.ONGOING


def _limit(family: list[Compile], reasons: list[Finding[Recompiled]], release: Release) -> Finding[HitLimit]:
    refused = [compile for compile in family if compile.hit_limit]
    first = refused[0]
    raised, compiles = first.status is Status.FAILED, first.id.number or 0
    cause = limits.ACCUMULATED if first.limit is Limit.ACCUMULATED else limits.OWN
    at_fault = [finding for finding in reasons if finding.severity is not Severity.INFO]
    return Finding(
        kind=Kind.RECOMPILE_LIMIT,
        severity=Severity.ERROR if raised else Severity.WARNING,
        diagnosis=diagnosis_of(cause, None, Circumstances(release=release), limits.blanks_for(compiles, release)),
        evidence=HitLimit(
            compiles=compiles,
            raised=raised,
            main_reason=max(at_fault, key=lambda finding: finding.count, default=None),
            has_reasons=bool(reasons),
            called_from=family[0].stack,
        ),
        plain_identity=joined(Kind.RECOMPILE_LIMIT, *first.function.lineage),
        function=function_of_all(family),
        place=place_of(family[0]),
        count=len(refused),
        seconds=total(compile.seconds for compile in family if compile.is_recompile),
        compiles=keys_of(refused),
    )
