"""Where did the time go?"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from tracepage.compiles.common import total
from tracepage.compiles.names import function_of_all
from tracepage.model.analysis import Timing
from tracepage.model.compile import Compile, CompileSummary, Function, Metrics
from tracepage.model.reasons import Cache, Outcome
from tracepage.model.recording import Recording
from tracepage.model.spans import Phase, Span, nested

_ROUNDING = 2e-6


def _own_times(spans: list[Span]) -> dict[Phase, float]:
    """The time in each phase, without that of the phases nested in it.

    All time inside a backward counts as backward.
    """
    own: dict[Phase, float] = defaultdict(float)
    phases: dict[Span, Phase] = {span: span.phase for span in spans if span.phase and span.end and not span.backward}
    for span, around in nested(phases):
        length = span.last - span.start
        if around:
            parent = around[-1]
            length = min(span.last, parent.last) - span.start
            own[phases[parent]] -= length
            if phases[parent] is Phase.BACKWARD:
                phases[span] = Phase.BACKWARD
        own[phases[span]] += length
    return own


def _own_times_by_metrics(seconds: float | None, metrics: Metrics) -> dict[Phase, float]:
    outermost_first = [time or 0 for time in (seconds, metrics.backend, metrics.inductor, metrics.codegen, None)]
    phases = (Phase.DYNAMO, Phase.AOT_AUTOGRAD, Phase.INDUCTOR, Phase.CODEGEN)
    own_times = (max(outer - inner, 0) for outer, inner in pairwise(outermost_first))
    return dict(zip(phases, own_times, strict=True))


def phases_of(compile: Compile) -> dict[Phase, float]:
    """The compile's time in each phase. The times add up to the compile's seconds."""
    own = _own_times(compile.spans)
    if not own.get(Phase.DYNAMO) and compile.metrics:
        own = _own_times_by_metrics(compile.forward_seconds, compile.metrics)
    # Spans give the shares and metrics the total: the two are taken a moment apart.
    scale = (compile.forward_seconds or 0) / (sum(own.values()) or 1)
    phases = defaultdict(float, {phase: share * scale for phase, share in own.items()})
    for runtime in compile.runtime:
        phases[Phase.CUDA_GRAPHS if runtime.cuda_graphs else Phase.AUTOTUNING] += runtime.seconds or 0
    phases[Phase.BACKWARD] += (compile.seconds or 0) - sum(phases.values())
    return {phase: phases[phase] for phase in Phase if phases[phase] > _ROUNDING}


def _saved(compile: Compile) -> float:
    """An AOTAutograd hit includes the Inductor hits inside it."""
    hits = [lookup for lookup in compile.caches if lookup.outcome is Outcome.HIT]
    return max(sum(hit.seconds or 0 for hit in hits if hit.cache is cache) for cache in Cache) if hits else 0


def timing_of(recording: Recording) -> Timing:
    """Sums up the compile time. Each compile must have been given its phases already."""
    compiles = [compile for compile in recording.compiles if not compile.nested] + recording.without_id
    # Ahead-of-time compiles have metrics and no id.
    for metrics in (metrics for process in recording.processes for metrics in process.loose.forward):
        if metrics.seconds:
            compiles.append(Compile(forward=[metrics], seconds=metrics.seconds, forward_seconds=metrics.seconds))
            compiles[-1].phases = phases_of(compiles[-1])
    phases = {phase: sum(compile.phases.get(phase, 0) for compile in compiles) for phase in Phase}
    restarted = (compile.metrics for compile in compiles if compile.attempt and compile.metrics)
    return Timing(
        total=total(compile.seconds for compile in compiles),
        phases={phase: seconds for phase, seconds in phases.items() if seconds},
        recompiles=sum(compile.seconds or 0 for compile in compiles if compile.is_recompile),
        restarts=sum(metrics.before_restart or 0 for metrics in restarted),
        without_id=sum(work.seconds or 0 for work in recording.without_id),
        saved=sum(map(_saved, compiles)),
    )


class FunctionTime(NamedTuple):
    first: CompileSummary
    function: Function
    compiles: int
    seconds: float


def by_function(compiles: Iterable[CompileSummary]) -> list[FunctionTime]:
    """The compile time of each function, the slowest first."""
    grouped: dict[str, list[CompileSummary]] = defaultdict(list)
    for compile in compiles:
        grouped[compile.function.id].append(compile)
    times = [
        FunctionTime(
            own[0], function_of_all(own), len(own), sum(compile.seconds or 0 for compile in own if not compile.nested)
        )
        for own in grouped.values()
    ]
    return sorted(times, key=lambda function: -function.seconds)
