"""Ways of writing that torch cannot trace, each of which has another spelling that it can."""

import re
import sys

from tracepage.diagnosis.actions.hoisting import CLASS_OUTSIDE
from tracepage.diagnosis.cause import Cause, Cure
from tracepage.diagnosis.message import Message, Test, both, calls, either, says, unless

_SKIPPED = (
    re.compile(r"module: (?P<module>\w+)[\w.]*, qualname: (?P<what>[\w.]+)"),
    re.compile(r"skip function (?P<what>\w+) in file \S*(?:python3\.\d+|Lib)[/\\](?P<module>\w+)[./\\]"),
)
_HAVE_CAUSES_OF_THEIR_OWN = {"time", "datetime", "warnings", "_warnings", "logging", "copy", "contextlib", "random"}


def _calls_the_standard_library(message: Message) -> object:
    skipped = next(filter(None, (pattern.search(message.text) for pattern in _SKIPPED)), None)
    is_of_it = skipped and skipped["module"] in sys.stdlib_module_names - _HAVE_CAUSES_OF_THEIR_OWN
    return skipped if is_of_it and not re.search(r"trace the (?:Python )?builtin", message.text) else None


def _loops(message: Message) -> bool:
    return message.line.loops


def _construct(
    name: str, shows: Test, phrase: str, cure: tuple[str, str], *, safe: bool = True, refines: tuple[str, ...] = ()
) -> Cause[Message]:
    return Cause(name=name, shows=shows, refines=refines, phrase=phrase, cures=(Cure(*cure, edits=True, safe=safe),))


CAUSES: list[Cause[Message]] = [
    Cause(
        name="class-definition",
        shows=says(r"__build_class__|LOAD_BUILD_CLASS"),
        phrase="a class that is defined in the compiled code",
        cures=(
            Cure(
                "define-the-class-outside",
                "Move the `{code}` statement to module level, and give the class what it needs as arguments.",
                edits=True,
                safe=True,
                action=CLASS_OUTSIDE,
            ),
        ),
    ),
    _construct(
        "object-construction",
        both(
            unless(says(r"autograd\.Function")),
            says(r"call_function UserDefinedClassVariable|class construction|object construction|Pydantic dataclass"),
        ),
        "making an object that torch cannot trace",
        (
            "use-a-plain-container",
            "Keep the values in a plain `dict`, tuple or dataclass here, and make the object from them outside the "
            "traced code. If the object does not depend on the inputs, make it once, in `__init__`.",
        ),
    ),
    _construct(
        "weak-proxy",
        says(r"weakref\.(?:Callable)?ProxyType"),
        "an object that is reached through `weakref.proxy`",
        (
            "read-the-proxy-outside",
            "Read what you need from the object before the compiled call, or keep a plain reference instead of the "
            "proxy.",
        ),
    ),
    _construct(
        "standard-library-call",
        _calls_the_standard_library,
        "a call to `{what}` of Python's `{module}`, which torch does not trace",
        (
            "work-it-out-beforehand",
            "Make this call before the compiled call, and pass the result in. If the result is always the same, "
            "compute it in `__init__` and keep it in an attribute.",
        ),
    ),
    _construct(
        "out-argument",
        says(r"Shape mismatch with out=|non-contiguous `out=`|out variants with resizing|out= op was called where"),
        "an `out=` tensor whose shape or layout does not fit",
        (
            "use-the-result",
            "Leave out `out=` and use the result. If the result has to be in the `out` tensor, give the tensor the "
            "result's shape and write `out.copy_(result)`.",
        ),
    ),
    _construct(
        "memory-address",
        either(
            says(r"DataPtrVariable|Data pointer comparison"),
            both(says(r"raised exception TypeError"), calls("data_ptr")),
        ),
        "a use of a tensor's address in memory, which does not exist while tracing",
        (
            "leave-the-address-alone",
            "Skip that step under `if not torch.compiler.is_compiling():`. If a kernel needs the address or its "
            "alignment, make the step and the kernel one operator with `torch.library.custom_op`.",
        ),
        safe=False,
        refines=("own-exception", "branch-on-tensor"),
    ),
    _construct(
        "resized-in-place",
        says(r"Tensor\.(?P<what>resize_as_|resize_|set_)(?!\w)"),
        "a call to `{what}`, which changes a tensor's shape or memory in place",
        (
            "make-a-new-tensor",
            "Make a new tensor, with `reshape`, a slice or `new_empty`, and assign it to the variable. Other "
            "variables that refer to the old tensor will not see the change.",
        ),
        safe=False,
    ),
    _construct(
        "data-assignment",
        says(r"Failed to mutate tensor data attribute"),
        "an assignment to a tensor's `.data`",
        (
            "copy-into-the-tensor",
            "If the new value has the same shape and dtype, write `tensor.copy_(value)` under `torch.no_grad()`. "
            "Otherwise make the assignment before the compiled call.",
        ),
        safe=False,
    ),
    _construct(
        "buffer-assignment",
        both(says(r"python_type\(\)"), lambda message: message.site.endswith("nn/modules/module.py register_buffer")),
        "an assignment to an `nn.Buffer`",
        (
            "register-a-plain-buffer",
            "In `__init__`, create the buffer with `self.register_buffer(name, tensor)` in place of `nn.Buffer`. "
            "Torch can trace an assignment to such a buffer.",
        ),
    ),
    _construct(
        "random-fill",
        says(r"Tensor\.random_ op"),
        "a call to `random_`",
        ("draw-a-new-tensor", "Draw a new tensor with `torch.randint_like(x, low, high)`."),
        safe=False,
    ),
    _construct(
        "exact-number-needed",
        both(unless(either(calls("range"), _loops)), says(r"Could not extract specialized integer")),
        "a call that needs the exact value of a number that depends on the data",
        (
            "use-a-call-that-takes-a-symbol",
            "A bound in `torch._check` does not help here. Use an operator that accepts a number which is unknown "
            "while tracing, such as `torch.tensor([n])`, `torch.full`, `torch.arange` or `narrow`. Avoid "
            "`new_tensor`, `int()` and indexing a list with the number. Or compute the number before the call, and "
            "pass it in.",
        ),
        refines=("data-dependent-guard", "loop-on-tensor"),
    ),
]
