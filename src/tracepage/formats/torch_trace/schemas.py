"""The records that are interpreted. A field that is null or of another type is dropped, as if it were not logged."""

from contextlib import suppress
from functools import cache
from typing import Annotated, Any, NewType, TypedDict, TypeVar, get_args, get_origin, get_type_hints, is_typeddict

from msgspec import DecodeError, Meta, ValidationError, convert
from msgspec.json import Decoder

Schema = TypeVar("Schema")

Amount = Annotated[float, Meta(ge=0, lt=1e19)]
Id = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Line = Annotated[int, Meta(ge=0, lt=2**31)]
Microseconds = Annotated[float, Meta(ge=0, lt=9e15)]
Spelled = NewType("Spelled", str)
"""A text, which may be logged as a number."""
Sizes = tuple[int | str, ...]
"""One size that cannot be read drops them all, since a shape that lacked it would be wrong."""


class Ids(TypedDict, total=False):
    compiled_autograd_id: Id | None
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
    view_func: str


class DescribingEnvelope(Ids, total=False):
    describe_storage: Description
    describe_tensor: Description
    describe_source: Description
    rank: int
    stack: Any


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


class PickleFailureFields(TypedDict, total=False):
    error: str
    field: str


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


def flawless(schema: type[Schema], logged: bytes) -> Schema | None:
    """Decodes and checks JSON in one quick step. It gives None unless all is as torch writes it."""
    try:
        # The fields that a decoder skips are not checked for their encoding.
        return _decoder(schema).decode(logged) if logged.isascii() else None  # type: ignore[arg-type]
    except (DecodeError, RecursionError):
        return None


@cache
def _decoder(schema: type) -> Decoder[Any]:
    return Decoder(schema)


def typed(schema: type[Schema], value: Any) -> Schema:
    """The fields of `value` that the schema names and that fit it."""
    try:
        return convert(value, schema, strict=False)
    except ValidationError:
        fields: Schema = _what_fits(schema, value if isinstance(value, dict) else {})
        return fields


@cache
def _fields_of(schema: type) -> dict[str, Any]:
    return get_type_hints(schema, include_extras=True)


def _what_fits(wanted: Any, value: Any) -> Any:
    """A record or a list loses the parts that do not fit. Any other value that does not fit gives None."""
    with suppress(ValidationError):
        return convert(value, wanted, strict=False)
    if is_typeddict(wanted) and isinstance(value, dict):
        logged = ((name, kind) for name, kind in _fields_of(wanted).items() if value.get(name) is not None)
        return {name: field for name, kind in logged if (field := _what_fits(kind, value[name])) is not None}
    if get_origin(wanted) is list and isinstance(value, list):
        return [fitting for item in value if (fitting := _what_fits(get_args(wanted)[0], item)) is not None]
    return str(value) if wanted is Spelled and type(value) in (int, float) else None
