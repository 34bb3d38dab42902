"""The records that are interpreted. A field that is null or of another type is dropped, as if it were not logged."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, TypeVar

from typing_extensions import TypedDict

Value = TypeVar("Value")
Schema = TypeVar("Schema")


class _OmitOnError:
    """As pydantic's `OnErrorOmit`. Pydantic is slow to import, so that waits until the log is being framed."""

    def __init__(self, **limits: float) -> None:
        self._limits = limits

    def __get_pydantic_core_schema__(self, source: type, handler: Callable[[type], Any]) -> dict[str, Any]:
        return {"type": "default", "schema": {**handler(source), **self._limits}, "on_error": "omit"}


Lenient = Annotated[Value, _OmitOnError()]
Text = Lenient[str]
Integer = Lenient[int]
Amount = Annotated[float, _OmitOnError(ge=0, lt=1e19)]
Id = Annotated[int, _OmitOnError(ge=0, lt=2**63)]
Line = Annotated[int, _OmitOnError(ge=0, lt=2**31)]
Microseconds = Annotated[float, _OmitOnError(ge=0, lt=9e15)]
Flag = Lenient[bool]
Items = Lenient[list[Any]]
Texts = Lenient[list[Lenient[str]]]
Sizes = Lenient[list[int | str]]
Mapping = Lenient[dict[str, Any]]


class Ids(TypedDict, total=False):
    compiled_autograd_id: Id
    frame_id: Id
    frame_compile_id: Id
    attempt: Id


class Named(TypedDict, total=False):
    name: Text
    url: Text


class FrameFields(TypedDict, total=False):
    line: Line
    name: Text
    loc: Text


class MetricsFields(TypedDict, total=False):
    co_name: Text
    co_filename: Text
    co_firstlineno: Line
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
    fail_user_frame_lineno: Line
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
    size: Lenient[list[int | str] | int | str]
    stride: Sizes
    dtype: Text
    device: Text
    requires_grad: Flag
    is_parameter: Flag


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
    argument_ids: Lenient[list[Lenient[int]]]
    node_id: Integer
    result_id: Integer
    expr_node_id: Integer
    expr_id: Integer
    symbol_to_sources: Mapping
    frame_locals: Mapping


Symbolic.__pydantic_config__ = {"coerce_numbers_to_str": True}  # type: ignore[attr-defined]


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
    ts: Microseconds
    dur: Microseconds
    args: Lenient[Any]


class Output(TypedDict, total=False):
    shape: Sizes
    stride: Sizes
    dtype: Text


class OperationFields(TypedDict, total=False):
    name: Text
    estimated_runtime_ns: Amount
    outputs: Lenient[list[Lenient[Output]]]


class Operations(TypedDict, total=False):
    ops: Lenient[list[Lenient[OperationFields]]]


@cache
def _validator(schema: type) -> Callable[[Any], Any]:
    from pydantic import TypeAdapter

    return TypeAdapter(schema).validator.validate_python


def typed(schema: type[Schema], value: Any) -> Schema:
    result: Schema = _validator(schema)(value if isinstance(value, dict) else {})  # type: ignore[arg-type]
    return result
