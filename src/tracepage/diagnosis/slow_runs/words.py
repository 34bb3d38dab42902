"""The words for what is slow at run time."""

from tracepage.compiles.titles import subject_of
from tracepage.diagnosis.phrases import Wording, advice_of, explanation_of, lines, phrase_of
from tracepage.diagnosis.slow_runs.evidence import (
    DeviceCopy,
    Overhead,
    Share,
    SlowFallback,
    SlowGuards,
    TimeOutside,
    TinyGraphs,
    Tuned,
)
from tracepage.model.finding import AnyFinding, Finding
from tracepage.model.kernels import bare_name
from tracepage.model.profile import Activity
from tracepage.spelling import brief_duration, clip, percent, plural, times, which_ranks
from tracepage.urls import AUTOTUNING, Link, viewer_page

_NEAREST_LINE = "The log does not have the line of this work, so the nearest one that it has is shown."
_USE_STACKS = "A profile with `with_stack=True` names the function."


def _subject(finding: AnyFinding, article: str = "A") -> str:
    return subject_of(finding.function) if finding.function else f"{article} compiled function"


def _wording(finding: AnyFinding, title: str, *detail: str | None) -> Wording:
    return Wording(title=title, detail=lines(*detail, explanation_of(finding)), advice=advice_of(finding))


def _share(evidence: Share) -> str:
    whose = f" of {which_ranks(list(evidence.ranks))}" if evidence.ranks else ""
    return f"{percent(evidence.share)} of the run time{whose}"


def _on_a_rank(evidence: Share) -> str:
    return "" if evidence.example_rank is None else f" on rank {evidence.example_rank}"


def fallback(finding: Finding[SlowFallback]) -> Wording:
    evidence = finding.evidence
    wording = _wording(
        finding,
        f"{_subject(finding)} spends {_share(evidence)} in `{bare_name(evidence.operator)}`, "
        "a fallback that is not compiled",
        f"`{evidence.operator}` ran {times(finding.count)}, and took {brief_duration(finding.run_seconds)} in all.",
    )
    wording.links = [Link("Its call", viewer_page(evidence.code, evidence.line))] if evidence.code else []
    return wording


def _where(finding: Finding[TimeOutside]) -> str | None:
    """Where in the program the time goes, or how to find that out."""
    evidence = finding.evidence
    if evidence.function:
        return (
            f"Most of this work {'is called from' if evidence.operators else 'is in'} `{evidence.function.function}`."
        )
    if evidence.has_given_up and not evidence.is_an_optimizers:
        return "Some of this time may be in functions that torch gave up on. To see, profile with `with_stack=True`."
    has_its_own_line = evidence.is_excluded or evidence.nothing_compiled_ran
    if finding.place and evidence.activity is Activity.EAGER and not has_its_own_line:
        return _NEAREST_LINE if evidence.has_stacks else f"{_NEAREST_LINE} {_USE_STACKS}"
    if finding.place and evidence.activity is Activity.LOADING:
        return _NEAREST_LINE
    return _USE_STACKS if evidence.activity is Activity.PYTHON and not evidence.has_stacks else None


def outside(finding: Finding[TimeOutside]) -> Wording:
    evidence = finding.evidence
    listed = [f"`{clip(name, 60)}` {brief_duration(seconds)}" for name, _, seconds in evidence.operators]
    most = f", most in `{clip(evidence.operators[0].name, 60)}`" if listed and not evidence.is_an_optimizers else ""
    return Wording(
        title=f"{_share(evidence)} goes to {phrase_of(finding)}{most}",
        detail=lines(
            f"The costliest operators{_on_a_rank(evidence)}: {', '.join(listed)}." if listed else None,
            explanation_of(finding),
            _where(finding),
        ),
        advice=advice_of(finding),
    )


def overhead(finding: Finding[Overhead]) -> Wording:
    evidence = finding.evidence
    return _wording(
        finding,
        f"Calling {_subject(finding, 'a')} costs more than its work: the overhead is {_share(evidence)}",
        f"A call{_on_a_rank(evidence)} has {brief_duration(evidence.per_call)} of overhead, "
        f"{brief_duration(evidence.guards_per_call)} of it in guards, for {brief_duration(evidence.work_per_call)} of "
        "work. Some of the overhead is the profiler's own.",
    )


def device_copy(finding: Finding[DeviceCopy]) -> Wording:
    return _wording(finding, f"{_subject(finding)} copies a tensor between host and device")


def slow_guards(finding: Finding[SlowGuards]) -> Wording:
    evidence = finding.evidence
    guards = f"its {plural(evidence.guards, 'guard')}" if evidence.guards else "its guards"
    return _wording(
        finding, f"{_subject(finding)} may take {brief_duration(evidence.seconds)} a call to check {guards}"
    )


def tiny_graphs(finding: Finding[TinyGraphs]) -> Wording:
    evidence = finding.evidence
    size = plural(evidence.usual_operations, "operation")
    return _wording(
        finding, f"{_subject(finding)} is cut into {evidence.graphs} graphs, half of them of {size} or fewer"
    )


def tuned(finding: Finding[Tuned]) -> Wording:
    evidence = finding.evidence
    outcome = "kept the library's kernel each time"
    if evidence.kept < evidence.operators:
        outcome = f"found a generated kernel faster for {evidence.operators - evidence.kept}"
    return Wording(
        title=f"Autotuning timed {plural(evidence.operators, 'operator')}, and {outcome}",
        detail=f"It tried {plural(evidence.choices, 'choice')} in all.",
        advice=advice_of(finding),
        links=[Link("The choices", AUTOTUNING)],
    )
