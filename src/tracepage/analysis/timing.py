"""Where did the time go?"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from tracepage.analysis.common import total
from tracepage.model.causes import Cache, Outcome
from tracepage.model.compile import Compile, Phase, Span
from tracepage.model.digest import Brief, Timing
from tracepage.model.recording import Recording


def _own_times(spans: list[Span]) -> dict[Phase, float]:
    """Each span's time less its children's, under its own phase or the nearest one around it."""
    own: dict[Phase, float] = defaultdict(float)
    around: list[tuple[int, Phase]] = []
    for span in spans:
        if span.phase is None or span.end is None or span.backward:
            continue
        while around and around[-1][0] <= span.start:
            around.pop()
        end = min(span.end, around[-1][0]) if around else span.end
        phase = Phase.BACKWARD if around and around[-1][1] is Phase.BACKWARD else span.phase
        if around:
            own[around[-1][1]] -= end - span.start
        own[phase] += end - span.start
        around.append((end, phase))
    return own


def phases_of(compile: Compile) -> dict[Phase, float]:
    """They add up to the compile's seconds."""
    own, metrics = _own_times(compile.spans), compile.metrics
    if not own.get(Phase.DYNAMO) and metrics:
        nested = (compile.forward_seconds, metrics.backend, metrics.inductor, metrics.codegen, None)
        own = {
            phase: max((outer or 0) - (inner or 0), 0)
            for phase, outer, inner in zip(Phase, nested, nested[1:], strict=False)
        }
    # Spans give the shares and metrics the total: the two are taken a moment apart.
    scale = (compile.forward_seconds or 0) / (sum(own.values()) or 1)
    phases = defaultdict(float, {phase: share * scale for phase, share in own.items()})
    for runtime in compile.runtime:
        phases[Phase.CUDA_GRAPHS if runtime.cuda_graphs else Phase.AUTOTUNING] += runtime.seconds or 0
    phases[Phase.BACKWARD] += (compile.seconds or 0) - sum(phases.values())
    return {phase: phases[phase] for phase in Phase if phases[phase] > 2e-6}


def _saved(compile: Compile) -> float:
    """An AOTAutograd hit includes the Inductor hits inside it."""
    hits = [lookup for lookup in compile.caches if lookup.outcome is Outcome.HIT]
    return max(sum(hit.seconds or 0 for hit in hits if hit.cache is cache) for cache in Cache) if hits else 0


def timing_of(recording: Recording) -> Timing:
    compiles = [compile for compile in recording.compiles if not compile.nested]
    # Ahead-of-time compiles have metrics and no id.
    loose = [metrics for process in recording.processes for metrics in process.loose.forward if metrics.seconds]
    timing = Timing(total([*(compile.seconds for compile in compiles), *(metrics.seconds for metrics in loose)]))
    phases: dict[Phase, float] = defaultdict(float)
    for compile in compiles + [
        Compile(forward=[one], seconds=one.seconds, forward_seconds=one.seconds) for one in loose
    ]:
        for phase, seconds in phases_of(compile).items():
            phases[phase] += seconds
        timing.recompiles += (compile.seconds or 0) * compile.is_recompile
        timing.restarts += (compile.metrics and compile.attempt and compile.metrics.before_restart) or 0
        timing.saved += _saved(compile)
    timing.phases = {phase: phases[phase] for phase in Phase if phase in phases}
    return timing


class FunctionTime(NamedTuple):
    first: Brief
    compiles: int
    seconds: float


def by_function(compiles: Iterable[Brief]) -> list[FunctionTime]:
    """The slowest first."""
    grouped: dict[object, list[Brief]] = defaultdict(list)
    for brief in compiles:
        grouped[brief.place or brief.title].append(brief)
    times = [
        FunctionTime(briefs[0], len(briefs), sum(brief.seconds or 0 for brief in briefs if not brief.nested))
        for briefs in grouped.values()
    ]
    return sorted(times, key=lambda function: -function.seconds)
