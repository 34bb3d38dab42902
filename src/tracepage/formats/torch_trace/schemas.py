"""The records that are interpreted. A field that is null or of another type is dropped, as if it were not logged."""

from collections.abc import Callable
from functools import cache
from types import UnionType
from typing import Annotated, Any, TypedDict, TypeVar, get_args, get_origin, is_typeddict

from pydantic_core import SchemaValidator, core_schema

Schema = TypeVar("Schema")

Amount = Annotated[float, {"ge": 0, "lt": 1e19}]
Id = Annotated[int, {"ge": 0, "lt": 2**63}]
Line = Annotated[int, {"ge": 0, "lt": 2**31}]
Microseconds = Annotated[float, {"ge": 0, "lt": 9e15}]
Spelled = Annotated[str, {"coerce_numbers_to_str": True}]
Sizes = list[int | str]


class Ids(TypedDict, total=False):
    compiled_autograd_id: Id
    frame_id: Id
    frame_compile_id: Id
    attempt: Id


class LinkFields(TypedDict, total=False):
    name: str
    url: str


class FrameFields(TypedDict, total=False):
    line: Line
    name: str
    loc: str


class MetricsFields(TypedDict, total=False):
    cudagraph_skip_reason: str
    co_name: str
    co_filename: str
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
    guard_latency_us: Amount
    graph_op_count: int
    graph_node_count: int
    graph_input_count: int
    guard_count: int
    shape_env_guard_count: int
    cache_size: int
    accumulated_cache_size: int
    fail_type: str
    fail_reason: str
    fail_user_frame_filename: str
    fail_user_frame_lineno: Line
    config_suppress_errors: bool
    has_guarded_code: bool
    recompile_reason: str
    restart_reasons: list[str]
    compliant_custom_ops: list[str]
    non_compliant_ops: list[str]
    pytorch_version: str
    python_version: str
    cuda_version: str
    triton_version: str


class Description(TypedDict, total=False):
    """Of a storage, a tensor or a source."""

    id: int
    describer_id: int
    storage: int
    source: str
    size: Sizes | int | str
    stride: Sizes
    dtype: str
    device: str
    requires_grad: bool
    is_parameter: bool


class SymbolicFields(TypedDict, total=False):
    """A symbol, a specialization, a guard, an expression or a fake kernel."""

    symbol: Spelled
    val: Spelled
    value: Spelled
    vr: Spelled
    source: Spelled
    sources: list[Spelled]
    reason: Spelled
    expr: Spelled
    result: Spelled
    prefix: Spelled
    method: Spelled
    op: Spelled
    arguments: list[Spelled]
    argument_ids: list[int]
    node_id: int
    result_id: int
    expr_node_id: int
    expr_id: int
    symbol_to_sources: dict[str, Any]
    frame_locals: dict[str, Any]


class CacheFields(TypedDict, total=False):
    key: str
    cache_state: str
    cache_status_detailed: str
    cache_bypass_reason: str
    reason: str
    time_saved_ns: Amount
    time_saved_ms: Amount
    time_taken_ns: Amount
    components: list[str]


class EventFields(TypedDict, total=False):
    name: str
    ph: str
    ts: Microseconds
    dur: Microseconds
    args: Any


class Output(TypedDict, total=False):
    shape: Sizes
    stride: Sizes
    dtype: str


class OperationFields(TypedDict, total=False):
    name: str
    estimated_runtime_ns: Amount
    outputs: list[Output]


class Operations(TypedDict, total=False):
    ops: list[OperationFields]


class KernelInfo(TypedDict, total=False):
    compile_time_us: Amount


def _core_schema(hint: Any) -> Any:
    """Pydantic's own `TypeAdapter` would do this, but importing it adds a fifth to the time of a small build."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _core_schema(arguments[0]) | arguments[1]
    if origin is UnionType:
        return core_schema.union_schema(list(map(_core_schema, arguments)))
    if hint == Sizes:  # a shape that lacked one of its sizes would be wrong
        return core_schema.list_schema(_core_schema(arguments[0]))
    if origin is list:
        return core_schema.list_schema(_lenient(arguments[0]))
    if is_typeddict(hint):
        fields = {name: _lenient(part) for name, part in hint.__annotations__.items()}
        return core_schema.typed_dict_schema(
            {name: core_schema.typed_dict_field(schema, required=False) for name, schema in fields.items()}
        )
    return core_schema.any_schema() if hint is Any else {"type": (origin or hint).__name__}


def _lenient(hint: Any) -> Any:
    return core_schema.with_default_schema(_core_schema(hint), on_error="omit")


@cache
def _validator(schema: type) -> Callable[[Any], Any]:
    return SchemaValidator(_core_schema(schema)).validate_python


def typed(schema: type[Schema], value: Any) -> Schema:
    result: Schema = _validator(schema)(value if isinstance(value, dict) else {})  # type: ignore[arg-type]
    return result
