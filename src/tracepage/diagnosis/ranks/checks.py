"""What is compared between ranks. Each function gives a compile's steps for one check, or None if not logged."""

from typing import NamedTuple

from tracepage.model.compile import CompileSummary, InductorGraph
from tracepage.model.divergence import Collective, Fault, Faults, Outputs, Step
from tracepage.model.reasons import Outcome

Steps = tuple[Step, ...]


class Parity(NamedTuple):
    offset: int
    """How far the count of collectives in the output code is from that in the schedule."""
    missing_waits: int


def _collectives_among(names: tuple[str, ...]) -> int:
    return sum("wait_tensor" not in name for name in names)


def parity_of(graph: InductorGraph) -> Parity | None:
    if graph.schedule is None or graph.emitted is None:
        return None
    scheduled, emitted = _collectives_among(graph.schedule), _collectives_among(graph.emitted)
    waits = len(graph.emitted) - emitted
    return Parity(offset=abs(scheduled - emitted), missing_waits=max(emitted - waits, 0))


def lookups(compile: CompileSummary) -> Steps | None:
    return compile.lookups or None


def schedule(compile: CompileSummary) -> Steps | None:
    """Torch does not log an empty schedule. It logs none on a cache hit either, so the schedule is then unknown."""
    was_hit = any(lookup.outcome is Outcome.HIT for lookup in compile.lookups)
    is_unknown = any(graph.schedule is None and (was_hit or graph.emitted) for graph in compile.graphs)
    if is_unknown or not compile.graphs:
        return None
    return tuple(Collective(name) for graph in compile.graphs for name in graph.schedule or ())


def has_schedule(compile: CompileSummary) -> bool:
    return any(graph.schedule is not None for graph in compile.graphs)


def faults(compile: CompileSummary) -> Steps | None:
    known = [parity for parity in map(parity_of, compile.graphs) if parity]
    counted = (
        Faults(Fault.NO_WAIT, sum(parity.missing_waits for parity in known)),
        Faults(Fault.UNMATCHED, sum(parity.offset for parity in known)),
    )
    return tuple(faults for faults in counted if faults.number) if known else None


def tensors(compile: CompileSummary) -> Steps | None:
    logged = [graph.operations for graph in compile.graphs if graph.operations is not None]
    return tuple(Outputs(op.name, op.outputs) for operations in logged for op in operations) if logged else None


def estimate_of(compile: CompileSummary) -> float | None:
    """In seconds. Inductor estimates zero where it has no model of the device."""
    return sum(op.nanoseconds or 0 for graph in compile.graphs for op in graph.operations or ()) / 1e9 or None
