"""Which function interprets which record. A record that is not listed is still kept and shown."""

from collections.abc import Callable

from tracepage.model.compile import Compile, Link
from tracepage.readers.torch_trace import inductor, metrics, shapes
from tracepage.readers.torch_trace.context import Record
from tracepage.readers.torch_trace.decoding import as_text, decode_or_none
from tracepage.readers.torch_trace.graph_breaks import parse_break
from tracepage.readers.torch_trace.guard_failures import parse_guard_failure
from tracepage.readers.torch_trace.schemas import Named, typed

_MOST_GUARD_FAILURES = 64


def _start(record: Record) -> None:
    record.progress.started = True
    if isinstance(compile := record.owner, Compile) and isinstance(record.metadata, dict):
        compile.stack = record.writer.strings.stack(record.metadata.get("stack"))
        # Up to torch 2.4 the stack ends inside Dynamo, not with the compiled function.
        if compile.stack and not compile.stack[-1].file.endswith("convert_frame.py"):
            compile.place = compile.stack[-1]._replace(source=None)


def _link(record: Record) -> None:
    fields = typed(Named, record.metadata)
    record.owner.links.append(Link(fields.get("name", "link"), fields.get("url", "")))


def _recompile_reasons(record: Record) -> None:
    reasons = decode_or_none(record.payload)
    interned, file_ending = record.writer.shared.interned, record.writer.strings.file_ending
    # The most recently used entries come first. A storm repeats all the older ones at every recompile.
    for reason in reasons[:_MOST_GUARD_FAILURES] if isinstance(reasons, list) else [record.text]:
        if reason and (text := as_text(reason)).strip():
            if (key := ("guard failure", text)) not in interned:
                interned[key] = parse_guard_failure(text, file_ending)
            record.owner.guard_failures.append(interned[key])


def _graph_break(record: Record) -> None:
    parsed = parse_break(record.text, record.attempt)
    record.owner.breaks.append(record.writer.shared.interned.setdefault(parsed, parsed))


def _vllm_piece(record: Record) -> None:
    fields = decode_or_none(record.payload)
    fields = fields if isinstance(fields, dict) else {}
    name = as_text(fields.get("submod_name") or f"piece {as_text(fields.get('piecewise_index'))}")
    first, last = (as_text(fields.get(f"compile_range_{end}")) for end in ("start", "end"))
    sizes = "" if first == "null" else f", size {first}" if first == last else f", sizes {first} to {last}"
    # Pieces are compiled with or without a compile id, and own all the records after them.
    record.progress.piece = record.writer.loose.piece = name + sizes


HANDLERS: dict[str, Callable[[Record], None]] = {
    "dynamo_start": _start,
    "link": _link,
    "recompile_reasons": _recompile_reasons,
    "dynamo_graph_break_reason": _graph_break,
    "vllm_piecewise_compile_start": _vllm_piece,
    "torch_version": metrics.torch_version,
    "dynamo_error": metrics.error,
    "compilation_metrics": metrics.forward_metrics,
    "bwd_compilation_metrics": metrics.backward_metrics,
    "compilation_metrics_runtime": metrics.runtime_metrics,
    "bwd_compilation_metrics_runtime": metrics.runtime_metrics,
    "describe_storage": shapes.describe,
    "describe_tensor": shapes.describe,
    "describe_source": shapes.describe_source,
    "create_symbol": shapes.symbol,
    "create_unbacked_symbol": shapes.symbol,
    "symbolic_shape_specialization": shapes.specialization,
    "guard_added_fast": shapes.shape_guard,
    "guard_added": shapes.guard_added,
    "expression_created": shapes.expression,
    "propagate_real_tensors": shapes.data_dependent,
    "propagate_real_tensors_provenance": shapes.data_dependent,
    "guard_on_data_dependent_error": shapes.data_dependent,
    "missing_fake_kernel": shapes.missing_fake_kernel,
    "mismatched_fake_kernel": shapes.mismatched_fake_kernel,
    "make_fx_fail_partial": shapes.partial_graph,
    "precompile_cache_bypass": inductor.cache_lookup,
    **{
        f"{cache}_cache_{ending}": inductor.cache_lookup
        for cache in inductor.CACHES
        for ending in ("hit", "miss", "bypass", "hash")
    },
    "inductor_output_code": inductor.output_code,
    "inductor_aot_wrapper_code": inductor.output_code,
    "inductor_collective_schedule": inductor.collective_schedule,
    "inductor_runtime_and_tensor_meta": inductor.operations,
    "graph_execution": inductor.execution_order,
    "inductor_graph_execution": inductor.execution_order,
}
