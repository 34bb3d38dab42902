"""Plain words for every type of graph break, whether or not its cause is known.

Torch has hundreds of types, and adds and rewords some in each version. So a family is a pattern, and not a list.
"""

import re

from tracepage.formats.torch_words.graph_breaks import parse_reason
from tracepage.model.reasons import Failure, GraphBreak
from tracepage.model.shapes import spoken

OF_NO_FAMILY = "code that torch cannot trace"

_NOT_LOGGED = ("reason not logged", "no reason logged")
_ERRORS_THAT_ARE_BREAKS = ("Unsupported", "UncapturedHigherOrderOpError")
_LONGEST_TEXT = 2000
_TORCHS_OWN_CLASS = re.compile(r"Variable|Tracker|unknown|<(?:\w+comp|genexpr)>")

_WITH_NAMES = (
    (r"module: ([\w.]+), qualname: ([\w.<>]+)", "a call to `{}.{}`, which torch does not trace"),
    (r"marked that the function `([\w.<>]+)`", "a call to `{}`, which torch does not trace"),
    (r"^'(?:skip function|inline in skipfiles:) ([\w.]+)", "a call to `{}`, which torch does not trace"),
    (r"trace method `(\w+)` of class `(\w+)`", "a call to `{1}.{0}`, which torch cannot trace"),
    (r"calling `([\w.]+)`.*inplace view", "a call to `{}`, which changes the shape of an input in place"),
    (r"should occur when calling `([\w.]+)`", "a call to `{}`, which torch cannot trace"),
    (r"unsupported operator: (aten\.\w+)", "the operator `{}`, which torch cannot run on tensors without data"),
    (r"trace builtin operator `(\w+)`", "a use of Python's `{}` on values for which torch cannot trace it"),
    (r"^builtin: (\w+)", "a use of Python's `{}` on values for which torch cannot trace it"),
    (
        r"^(?:Unsupported )?Tensor\.(\w+_)(?:\(\) call| op|$)",
        "a call to `{}`, which changes a tensor in a way that torch cannot trace",
    ),
    (
        r"^torch\.(cond|while_loop|scan|associative_scan|map):",
        "a call to `torch.{}` whose arguments or functions do not keep to its rules",
    ),
)
"""Patterns for messages that name what was called, so that the plain words can name it too."""

