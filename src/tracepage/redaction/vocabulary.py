"""The texts that `--redact-code` lets through. Each pattern admits only torch's own words, numbers and signs."""

from msgspec import Struct

from tracepage.model.text import Holds


class Allowed(Struct, frozen=True):
    noun: str
    """What a stand-in starts with."""
    pattern: str


def _any_of(words: str) -> str:
    return "(?:" + "|".join(words.split()) + ")"


_DTYPE = r"(?:b?float|u?int|complex|bf|[fsuc])\d{1,3}(?:_e\dm\d(?:fn|fnuz)?)?|bool|pred"
_DEVICE = r"(?:cpu|cuda|meta|xla|xpu|mps|hpu|mtia)(?::\d+)?"
_MATH = _any_of("Eq Ne Lt Le Gt Ge Max Min Mod PythonMod FloorDiv CeilDiv TruncToInt ToFloat Abs True False int_oo")

NOTHING = Allowed("name", "")
FUNCTION = Allowed("function", _any_of("<module> <lambda> forward backward __init__ __call__") + "?")
CONSTANT = r"-?\d{1,6}|True|False|None"
PROPERTY = rf"[\d/!]*|{_DTYPE}|{_DEVICE}|True|False|" + _any_of("tensor list tuple dict int float str NoneType")
EXPRESSION = rf"(?:{_MATH}\b|(?:s|u|zf|zuf)(?=\d)|[\d\s(),.*/%<>=!&|~+-])*"
OUTPUTS = r"(?:b?float|u?int|complex|bool|pred|stride|no|tensor|bf|[fsuci](?=\d)|[\d\s\[\]{}(),;<>x?-])*"
_GLOBAL_STATE = (
    "(?:"
    + _any_of(
        r"grad_mode autocast(?:\(\w+\))?(?:_enabled|_dtype)? default_dtype num_threads"
        r" deterministic_algorithms allow_tf32"
    )
    + r" ?)*|CURRENT_DEVICE|global_state|current_backend"
)
GLOBAL_STATE = Allowed("state", _GLOBAL_STATE)
ERROR = _any_of(
    "Unsupported BackendCompilerFailed InductorError LoweringException TorchRuntimeError InternalTorchDynamoError "
    "UserError ConstraintViolationError GuardOnDataDependentSymNode UncapturedHigherOrderOpError OutOfMemoryError "
    "FailOnRecompileLimitHit (?:Assertion|Attribute|Index|Key|NotImplemented|Runtime|Type|Value)Error"
)
BREAKS = (
    "builtin print",
    "builtin: print",
    "logging.Logger",
    "Tensor.item",
    "Tensor.tolist",
    "Tensor.backward",
    "Data-dependent branching",
    "torch._dynamo.graph_break()",
    "function graph_break",
    "Dynamic shape operator",
    "PT2-compliant",
    "Failed to trace builtin operator",
    "Attempted to call function marked as skipped",
    "Unsupported method call",
    "Unsupported function call",
    "Unsupported context manager",
    "reason not logged",
)
REGISTRY = r"https://(?:meta-pytorch|pytorch-labs)\.github\.io/compile-graph-break-site/gb/gb\d+\.html"
BYPASS = (
    r"Unsupported (?:pre|post|joint) (?:grad )?custom pass|Freezing may introduce constants that aren't"
    r" static across runs\."
)
COMPONENT = r"gm|example_inputs\[\d+\]|(?:fx_kwargs|inductor_config|system_info)\[[\w.]+\]|torch_version"
OPERATOR = (
    r"(?:aten|prims)::[\w.]+|torch\.ops\.(?:aten|_c10d_functional)\.[\w.]+"
    r"|extern_kernels\.(?:(?:add|b)?mm|convolution)|op\d+(?:_op\d+)*"
)
DISPATCH_KEY = r"(?:Autograd|Autocast|Sparse|Quantized|NestedTensor)?(?:CPU|CUDA|XLA|Meta|MPS|XPU|Other)?|" + _any_of(
    "BackendSelect ADInplaceOrView Functionalize Python PythonTLSSnapshot PythonDispatcher Conjugate Negative"
)
EVENT = _any_of(
    r"dynamo entire_frame_compile entire_backward_compile compile_attempt_\d+ bytecode_tracing backend_compile "
    r"build_guards gc compiled_autograd create_aot_dispatcher_function aot_collect_metadata aot_trace_joint_graph "
    r"min_cut_rematerialization_partition inductor_compile fx_codegen_and_compile code_gen compile_file "
    r"_recursive_(?:pre_grad|post_grad|joint_graph)_passes compile_fx\.<locals>\.(?:fw_compiler_base|bw_compiler) "
    r"GraphLowering\.(?:run|codegen|compile_to_fn|compile_to_module) Scheduler\.(?:__init__|codegen|fused_nodes) "
    r"PyCodeCache\.load_by_key_path async_compile\.(?:wait|precompile) CachingAutotuner\.benchmark_all_configs "
    r"(?:fx_graph|autograd)_cache_(?:hit|miss|bypass) automatic_dynamic _compile\.compile_inner"
)
METRIC = r"(?m)^(?:[a-z_]+_(?:count|us|s)|(?:accumulated_)?cache_size): [\d.e-]+$"
VERSION = r"\d+(?:\.\d+)*(?:\+(?:cpu|cu\d+|rocm[\d.]+))?"
INSTALLED = r"[/\\](?:site|dist)-packages[/\\]"

BY_FIELD: dict[Holds | None, Allowed] = {
    Holds.BYPASS: Allowed("reason", BYPASS),
    Holds.COMPONENT: Allowed("component", COMPONENT),
    Holds.CONSTANT: Allowed("value", CONSTANT),
    Holds.DISPATCH_KEY: Allowed("key", DISPATCH_KEY),
    Holds.ERROR: Allowed("Error", ERROR),
    Holds.EVENT: Allowed("step", EVENT),
    Holds.EXPRESSION: Allowed("expression", EXPRESSION),
    Holds.OPERATOR: Allowed("op", OPERATOR),
    Holds.PATH: Allowed("log", NOTHING.pattern),
    Holds.PROPERTY: Allowed("value", PROPERTY),
    Holds.SHAPES: Allowed("shape", OUTPUTS),
}
