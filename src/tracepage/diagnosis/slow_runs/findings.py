"""What a profile shows to be slow."""

from collections import defaultdict
from collections.abc import Iterator

from tracepage.compiles.common import library_of, named, place_of
from tracepage.compiles.run_time import Cost, Profiled
from tracepage.diagnosis.cause import Circumstances, diagnose, diagnosis_of
from tracepage.diagnosis.facts import Facts
from tracepage.diagnosis.slow_runs import causes, obstacles, outside
from tracepage.diagnosis.slow_runs.evidence import Overhead, SlowFallback
from tracepage.diagnosis.slow_runs.outside import WORTH_A_WARNING, WORTH_TELLING
from tracepage.model.compile import Compile
from tracepage.model.finding import AnyFinding, Finding, Kind, Severity
from tracepage.model.kernels import Kernel, KernelKind, bare_name, is_tuned
from tracepage.model.profile import Activity
from tracepage.model.recording import Recording
from tracepage.model.stack import Frame
from tracepage.model.text import joined

_MUCH_OF_THE_COMPILED_TIME = 1 / 3
_NOTICEABLE_SECONDS = 0.001
_FEWEST_CALLS = 3
"""A first call is always slow."""


def find(facts: Facts) -> Iterator[AnyFinding]:
    recording, profiled = facts.recording, facts.profiled
    yield from obstacles.find(recording, facts.programs, facts.tunings, facts.entries)
    if profiled and profiled.run_time.seconds > 0:
        yield from _fallbacks(recording, profiled, facts.kernels)
        yield from outside.find(recording, profiled, facts.findings, is_probed=facts.measurement is not None)
        yield from _overheads(profiled)


def _fallbacks(recording: Recording, profiled: Profiled, kernels: list[Kernel]) -> Iterator[Finding[SlowFallback]]:
    compiles = recording.compiles_by_key()
    alike: dict[tuple[str, Frame | None], list[Kernel]] = defaultdict(list)
    for kernel in kernels:
        if kernel.kind is KernelKind.FALLBACK and kernel.seconds and not is_tuned(kernel.name):
            alike[kernel.name, kernel.frames[0] if kernel.frames else None].append(kernel)
    for (name, frame), calls in alike.items():
        seconds, first = sum((kernel.seconds or 0) - kernel.hidden_seconds for kernel in calls), calls[0]
        share = seconds / profiled.run_time.seconds
        if share < WORTH_TELLING:
            continue
        compile = compiles.get(first.compile) if first.compile else None
        evidence = SlowFallback(operator=name, share=share, code=first.code, line=first.line)
        circumstances = Circumstances(release=recording.release, library=library_of(first.frames, None))
        dominates = seconds >= _MUCH_OF_THE_COMPILED_TIME * profiled.run_time.compiled_seconds
        place = place_of(compile, first.frames) if compile else frame
        yield Finding(
            kind=Kind.SLOW_RUN,
            severity=Severity.WARNING if dominates else Severity.INFO,
            diagnosis=diagnose(causes.FALLBACKS, evidence, circumstances),
            evidence=evidence,
            plain_identity=joined(Kind.SLOW_RUN, *named(place), bare_name(name)),
            function=compile.function if compile else None,
            place=place,
            count=sum(kernel.calls or 0 for kernel in calls),
            run_seconds=seconds,
            compiles=list(dict.fromkeys(kernel.compile for kernel in calls if kernel.compile)),
        )


def _overheads(profiled: Profiled) -> Iterator[Finding[Overhead]]:
    run_time = profiled.run_time
    at_stake = run_time.parts.get(Activity.OVERHEAD, 0) + run_time.parts.get(Activity.IDLE, 0)
    by_function: dict[object, list[Cost]] = defaultdict(list)
    for cost in profiled.costs:
        by_function[cost.compile.function.id if cost.compile else cost.label].append(cost)
    for costs in by_function.values():
        calls, work = sum(cost.calls for cost in costs), sum(cost.work for cost in costs)
        guards = sum(cost.guards for cost in costs)
        overhead = guards + sum(cost.wrappers + cost.launching for cost in costs)
        seconds = min(overhead, at_stake)
        is_noticeable = seconds >= max(WORTH_A_WARNING * run_time.seconds, _NOTICEABLE_SECONDS)
        if calls < _FEWEST_CALLS or overhead <= work or not is_noticeable:
            continue
        compiles: list[Compile] = [cost.compile for cost in costs if cost.compile]
        evidence = Overhead(
            per_call=overhead / calls,
            guards_per_call=guards / calls,
            work_per_call=work / calls,
            share=seconds / run_time.seconds,
            is_replayed=any(cost.is_replayed for cost in costs),
            has_skipped_cuda_graphs=any(compile.cudagraph_skips for compile in compiles),
        )
        yield Finding(
            kind=Kind.SLOW_RUN,
            severity=Severity.WARNING,
            diagnosis=diagnosis_of(causes.LAUNCH_BOUND if run_time.is_on_a_device else causes.TINY_CALLS, evidence),
            evidence=evidence,
            plain_identity=joined(
                Kind.SLOW_RUN, *(compiles[0].function.lineage if compiles else ()), Activity.OVERHEAD
            ),
            function=compiles[0].function if compiles else None,
            place=place_of(compiles[0]) if compiles else None,
            count=calls,
            run_seconds=seconds,
            compiles=[compile.key for compile in compiles],
        )