_FAMILIES = (
    # Torch was told to stop, or gave up.
    (r"graph_break\(\)|function graph_break|comptime|forced graph break", "a graph break that the code asks for"),
    (r"skip_frame|step_unsupported", "a call that tells torch to stop tracing"),
    (r"(?:compiler|_dynamo)\.disable", "a call to a function that is excluded from compiling"),
    (r"(?:recompile|cache|cache.size).limit", "a function that was compiled too many times"),
    (r"RestartAnalysis", "tracing that had to start over too many times"),
    (r"backend compiler", "an error in the backend"),
    (r"break under|ContextWrapping", "a break inside a `with` block that torch cannot enter again"),
    (r"break in (?:a )?(?:for/while )?loop", "a break inside a loop"),
    (r"break in inlined", "a break in a function that this one calls"),
    (r"comprehension", "a comprehension that torch cannot trace or resume"),
    (r"dispatch mode", "code that runs under a dispatch mode, such as a FLOP counter"),
    (r"marked as skipped|skipfiles|skip function", "a call to a function that torch does not trace"),
    # Parts of torch.
    (r"triton|tma_descriptor", "a Triton kernel that is used in a way that torch cannot trace"),
    (r"FSDP", "an FSDP model that is set up in a way that torch cannot trace"),
    (r"P2P|isend", "sending or receiving between two ranks"),
    (r"distributed|collective|^Placement", "a part of `torch.distributed` that torch cannot trace"),
    (r"nested_?tensor", "a nested tensor of a kind that torch cannot trace"),
    (r"sparse", "a sparse tensor"),
    (r"\bRNN\b", "an `nn.RNN`, `nn.GRU` or `nn.LSTM`"),
    (r"numpy|ndarray", "NumPy code that torch cannot turn into tensor operations"),
    (r"torch\.jit|Script(?:Module|Object)|TorchScript", "a TorchScript module or object"),
    (r"opaque", "a use of an object that is registered as opaque, beyond what its registration allows"),
    (r"nonstrict_trace|register_constant", "a value that a `nonstrict_trace` function cannot take or return"),
    (r"leaf_function", "a `leaf_function` that lacks what torch needs to call it"),
    (r"assume_constant_result", "an argument that an `assume_constant_result` function cannot take"),
    (r"functorc?h|torch\.func\b", "a `torch.func` transform that torch cannot trace here"),
    (r"FlexAttention|SDPA", "an argument of attention that torch cannot trace"),
    (r"\bevent\b|stream\b(?!=)|device_module", "a use of a device's streams, events or module that torch cannot trace"),
    (r"torch\.Generator", "a use of a `torch.Generator`"),
    (r"inference", "asking whether inference mode is on"),
    (r"deterministic", "a change of torch's global settings"),
    (r"torch\.compile call", "a call to `torch.compile` inside compiled code"),
    (r"torch\._check", "a `torch._check` whose message torch cannot read"),
    (r"PT2.compliant", "a custom operator that is not marked as fit for compiling"),
    (r"escaped from compiled|context manager's", "a `with` block that is still open where the graph ends"),
    (r"^optimizer", "an optimizer's step on a parameter that was just changed"),
    (r"nn\.Parameter|parameter construction", "making an `nn.Parameter`"),
    # Operators that take a function.
    (
        r"(?:HOP|higher.?order).*(?:side effect|mutat)|mutat.*higher.?order|not in the current scope",
        "a change to outside state in a function that is given to an operator such as `checkpoint` or `cond`",
    ),
    (
        r"alias.*higher.?order",
        "an output that shares memory in a function that is given to an operator such as `checkpoint` or `cond`",
    ),
    (r"strict.mode", "an operation that torch forbids here, as it does in the backward of an autograd function"),
    (
        r"\bHOP\b|higher.?order|subgraph|^wrap_with|hints_wrapper|^out_dtype|call_delegate|meta_consistency"
        r"|non-single Tensor",
        "arguments or results that an operator such as `checkpoint` or `cond` cannot take",
    ),
    # Gradients.
    (r"autograd.?Function|custom [jv][jv]p", "a custom `autograd.Function` that does something torch cannot trace"),
    (r"autograd.grad", "a call to `torch.autograd.grad` that torch cannot trace"),
    (r"hook|RemovableHandle|backward_state|ImperativeEngine", "a hook or callback that torch cannot trace"),
    (r"backward\(\)|Tensor\.backward", "a call to `backward()`"),
    (r"requires_grad|retain_grad", "a change in whether a tensor gets a gradient"),
    (r"grad_fn|gradient", "a use of a tensor's gradient or history that torch cannot trace"),
    # Values and sizes.
    (r"data.dependent (?:assert|branch|jump)|generic_jump|guard_scalar", "a decision that depends on the data"),
    (r"dynamic shape op|data.dependent output", "an operation whose output has a size that depends on the data"),
    (r"data.dependent|Tensor\.(?:item|tolist)|unbacked", "a value that has to be read from a tensor"),
    (r"slicing|non-scalar tensor|index\(Tensor", "a tensor that is used as an index or as a bound of a slice"),
    (r"assertion failed", "an `assert` on sizes that does not hold"),
    (r"SymInt|SymNode", "an operation that torch cannot do on a dynamic size"),
    (r"identity without|id\(\) without|FakeId", "a use of an object's `id`"),
    (r"data pointer", "a use of a tensor's address in memory"),
    (r"out=", "an `out=` tensor whose shape or layout does not fit"),
    (r"device mismatch", "an operation on tensors that are on different devices"),
    (r"(?<!is)subclass|torch.function", "a tensor subclass or torch function mode that torch cannot trace"),
    (r"fake|real value|FX node|example value", "an operation that failed when torch tried it on tensors without data"),
    (r"returned non-Tensor", "a function of torch that returns something other than a tensor"),
    (r"(?:mutate|set) tensor|inplace op", "a change to a tensor that torch cannot trace"),
    (r"\bproxy not|to proxy|as_proxy|sourceless builder|SourceType", "a value that torch cannot put into a graph"),
    (r"op packet|elementwise_dtypes|_ntuple|tensor method", "a call into torch with arguments that it cannot trace"),
    # Python.
    (r"deepcopy", "a call to `copy.deepcopy`"),
    (r"logging|Logger|debugging function|builtin:? print", "printing or logging"),
    (r"random", "a random number generator that torch cannot trace"),
    (r"contextmanager|context manager|contextlib", "a `with` block that torch cannot enter"),
    (r"generator|^SEND|_THROW", "a generator that torch cannot follow"),
    (r"observed exception|TypeError|constant fold", "an exception that the code raises"),
    (r"exception|traceback|^assert ", "raising or handling an exception in a way that torch cannot trace"),
    (r"import", "an `import` that torch cannot follow"),
    (r"(?:deleted|undefined local|uninitialized) (?:variable|cell)|name in frame", "a variable that has no value here"),
    (r"nn\.?Module", "a use of an `nn.Module` that torch cannot trace"),
    (r"super\b", "a use of `super()` that torch cannot follow"),
    (r"build_class|__class__|metaclass|\bmro\b", "making or changing a class, or a lookup in one"),
    (r"dataclass|namedtuple|\bEnum|TypedDict", "a dataclass, named tuple, enum or typed dict that torch cannot build"),
    (r"reconstruct|weakref|closure", "an object that torch cannot rebuild when the graph ends"),
    (r"compar", "a comparison whose result torch cannot work out"),
    (r"hash|(?<![a-z])id\(\)", "taking an object's hash or `id`, as a dict or a set does"),
    (r"(?<![a-z])(?:repr|str)(?![a-z])|BUILD_STRING|format", "turning a value into text"),
    (r"isinstance|issubclass|python_type|typing|cast\(|__annotations__", "a use of types that torch cannot work out"),
    (r"unpack", "unpacking a value whose items torch does not know"),
    (r"itertools|iter(?:next|item|able)?\b|next\(\)|list\(\)", "going through items in a way that torch cannot follow"),
    (r"__dict__|vars\(\)", "a use of an object's `__dict__`"),
    (r"setattr|delattr|STORE_ATTR|mutation when|descriptor delete", "setting or deleting an attribute of an object"),
    (r"getattr|hasattr|attribute|__get__|descriptor", "looking up an attribute that torch cannot work out"),
    (r"[gs]etitem|subscript|slice", "indexing an object in a way that torch cannot trace"),
    (r"\bsq_|len_impl|__len__", "a length, an `in`, a `+` or a `*` on a container that torch cannot trace"),
    (r"\bnb_|as_number", "arithmetic on an object, or turning it into a number"),
    (
        r"dict|mapping|deque|\bset\b|_SET|\blist\b|\bsort|\bkeys?\b",
        "a use of a list, dict, set or deque that torch cannot trace",
    ),
    (r"functools|inspect|unittest", "a function of Python's standard library that torch cannot trace"),
    (r"construction|__new__", "making an object that torch cannot trace"),
    (r"not implemented in python|C/C\+\+", "a call to a function that is not written in Python"),
    (r"bytecode|INTRINSIC|missing: [A-Z_]+|\bcell\b", "a piece of Python syntax that torch cannot trace"),
    (r"builtin", "one of Python's built-in functions or operators, on values for which torch cannot trace it"),
    (r"Python constant|non-?const", "a value that torch needs to know while it compiles, but does not"),
    (r"method", "a method call that torch cannot trace"),
    (r"call|inline|function|argument", "a function call that torch cannot trace"),
)
"""The first pattern that matches wins, so narrow patterns come before wide ones."""


def in_plain_words(graph_break: GraphBreak) -> str:
    reason = graph_break.reason[:_LONGEST_TEXT]
    if reason in _NOT_LOGGED:
        return reason
    parts = (reason, graph_break.context, graph_break.explanation)
    text = "\n".join(spoken(part[:_LONGEST_TEXT]) for part in parts if part)
    for pattern, words in _WITH_NAMES:
        if (names := re.search(pattern, text)) and not any(map(_TORCHS_OWN_CLASS.search, names.groups())):
            return words.format(*names.groups())
    # Older versions follow the type with its operands, whose names must not decide the family.
    kind = re.sub(r"^(call_(?:function|method)) (?!args|on ).*", r"\1", reason)
    return next((words for pattern, words in _FAMILIES if re.search(pattern, kind, re.IGNORECASE)), OF_NO_FAMILY)


def error_in_plain_words(failure: Failure) -> str | None:
    """Under `fullgraph=True` and strict export, a break is raised as an error. None for any other error."""
    if failure.type not in _ERRORS_THAT_ARE_BREAKS:
        return None
    words = in_plain_words(parse_reason(failure.message))
    return None if words in (OF_NO_FAMILY, *_NOT_LOGGED) else words
