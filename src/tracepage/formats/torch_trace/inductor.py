"""What Inductor logs about its kernels, and the records by which ranks are compared."""

import re
from itertools import takewhile
from typing import NamedTuple

from tracepage.formats.torch_trace.context import Handler, Logged, Target
from tracepage.formats.torch_trace.decoding import as_text, decode_or_none
from tracepage.formats.torch_trace.schemas import KernelInfo, Operations, Output, Sizes, typed
from tracepage.model.compile import Compile, InductorGraph, Operation
from tracepage.model.reasons import KernelTime

_COLLECTIVE = re.compile(
    rb"^[ \t]*(?:\w+ = )?(torch\.ops\.(?:_?c10d\w*|_dtensor|symm_mem)\.[\w.]+)\("
    rb"|aoti_torch_\w{1,40}?_(_c10d_functional_\w+)\(",
    re.MULTILINE,
)


_BACKWARD = re.compile(rb"# AOT ID: \['\d+_backward'\]")
_LEADS_TO_CODE = re.compile(r"fx_graph_runnable|\w+_post_grad_graph")
_HEAD = 200


def _add_to_graph(target: Target, part: str, value: object) -> None:
    """The value belongs to the last graph. If that graph has this part already, a new graph begins."""
    if value is None:
        return
    compile, graph = target.compile, target.compile.graph
    if graph is None or getattr(graph, part) is not None or graph.backward != compile.in_backward:
        graph = compile.graph = InductorGraph(target.header.id, target.header.attempt, compile.in_backward)
        target.owner.graphs.append(graph)
    setattr(graph, part, value)


class _Code(NamedTuple):
    collectives: tuple[str, ...]
    is_a_backward: bool


def _parse_code(record: Logged) -> _Code:
    calls = _COLLECTIVE.findall(record.payload) if b"c10d_functional" in record.payload else []
    collectives = tuple((python or cpp).decode() for python, cpp in calls)
    return _Code(collectives, is_a_backward=bool(_BACKWARD.search(record.payload, 0, _HEAD)))


def _add_code(target: Target, code: _Code) -> None:
    """A backward that is loaded from a cache, or compiled ahead of time, comes amid the forward's records."""
    _add_to_graph(target, "emitted", code.collectives)
    if code.is_a_backward and not target.compile.in_backward:
        target.compile.has_an_early_backward = True
        for artifact in takewhile(lambda one: _LEADS_TO_CODE.fullmatch(one.name), reversed(target.owner.artifacts)):
            artifact.backward = True


def _parse_schedule(record: Logged) -> tuple[str, ...] | None:
    names = decode_or_none(record.payload)
    if not isinstance(names, list):
        return None
    return tuple("unnamed" if name is None else as_text(name) for name in names)


def _tensors(outputs: list[Output]) -> str:
    """Some versions list outputs that are no tensors, and some leave them out."""
    tensors = (output for output in outputs if "dtype" in output)
    texts = (f"{one['dtype']}{_listed(one.get('shape'))}, stride {_listed(one.get('stride'))}" for one in tensors)
    return "; ".join(texts) or "no tensor"


def _listed(sizes: Sizes | None) -> list[int | str] | None:
    return None if sizes is None else list(sizes)


def _parse_operations(record: Logged) -> tuple[Operation, ...] | None:
    fields = typed(Operations, decode_or_none(record.payload))
    if "ops" not in fields:
        return None
    return tuple(
        Operation(op.get("name", "unnamed"), op.get("estimated_runtime_ns"), _tensors(op.get("outputs", [])))
        for op in fields["ops"]
    )


def _parse_order(record: Logged) -> list[str] | None:
    """Compile ids, without their attempts."""
    logged = decode_or_none(record.payload)
    runs = logged.get("graph_execution_order") if isinstance(logged, dict) else None
    if not isinstance(runs, list):
        return None
    return [as_text(run.get("compile_id") if isinstance(run, dict) else run).partition("_")[0] for run in runs]


def _add_order(target: Target, labels: list[str] | None) -> None:
    if labels is None:
        return
    known, recording = target.writer.by_label, target.writer.common.recording
    owners = (known[label].records for label in labels if label in known)
    order = [owner for owner in owners if isinstance(owner, Compile)]
    recording.execution_order = (recording.execution_order or []) + order


def _parse_kernel_times(record: Logged) -> list[KernelTime]:
    kernels = decode_or_none(record.payload)
    if not isinstance(kernels, dict):
        return []
    times = ((name, typed(KernelInfo, info).get("compile_time_us")) for name, info in kernels.items())
    return [KernelTime(name, microseconds / 1e6) for name, microseconds in times if microseconds]


KERNEL_TIMES = Handler(_parse_kernel_times, lambda target, times: target.owner.kernel_times.extend(times))
OUTPUT_CODE = Handler(_parse_code, _add_code)
SCHEDULE = Handler(_parse_schedule, lambda target, names: _add_to_graph(target, "schedule", names))
OPERATIONS = Handler(_parse_operations, lambda target, operations: _add_to_graph(target, "operations", operations))
EXECUTION_ORDER = Handler(_parse_order, _add_order)
