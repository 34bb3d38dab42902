"""What each graph break costs at run time."""

from tracepage.compiles.speed.joining import Measured
from tracepage.model.evidence import Broke
from tracepage.model.finding import AnyFinding
from tracepage.model.stack import Frame


def charge_breaks(findings: list[AnyFinding], measured: Measured) -> None:
    """A break costs what runs uncompiled at it, and the calls into the fragments after it. Lost fusion is not in it."""
    costs = {cost.compile.key: (cost.compile, cost) for cost in measured.costs if cost.compile}
    # Several breaks may be at one line, and its time is charged to the first.
    at_breaks = {key: cost.uncompiled for key, (_, cost) in costs.items()}
    for finding in findings:
        if not isinstance(evidence := finding.evidence, Broke):
            continue
        seconds = 0.0
        for compile, cost in (costs[key] for key in finding.compiles if key in costs):
            if any(graph_break.site == evidence.graph_break.site for graph_break in compile.breaks):
                seconds += at_breaks.pop(compile.key, 0)
            if compile.function in evidence.resumed:
                seconds += cost.guards + cost.wrappers
        if evidence.uncompiled and evidence.uncompiled.place:
            evidence.is_cost_a_bound = not any(scope.frames for scope, _ in measured.outside)
            seconds += _time_under(None if evidence.is_cost_a_bound else evidence.uncompiled.place, measured)
        finding.run_seconds = seconds


def _time_under(function: Frame | None, measured: Measured) -> float:
    """Without stacks, any operator outside a compile may be that function's, but for an optimizer's."""
    if function is None:
        return sum(timed.seconds for scope, timed in measured.outside if not scope.is_an_optimizers)
    name = function.short_file, function.plain_function
    return sum(
        timed.seconds
        for scope, timed in measured.outside
        if name in ((frame.short_file, frame.plain_function) for frame in scope.frames)
    )
