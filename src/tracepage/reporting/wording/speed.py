"""The words for run time: what is slow, and what the whole picture means."""

from tracepage.model.changes import RunChanges
from tracepage.model.evidence import DeviceCopy, Overhead, SlowFallback, SlowGuards, TimeOutside, TinyGraphs, Tuned
from tracepage.model.finding import AnyFinding, Finding
from tracepage.model.kernels import KernelKind, bare_name
from tracepage.model.profile import Part, RunTime
from tracepage.reporting.urls import AUTOTUNING, Link, viewer_page
from tracepage.reporting.wording.parts import (
    Wording,
    advice_of,
    advice_or,
    explanation_of,
    lines,
    phrase_of,
    subject_of,
)
from tracepage.spelling import brief_duration, clip, percent, plural, times

KERNEL_KINDS = {
    KernelKind.TRITON: "Generated for a GPU. One kernel does the work of several operators.",
    KernelKind.CPP: "Generated for the CPU. One kernel does the work of several operators.",
    KernelKind.EXTERN: "A matmul or a convolution, left to a library that is tuned for it.",
    KernelKind.FALLBACK: "An operator that Inductor generates no code for. It runs as it does uncompiled.",
    KernelKind.COLLECTIVE: "Communication with other ranks, or the wait for it.",
}
_MEANINGS = {
    Part.GENERATED: "is in generated kernels, which is the part that compiling makes faster",
    Part.FALLBACK: "is in operators that Inductor leaves to ATen, which run as they do uncompiled",
    Part.COLLECTIVE: "is in collectives, or waiting for other ranks, which compiling does not shorten",
    Part.BACKEND: "is in operators that the backend runs one by one, as it generates no kernels",
    Part.OVERHEAD: "is in guards and wrappers, which compiling has added",
    Part.EAGER: "is in operators that run uncompiled",
    Part.LOADING: "goes to waiting for data",
    Part.PYTHON: "is in Python or waiting, with no operator running",
    Part.IDLE: "has the device idle, waiting for the host",
}
_NEARLY_ALL, _MOST = 0.95, 0.5


def meaning_of(run_time: RunTime) -> str:
    """Of the largest part."""
    whole = run_time.seconds or 1
    others = {part: seconds for part, seconds in run_time.parts.items() if part in _MEANINGS}
    tuned_eagerly = run_time.tuned_seconds - run_time.parts.get(Part.EXTERN, 0)
    others[Part.EAGER] = others.get(Part.EAGER, 0) - tuned_eagerly
    largest = max(others, key=others.__getitem__)
    if others[largest] > run_time.tuned_seconds:
        return f"{percent(run_time.parts[largest] / whole)} of the run time {_MEANINGS[largest]}."
    share = run_time.tuned_seconds / whole
    gain = f"{1 / share:.1f} times at most" if 0 < share < _NEARLY_ALL else "next to nothing"
    source = "tuning the rest" if run_time.compiled_seconds else "compiling"
    return (
        f"{percent(share)} of the run time is in matmuls and other library kernels that compiling does not change, "
        f"so expect {gain} from {source}."
    )


def _subject(finding: AnyFinding) -> str:
    return subject_of(finding.function) if finding.function else "A compiled function"


def _wording(finding: AnyFinding, title: str, *detail: str | None) -> Wording:
    return Wording(title=title, detail=lines(*detail, explanation_of(finding)), advice=advice_or(finding, ""))


def fallback(finding: Finding[SlowFallback]) -> Wording:
    evidence = finding.evidence
    wording = _wording(
        finding,
        f"{_subject(finding)} spends {percent(evidence.share)} of the run time in `{bare_name(evidence.operator)}`, "
        "a fallback that is not compiled",
        f"`{evidence.operator}` ran {times(finding.count)}, and took {brief_duration(finding.run_seconds)} in all.",
    )
    wording.links = [Link("Its call", viewer_page(evidence.code, evidence.line))] if evidence.code else []
    return wording


def outside(finding: Finding[TimeOutside]) -> Wording:
    evidence = finding.evidence
    listed = [f"`{clip(name, 60)}` {brief_duration(seconds)}" for name, _, seconds in evidence.operators]
    most = f", most in `{clip(evidence.operators[0].name, 60)}`" if listed and not evidence.is_an_optimizers else ""
    where = None
    if evidence.function:
        where = f"The most {'is called from' if listed else 'is in'} `{evidence.function.function}`."
    elif evidence.has_given_up and not evidence.is_an_optimizers:
        where = "Some of it may be in the functions that torch gave up on. A profile with `with_stack=True` tells."
    elif finding.place and evidence.part is Part.EAGER and not (evidence.is_excluded or evidence.nothing_compiled_ran):
        where = "The line is the nearest that the log knows."
        where += "" if evidence.has_stacks else " A profile with `with_stack=True` names the function."
    elif evidence.part is Part.PYTHON and not evidence.has_stacks:
        where = "A profile with `with_stack=True` names the function."
    return Wording(
        title=f"{percent(evidence.share)} of the run time goes to {phrase_of(finding)}{most}",
        detail=lines(f"The costliest: {', '.join(listed)}." if listed else None, explanation_of(finding), where),
        advice=advice_of(finding),
    )


def overhead(finding: Finding[Overhead]) -> Wording:
    evidence = finding.evidence
    return _wording(
        finding,
        f"Calling {_subject(finding).replace('A compiled', 'a compiled')} costs more than its work: the overhead is "
        f"{percent(evidence.share)} of the run time",
        f"A call has {brief_duration(evidence.per_call)} of overhead, {brief_duration(evidence.guards_per_call)} of it "
        f"in guards, for {brief_duration(evidence.work_per_call)} of work. The profiler adds some of that.",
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


def run_change_in_words(changes: RunChanges) -> str:
    before, after = changes.seconds
    ratio = f"{before / after:.2f} times as fast" if after <= before else f"{after / before:.2f} times as slow"
    lead = "Compiled, " if changes.was_eager else "Now "
    span = f"{brief_duration(before)} to {brief_duration(after)}"
    sentences = [f"{lead}{'a step' if changes.is_per_step else 'the profiled work'} is {ratio}: {span}."]
    if not changes.is_per_step:
        sentences.append(
            "That holds if both profiles have the same number of steps; a profiler with a `schedule` counts them."
        )
    in_libraries = changes.tuned_seconds[0] - changes.tuned_seconds[1]
    if changes.was_eager and before != after and in_libraries / (before - after) > _MOST:
        sentences.append(
            "Most of that is in library kernels, which compiling seldom changes. Measure again on a quiet machine."
        )
    return " ".join(sentences)
