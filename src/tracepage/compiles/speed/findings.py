"""What a profile shows to be slow."""

from collections import defaultdict
from collections.abc import Iterator

from tracepage.catalogue import speed as catalogue
from tracepage.catalogue.entry import Setting, diagnose, diagnosis_of
from tracepage.compiles.common import identity_of, library_of, place_of
from tracepage.compiles.speed.joining import Cost, Measured
from tracepage.model.compile import Compile, Status
from tracepage.model.evidence import Overhead, SlowFallback, TimeOutside
from tracepage.model.finding import AnyFinding, Finding, Kind, Severity
from tracepage.model.kernels import Kernel, KernelKind, bare_name, is_tuned, kind_of
from tracepage.model.profile import Part, Scope, Timed, summed
from tracepage.model.recording import Recording
from tracepage.model.stack import Frame, Origin, user_frame
from tracepage.model.text import joined

# As shares of the whole profile.
_WORTH_TELLING = 0.1
_WORTH_A_WARNING = 0.25
_MOSTLY = 0.5

_MUCH_OF_THE_COMPILED_TIME = 1 / 3
_NOTICEABLE_SECONDS = 0.001
_MOST_OPERATORS = 5
_FEWEST_CALLS = 3
"""A first call is always slow."""


def find(recording: Recording, measured: Measured, kernels: list[Kernel]) -> Iterator[AnyFinding]:
    if measured.run_time.seconds > 0:
        yield from _fallbacks(recording, measured, kernels)
        yield from _outside(recording, measured)
        yield from _overheads(measured)


def _fallbacks(recording: Recording, measured: Measured, kernels: list[Kernel]) -> Iterator[Finding[SlowFallback]]:
    compiles = {compile.key: compile for compile in recording.compiles}
    alike: dict[tuple[str, Frame | None], list[Kernel]] = defaultdict(list)
    for kernel in kernels:
        if kernel.kind is KernelKind.FALLBACK and kernel.seconds and not is_tuned(kernel.name):
            alike[kernel.name, kernel.frames[0] if kernel.frames else None].append(kernel)
    for (name, frame), calls in alike.items():
        seconds, first = sum(kernel.seconds or 0 for kernel in calls), calls[0]
        share = seconds / measured.run_time.seconds
        if share < _WORTH_TELLING:
            continue
        compile = compiles.get(first.compile) if first.compile else None
        evidence = SlowFallback(name, share, first.code, first.line)
        setting = Setting(release=recording.release, library=library_of(first.frames, None))
        dominates = seconds >= _MUCH_OF_THE_COMPILED_TIME * measured.run_time.compiled_seconds
        place = place_of(compile, first.frames) if compile else frame
        yield Finding(
            kind=Kind.SLOW_RUN,
            severity=Severity.WARNING if dominates else Severity.INFO,
            diagnosis=diagnose(catalogue.FALLBACKS, evidence, setting),
            evidence=evidence,
            former_identity=joined(Kind.SLOW_RUN, *identity_of(place)[:2], bare_name(name)),
            function=compile.function if compile else None,
            place=place,
            count=sum(kernel.calls or 0 for kernel in calls),
            run_seconds=seconds,
            compiles=list(dict.fromkeys(kernel.compile for kernel in calls if kernel.compile)),
        )


def _outside(recording: Recording, measured: Measured) -> Iterator[Finding[TimeOutside]]:
    """A run with no compiled call has nothing to be outside of."""
    run_time = measured.run_time
    if not (recording.compiles or measured.costs):
        return
    computing = [
        (scope, timed) for scope, timed in measured.outside if kind_of(timed.name) is not KernelKind.COLLECTIVE
    ]
    for is_an_optimizers in (False, True):
        own = [(scope, timed) for scope, timed in computing if scope.is_an_optimizers is is_an_optimizers]
        operators = summed([timed for _, timed in own])
        seconds = sum(timed.seconds for timed in operators)
        if seconds >= _WORTH_TELLING * run_time.seconds:
            evidence = TimeOutside(
                part=Part.EAGER,
                share=seconds / run_time.seconds,
                operators=operators[:_MOST_OPERATORS],
                is_an_optimizers=is_an_optimizers,
                function=_costliest_function(own, recording),
                has_given_up=any(compile.status is Status.FALLBACK for compile in recording.compiles),
            )
            yield _finding_on(evidence, seconds, recording, measured)
    for part, least in ((Part.LOADING, _WORTH_TELLING), (Part.PYTHON, _MOSTLY), (Part.IDLE, _MOSTLY)):
        if (seconds := run_time.parts.get(part, 0)) >= least * run_time.seconds:
            yield _finding_on(TimeOutside(part=part, share=seconds / run_time.seconds), seconds, recording, measured)


