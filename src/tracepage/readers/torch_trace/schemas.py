"""The records that are interpreted. A field that is null or of another type is dropped, as if it were not logged."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import ConfigDict, Field, OnErrorOmit, TypeAdapter, with_config
from typing_extensions import TypedDict

Text = OnErrorOmit[str]
Integer = OnErrorOmit[int]
Amount = OnErrorOmit[Annotated[float, Field(ge=0, lt=1e19)]]
Flag = OnErrorOmit[bool]
Items = OnErrorOmit[list[Any]]
Texts = OnErrorOmit[list[OnErrorOmit[str]]]
Sizes = OnErrorOmit[list[int | str]]
Mapping = OnErrorOmit[dict[str, Any]]

_numbers_pass_as_text = with_config(ConfigDict(coerce_numbers_to_str=True))


class Ids(TypedDict, total=False):
    compiled_autograd_id: OnErrorOmit[Annotated[int, Field(ge=0, lt=2**63)]]
    frame_id: OnErrorOmit[Annotated[int, Field(ge=0, lt=2**63)]]
    frame_compile_id: OnErrorOmit[Annotated[int, Field(ge=0, lt=2**63)]]
    attempt: OnErrorOmit[Annotated[int, Field(ge=0, lt=2**63)]]


class Named(TypedDict, total=False):
    name: Text
    encoding: Text
    filename: Text
    url: Text


class FrameFields(TypedDict, total=False):
    line: OnErrorOmit[Annotated[int, Field(ge=0, lt=2**31)]]
    name: Text
    loc: Text


class MetricsFields(TypedDict, total=False):
    co_name: Text
    co_filename: Text
    co_firstlineno: OnErrorOmit[Annotated[int, Field(ge=0, lt=2**31)]]
    start_time: Amount
    duration_us: Amount
    entire_frame_compile_time_s: Amount
    dynamo_cumulative_compile_time_us: Amount
    backward_cumulative_compile_time_us: Amount
    backend_compile_time_s: Amount
    aot_autograd_cumulative_compile_time_us: Amount
    inductor_compile_time_s: Amount
    inductor_cumulative_compile_time_us: Amount
    code_gen_time_s: Amount
    inductor_code_gen_cumulative_compile_time_us: Amount
    dynamo_time_before_restart_s: Amount
    dynamo_compile_time_before_restart_us: Amount
    runtime_cudagraphify_time_us: Amount
    graph_op_count: Integer
    shape_env_guard_count: Integer
    fail_type: Text
    fail_reason: Text
    fail_user_frame_filename: Text
    fail_user_frame_lineno: OnErrorOmit[Annotated[int, Field(ge=0, lt=2**31)]]
    config_suppress_errors: Flag
    recompile_reason: Text
    restart_reasons: Texts
    compliant_custom_ops: Texts
    non_compliant_ops: Texts
    pytorch_version: Text
    python_version: Text
    cuda_version: Text
    triton_version: Text


class Description(TypedDict, total=False):
    """Of a storage, a tensor or a source."""

    id: Integer
    describer_id: Integer
    storage: Integer
    source: Text
    size: OnErrorOmit[list[int | str] | int | str]
    stride: Sizes
    dtype: Text
    device: Text
    requires_grad: Flag
    is_parameter: Flag


@_numbers_pass_as_text
class Symbolic(TypedDict, total=False):
    """A symbol, a specialization, a guard, an expression or a fake kernel."""

    symbol: Text
    val: Text
    value: Text
    vr: Text
    source: Text
    sources: Texts
    reason: Text
    expr: Text
    result: Text
    prefix: Text
    method: Text
    op: Text
    arguments: Texts
    argument_ids: OnErrorOmit[list[OnErrorOmit[int]]]
    node_id: Integer
    result_id: Integer
    expr_node_id: Integer
    expr_id: Integer
    symbol_to_sources: Mapping
    frame_locals: Mapping


class CacheFields(TypedDict, total=False):
    key: Text
    cache_state: Text
    cache_status_detailed: Text
    cache_bypass_reason: Text
    reason: Text
    time_saved_ns: Amount
    time_saved_ms: Amount
    time_taken_ns: Amount
    components: Items


class Event(TypedDict, total=False):
    name: Text
    ph: Text
    ts: OnErrorOmit[Annotated[float, Field(ge=0, lt=9e15)]]
    dur: OnErrorOmit[Annotated[float, Field(ge=0, lt=9e15)]]
    args: OnErrorOmit[Any]


class Output(TypedDict, total=False):
    shape: Sizes
    stride: Sizes
    dtype: Text


class OperationFields(TypedDict, total=False):
    name: Text
    estimated_runtime_ns: Amount
    outputs: OnErrorOmit[list[OnErrorOmit[Output]]]


class Operations(TypedDict, total=False):
    ops: OnErrorOmit[list[OnErrorOmit[OperationFields]]]


Schema = TypeVar("Schema")


@cache
def _validator(schema: type) -> Callable[[Any], Any]:
    return TypeAdapter(schema).validator.validate_python


def typed(schema: type[Schema], value: Any) -> Schema:
    result: Schema = _validator(schema)(value if isinstance(value, dict) else {})  # type: ignore[arg-type]
    return result
