"""Chromium events to spans."""

import re
from functools import lru_cache
from typing import Any

from tracepage.model.compile import Phase, Span
from tracepage.readers.torch_trace.context import Progress, Writer
from tracepage.readers.torch_trace.schemas import Event

_PHASES = [
    (phase, re.compile(pattern))
    for phase, pattern in (
        (Phase.BACKWARD, r"^entire_backward_compile$|\.bw_compiler$"),
        (Phase.AUTOTUNING, r"(?i)autotun|benchmark"),
        (Phase.CUDA_GRAPHS, r"(?i)cudagraph"),
        (
            Phase.KERNELS,
            r"^(?:PyCodeCache\.load|async_compile\.|compile_file|AotCodeCompiler|CppCodeCache)|precompile$",
        ),
        (Phase.CODEGEN, r"^(?:code_gen|GraphLowering\.(?:codegen|compile_to_))"),
        (Phase.INDUCTOR, r"^(?:inductor_compile|compile_fx|_recursive_|AOTAutogradCache\.inductor_load)"),
        (Phase.AOT_AUTOGRAD, r"^(?:backend_compile|OutputGraph\.call_user_compiler|create_aot_dispatcher_function)"),
        (Phase.DYNAMO, r"^(?:dynamo|entire_frame_compile|_compile\.compile_inner|compiled_autograd)$"),
    )
]
_LONGEST_ARGUMENT = 300


@lru_cache(maxsize=4096)
def _named(name: str) -> tuple[str, Phase | None]:
    """The name, interned, and the phase that it begins. Other steps belong to the phase around them."""
    return name, next((phase for phase, pattern in _PHASES if pattern.search(name)), None)


def _small(args: dict[str, Any]) -> dict[str, Any] | None:
    kept = {
        name: value
        for name, value in args.items()
        if name != "compile_id"
        and not name.endswith("_config")
        and (len(value) <= _LONGEST_ARGUMENT and value != "None" if type(value) is str else _is_number(value))
    }
    return kept or None


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) < 2**63


def add_event(writer: Writer, progress: Progress, event: Event) -> None:
    args = event.get("args")
    args = args if isinstance(args, dict) else {}
    label = str(args.get("compile_id")) if isinstance(args.get("compile_id"), str) else None
    if progress is writer.loose and label:
        progress = writer.by_label.get(label, progress)
    (name, phase), time, kind = _named(event["name"]), round(event["ts"]), event["ph"]
    writer.last_time = max(time, writer.last_time)
    small = _small(args) if len(args) > 1 or label is None else None
    if kind == "E":
        if waiting := progress.open_spans.get(name):
            span = waiting.pop()
            span.end, span.cut_off = max(time, span.start), False
            if small:
                span.args = span.args | small if span.args else small
            if not waiting:
                del progress.open_spans[name]
        return
    span = Span(name, time, None, phase, small, backward=progress.in_backward)
    progress.records.spans.append(span)
    if kind == "B":
        span.cut_off = True
        progress.open_spans.setdefault(name, []).append(span)
    elif kind == "X":
        span.end = time + round(event.get("dur", 0))


def close_open_spans(writer: Writer, progress: Progress) -> None:
    """A span that never ended is closed with the span around it, or else with the log."""
    if not progress.open_spans:
        return
    spans = progress.records.spans
    own_end = max(span.end or span.start for span in spans)
    ran_to_the_end = progress is writer.loose or (progress is writer.all[-1] and not progress.closed)
    around: list[int] = []
    for span in sorted(spans, key=lambda span: span.start):
        while around and around[-1] <= span.start:
            around.pop()
        if span.cut_off:
            span.end = around[-1] if around else writer.last_time if ran_to_the_end or span.backward else own_end
        elif span.end is not None:
            around.append(span.end)