def _finding_on(
    evidence: TimeOutside, seconds: float, recording: Recording, measured: Measured
) -> Finding[TimeOutside]:
    diagnosis = diagnose(catalogue.OUTSIDE, evidence, Setting(release=recording.release))
    # The profiler itself slows Python down, and an optimizer is seldom compiled.
    least = _MOSTLY if evidence.is_an_optimizers else _WORTH_A_WARNING
    is_expected = evidence.part in (Part.PYTHON, Part.IDLE) or evidence.share < least
    busiest = max(measured.costs, key=lambda cost: cost.work, default=None)
    stack = busiest.compile.stack if busiest and busiest.compile else ()
    return Finding(
        kind=Kind.SLOW_RUN,
        severity=Severity.INFO if is_expected else Severity.WARNING,
        diagnosis=diagnosis,
        evidence=evidence,
        former_identity=joined(Kind.SLOW_RUN, evidence.part, evidence.is_an_optimizers),
        place=evidence.function or user_frame(stack[:-1], stack),
        run_seconds=seconds,
    )


def _costliest_function(operators: list[tuple[Scope, Timed]], recording: Recording) -> Frame | None:
    """A profile shortens paths, so the log's tell which files are the user's."""
    frames = (frame for compile in recording.compiles for frame in compile.stack if frame.origin is Origin.USER)
    files = {frame.short_file: frame.file for frame in frames}
    seconds: dict[Frame, float] = defaultdict(float)
    for scope, timed in operators:
        own = [frame._replace(file=files[frame.short_file]) for frame in scope.frames if frame.short_file in files]
        for frame in (own or scope.frames)[-1:]:
            seconds[frame] += timed.seconds
    return max(seconds, key=seconds.__getitem__, default=None)


def _overheads(measured: Measured) -> Iterator[Finding[Overhead]]:
    run_time = measured.run_time
    at_stake = run_time.parts.get(Part.OVERHEAD, 0) + run_time.parts.get(Part.IDLE, 0)
    by_function: dict[object, list[Cost]] = defaultdict(list)
    for cost in measured.costs:
        by_function[cost.compile.function.id if cost.compile else cost.label].append(cost)
    for costs in by_function.values():
        calls, work = sum(cost.calls for cost in costs), sum(cost.work for cost in costs)
        guards = sum(cost.guards for cost in costs)
        overhead = guards + sum(cost.wrappers + cost.launching for cost in costs)
        seconds = min(overhead, at_stake)
        if (
            calls < _FEWEST_CALLS
            or overhead <= work
            or seconds < max(_WORTH_A_WARNING * run_time.seconds, _NOTICEABLE_SECONDS)
        ):
            continue
        compiles: list[Compile] = [cost.compile for cost in costs if cost.compile]
        yield Finding(
            kind=Kind.SLOW_RUN,
            severity=Severity.WARNING,
            diagnosis=diagnosis_of(catalogue.LAUNCH_BOUND if run_time.is_on_a_device else catalogue.TINY_CALLS),
            evidence=Overhead(overhead / calls, guards / calls, work / calls, share=seconds / run_time.seconds),
            former_identity=joined(Kind.SLOW_RUN, *(compiles[0].function.lineage if compiles else ()), Part.OVERHEAD),
            function=compiles[0].function if compiles else None,
            place=place_of(compiles[0]) if compiles else None,
            count=calls,
            run_seconds=seconds,
            compiles=[compile.key for compile in compiles],
        )
