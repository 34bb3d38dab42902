"""Chromium events to spans."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from msgspec import Struct

from tracepage.formats.torch_trace.context import OpenCompile, Pause, Writer
from tracepage.formats.torch_trace.schemas import EventFields
from tracepage.model.spans import Phase, Span, nested

_PHASES = {
    Phase.BACKWARD: r"^entire_backward_compile$|\.bw_compiler$",
    Phase.KERNELS: r"^(?:PyCodeCache\.load|async_compile\.|compile_file|AotCodeCompiler|CppCodeCache)"
    r"|^TritonBundler\.load"
    r"|precompile(?:_config)?$",
    Phase.AUTOTUNING: r"(?i)autotun|benchmark",
    Phase.CUDA_GRAPHS: r"(?i)cudagraph",
    Phase.CODEGEN: r"^(?:code_gen|GraphLowering\.(?:codegen|compile_to_))",
    Phase.INDUCTOR: r"^(?:inductor_compile|compile_fx|_recursive_|AOTAutogradCache\.inductor_load)",
    Phase.AOT_AUTOGRAD: r"^create_aot_dispatcher_function",
    Phase.BACKEND: r"^(?:backend_compile|OutputGraph\.call_user_compiler)",
    Phase.DYNAMO: r"^(?:dynamo|entire_frame_compile|_compile\.compile_inner|compiled_autograd)$",
}
_LONGEST_ARGUMENT = 300


class Event(Struct, frozen=True, gc=False):
    name: str
    kind: str
    """Chromium's "ph": B begins, E ends, X is whole, and others are instants."""
    time: int
    duration: int
    label: str | None
    """The compile id, as text."""
    args: dict[str, Any] | None


def parse_event(fields: EventFields, shared: Callable[[str, str], str]) -> Event | None:
    """`shared` is the `setdefault` of the texts seen so far."""
    if "name" not in fields or "ts" not in fields or "ph" not in fields:
        return None
    args = fields.get("args")
    if not isinstance(args, dict):
        args = {}
    name, label = fields["name"], args.pop("compile_id", None)
    label = shared(label, label) if isinstance(label, str) else None
    time, duration = round(fields["ts"]), round(fields.get("dur", 0))
    return Event(shared(name, name), fields["ph"], time, duration, label, _small(args, shared) if args else None)


def _small(args: dict[str, Any], shared: Callable[[str, str], str]) -> dict[str, Any] | None:
    kept = {
        name: shared(value, value) if type(value) is str else value
        for name, value in args.items()
        if value is not None and (_is_small(value) or name == "autotune_choices_stats") and not name.endswith("_config")
    }
    return kept or None


def _is_small(value: Any) -> bool:
    if type(value) is str:
        return len(value) <= _LONGEST_ARGUMENT and value != "None"
    return isinstance(value, (int, float)) and abs(value) < 2**63


@lru_cache(maxsize=4096)
def _phase_begun_by(name: str) -> Phase | None:
    """The phase that a step of this name begins. Other steps belong to the phase around them."""
    return next((phase for phase, pattern in _PHASES.items() if re.search(pattern, name)), None)


def add_event(writer: Writer, compile: OpenCompile, event: Event) -> None:
    if compile is writer.loose and event.label:
        compile = writer.by_label.get(event.label, compile)
    if event.time > writer.last_time:
        writer.last_time = event.time
    if event.kind == "E":
        _end_span(compile, event)
        if compile is writer.loose and not compile.open_spans:
            writer.pauses.append(Pause(len(compile.records.spans), len(compile.records.artifacts)))
        return
    span = Span(event.name, event.time, None, _phase_begun_by(event.name), event.args, backward=compile.in_backward)
    compile.records.spans.append(span)
    if event.kind == "B":
        span.cut_off = True
        compile.open_spans.setdefault(event.name, []).append(span)
    elif event.kind == "X":
        span.end = event.time + event.duration


def _end_span(compile: OpenCompile, event: Event) -> None:
    waiting = compile.open_spans.get(event.name)
    if not waiting:
        return
    span = waiting.pop()
    span.end, span.cut_off = max(event.time, span.start), False
    if event.args:
        span.args = span.args | event.args if span.args else event.args
    if not waiting:
        del compile.open_spans[event.name]


def close_open_spans(writer: Writer, compile: OpenCompile) -> None:
    """A span that never ended is closed with the span around it, or else with the log."""
    if not compile.open_spans:
        return
    spans = compile.records.spans
    own_end = max(span.last for span in spans)
    ran_to_the_end = compile is writer.loose or (compile is writer.compiles[-1] and not compile.closed)
    ends: dict[Span, int] = {}
    for span, around in nested(spans):
        if span.cut_off:
            fallback = writer.last_time if ran_to_the_end or span.backward else own_end
            ends[span] = next((outer.last for outer in reversed(around) if outer.last > span.start), fallback)
    for span, end in ends.items():
        span.end = end
