"""What each graph break costs at run time."""

from collections import defaultdict

from tracepage.compiles.run_time import Profiled
from tracepage.diagnosis.breaks.evidence import Broke
from tracepage.diagnosis.facts import Facts
from tracepage.model.finding import AnyFinding


def charge_breaks(findings: list[AnyFinding], facts: Facts) -> None:
    """A break costs the code that runs uncompiled at it, plus the calls into the fragments after it. Lost fusion is not
    counted.
    """
    # The probe's profile is of two steps, and would replace each break's compile time by a far smaller figure.
    if not (profiled := facts.profiled) or facts.measurement:
        return
    costs = {cost.compile.key: (cost.compile, cost) for cost in profiled.costs if cost.compile}
    # Several breaks may be at one line, and its time is charged to the first.
    at_breaks = {key: cost.uncompiled for key, (_, cost) in costs.items()}
    under = _time_under_each_function(profiled)
    has_stacks = any(scope.frames for scope, _ in profiled.outside)
    # Without stacks, any uncompiled operator except an optimizer's could belong to the abandoned function.
    bound = sum(timed.seconds for scope, timed in profiled.outside if not scope.is_an_optimizers)
    for finding in findings:
        if not isinstance(evidence := finding.evidence, Broke):
            continue
        seconds, resumed = 0.0, {function.id for function in evidence.resumed}
        for compile, cost in (costs[key] for key in finding.compiles if key in costs):
            if any(graph_break.site == evidence.graph_break.site for graph_break in compile.breaks):
                seconds += at_breaks.pop(compile.key, 0)
            if compile.function.id in resumed:
                seconds += cost.guards + cost.wrappers
        if place := evidence.uncompiled and evidence.uncompiled.place:
            evidence.is_cost_a_bound = not has_stacks
            seconds += under[place.short_file, place.plain_function] if has_stacks else bound
        finding.run_seconds = seconds


def _time_under_each_function(profiled: Profiled) -> dict[tuple[str, str], float]:
    seconds: dict[tuple[str, str], float] = defaultdict(float)
    for scope, timed in profiled.outside:
        for name in {(frame.short_file, frame.plain_function) for frame in scope.frames}:
            seconds[name] += timed.seconds
    return seconds
