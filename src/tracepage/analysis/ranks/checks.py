"""What is compared between ranks."""

from collections import Counter
from collections.abc import Callable, Hashable
from typing import NamedTuple

from tracepage.model.causes import Outcome
from tracepage.model.compile import InductorGraph
from tracepage.model.digest import Brief, Digest

Slot = tuple[object, int]
"""A function, and which of its compiles. Ids cannot be compared between processes."""
Steps = tuple[Hashable, ...]


def function_of(brief: Brief) -> object:
    return (brief.place.short_file, brief.place.line, brief.place.function) if brief.place else brief.title


def slots_of(digest: Digest) -> dict[Slot, Brief]:
    seen: Counter[object] = Counter()
    slots = {}
    for brief in digest.compiles:
        function = function_of(brief)
        slots[function, seen[function]] = brief
        seen[function] += 1
    return slots


def sequence_of(digest: Digest) -> Steps:
    return tuple((function_of(brief), brief.status) for brief in digest.compiles)


def short_op(name: str) -> str:
    return name.removeprefix("torch.ops.").removeprefix("_c10d_functional.").removesuffix(".default")


class Parity(NamedTuple):
    offset: int
    """How far the count of collectives in the output code is from that in the schedule."""
    missing_waits: int


def parity_of(graph: InductorGraph) -> Parity | None:
    if graph.schedule is None or graph.emitted is None:
        return None
    scheduled, emitted = (sum("wait_tensor" not in name for name in names) for names in (graph.schedule, graph.emitted))
    return Parity(abs(scheduled - emitted), max(emitted - (len(graph.emitted) - emitted), 0))


def _lookups(brief: Brief) -> Steps | None:
    return tuple(f"{lookup.cache} {lookup.outcome}" for lookup in brief.caches) or None


def _schedule(brief: Brief) -> Steps | None:
    """An empty schedule is not logged. Nor is any on a cache hit, which leaves it unknown."""
    unknown = any(lookup.outcome is Outcome.HIT for lookup in brief.caches)
    if not brief.graphs or any(graph.schedule is None and (unknown or graph.emitted) for graph in brief.graphs):
        return None
    return tuple(short_op(name) for graph in brief.graphs for name in graph.schedule or ())


def _parity(brief: Brief) -> Steps | None:
    known = [parity for parity in map(parity_of, brief.graphs) if parity]
    offset, missing = sum(parity.offset for parity in known), sum(parity.missing_waits for parity in known)
    faults = (f"collectives without a wait: {missing}", f"collectives in only one of schedule and code: {offset}")
    return tuple(fault for fault, count in zip(faults, (missing, offset), strict=True) if count) if known else None


def _tensors(brief: Brief) -> Steps | None:
    logged = [graph.operations for graph in brief.graphs if graph.operations is not None]
    return tuple(f"{short_op(op.name)}: {op.outputs}" for ops in logged for op in ops) if logged else None


def estimate_of(brief: Brief) -> float | None:
    """In seconds. Inductor estimates zero where it has no model of the device."""
    return sum(op.nanoseconds or 0 for graph in brief.graphs for op in graph.operations or ()) / 1e9 or None


class Check(NamedTuple):
    name: str
    step: str
    """What one item of its sequence is called."""
    how_to_log: str
    advice: str
    steps: Callable[[Brief], Steps | None] = lambda brief: None
    is_logged: Callable[[Brief], bool] | None = None


_DETAILED = "Set `LOG_TLPARSE=1` and compile with Inductor on a cold cache, or use `tracepage run --detailed`."
_SCHEDULED = "Inductor logs it for a graph that holds collectives, when its cache misses."

SEQUENCE = Check(
    "Compile sequence",
    "compile",
    "Every TORCH_TRACE log has it.",
    "While one rank compiles, the others wait at the next collective and may time out. Give every rank the same "
    "shapes and code path (pad or drop the last batch), or mark the size dynamic on all of them.",
)
CACHES = Check(
    "Cache hits and misses",
    "lookup",
    "Compile with Inductor, with its caches on.",
    "A rank that misses compiles while the others wait. Warm every machine's cache alike, or share one.",
    _lookups,
)
SCHEDULES = Check(
    "Collective schedules",
    "operation",
    _SCHEDULED,
    "Ranks that issue different collectives hang or mix up their data. Remove what depends on the rank or on its data.",
    _schedule,
    lambda brief: any(graph.schedule is not None for graph in brief.graphs),
)
PARITY = Check(
    "Collectives and their waits",
    "fault",
    _SCHEDULED,
    "Check in the output code that each collective is there and is waited for before its result is used.",
    _parity,
)
TENSORS = Check(
    "Tensor metadata",
    "operation",
    _DETAILED,
    "A collective needs matching shapes and dtypes on every rank. If the shards are meant to be uneven, this "
    "is normal.",
    _tensors,
)
ESTIMATES = Check(
    "Runtime estimates",
    "estimate",
    _DETAILED + " Inductor estimates only on a GPU.",
    "Every step waits for the slowest rank. Spread the work more evenly.",
)
ORDER = Check(
    "Graph execution order",
    "graph run",
    "Run the steps inside `with torch._inductor.debug.record_and_log_graph_execution_order():`.",
    "Graphs that run in another order issue their collectives in another order. Make the control flow the "
    "same on all ranks.",
)
