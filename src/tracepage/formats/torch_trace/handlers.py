"""Which handler interprets which record. A record that is not listed is still kept and shown."""

from typing import Any

from tracepage.formats.torch_trace import caches, dynamo, inductor, metrics, shapes
from tracepage.formats.torch_trace.context import Handler

HANDLERS: dict[str, Handler[Any]] = {
    "dynamo_start": dynamo.START,
    "link": dynamo.LINK,
    "recompile_reasons": dynamo.RECOMPILE_REASONS,
    "dynamo_graph_break_reason": dynamo.GRAPH_BREAK,
    "dynamo_cpp_guards_str": dynamo.GUARDS,
    "dynamo_output_graph": dynamo.GRAPH,
    "exported_program": dynamo.PROGRAM,
    "before_pre_grad_graph": dynamo.GRAPH,
    "vllm_piecewise_compile_start": dynamo.VLLM_PIECE,
    "torch_version": metrics.TORCH_VERSION,
    "dynamo_error": metrics.ERROR,
    "eager_compile_backwards_failure": metrics.BACKWARD_ERROR,
    "compilation_metrics": metrics.FORWARD,
    "bwd_compilation_metrics": metrics.BACKWARD,
    "compilation_metrics_runtime": metrics.RUNTIME,
    "bwd_compilation_metrics_runtime": metrics.RUNTIME,
    "describe_storage": shapes.STORAGE,
    "describe_tensor": shapes.TENSOR,
    "describe_source": shapes.SOURCE,
    "create_symbol": shapes.SYMBOL,
    "create_unbacked_symbol": shapes.SYMBOL,
    "symbolic_shape_specialization": shapes.SPECIALIZATION,
    "guard_added_fast": shapes.SHAPE_GUARD,
    "guard_added": shapes.GUARD_ADDED,
    "expression_created": shapes.EXPRESSION,
    "propagate_real_tensors": shapes.DATA_DEPENDENT,
    "propagate_real_tensors_provenance": shapes.DATA_DEPENDENT,
    "guard_on_data_dependent_error": shapes.DATA_DEPENDENT,
    "missing_fake_kernel": shapes.MISSING_FAKE,
    "mismatched_fake_kernel": shapes.MISMATCHED_FAKE,
    "make_fx_fail_partial": shapes.PARTIAL_GRAPH,
    **dict.fromkeys(caches.RECORD_NAMES, caches.LOOKUP),
    "inductor_output_code": inductor.OUTPUT_CODE,
    "inductor_aot_wrapper_code": inductor.OUTPUT_CODE,
    "triton_kernel_info": inductor.KERNEL_TIMES,
    "inductor_collective_schedule": inductor.SCHEDULE,
    "inductor_runtime_and_tensor_meta": inductor.OPERATIONS,
    "graph_execution": inductor.EXECUTION_ORDER,
    "inductor_graph_execution": inductor.EXECUTION_ORDER,
}
