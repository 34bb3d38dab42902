"""Errors that come from how `torch.compile` is called, or from using its result as if it were the original."""

from tracepage.diagnosis.cause import Cause, Cure
from tracepage.diagnosis.failures.general import GENERAL_ERRORS
from tracepage.diagnosis.message import Message, both, either, says
from tracepage.model.finding import Trait

_COMPILE_IN_PLACE: Cure[Message] = Cure(
    "compile-in-place",
    "Call `model.compile()` in place of `model = torch.compile(model)`, so that the model keeps its class. On a bare "
    "`nn.Sequential`, `.compile()` compiles nothing. In that case use the wrapper only to call the model, and use "
    "the original, `model._orig_mod`, for everything else.",
    safe=True,
)
_USE_THE_ORIGINAL: Cure[Message] = Cure(
    "use-the-original",
    "Use the original model at this line, which is `model._orig_mod`. The two share their parameters.",
    safe=True,
)

_COMPILERS = r"torch\.(?:compiler|export|_dynamo|_inductor)[\w.]*"

CAUSES: list[Cause[Message]] = [
    Cause(
        name="wrapper-for-the-model",
        shows=either(
            both(lambda message: not message.text.startswith("Unsupported"), says(r"\A[^\n]*\bOptimizedModule\b")),
            says(r"^TypeError \w+ does not support len\(\)"),
        ),
        phrase="it used the wrapper from `torch.compile` as if it were the model",
        explanation="`torch.compile(model)` gives an `OptimizedModule`. This wrapper passes calls and attributes on "
        "to the model. But it has a different class, cannot be indexed or iterated, and raises in `if model:`.",
        cures=(_USE_THE_ORIGINAL, _COMPILE_IN_PLACE),
        traits=(Trait.AT_RUN_TIME,),
    ),
    Cause(
        name="wrapper-pickled",
        refines=("wrapper-for-the-model",),
        shows=says(
            r"Can't pickle <function [^\n]{1,200}not the same object as|cannot pickle 'ConfigModuleInstance'"
            r"|Can't (?:pickle|get) local object '(?:convert_frame|_TorchDynamoContext|catch_errors|OptimizeContext)"
        ),
        phrase="a wrapped function, such as `torch.compile` gives, cannot be pickled",
        explanation="`torch.save`, `copy.deepcopy` and starting a process all use pickling or the same mechanism.",
        cures=(
            Cure(
                "pickle-the-original",
                "Save the `state_dict()`, or pass on the model or function as it was before `torch.compile`, and "
                "compile it after loading. In place of `model.forward = torch.compile(model.forward)`, call "
                "`model.compile()`, which pickling leaves out.",
                safe=True,
            ),
        ),
        traits=(Trait.AT_RUN_TIME,),
    ),
    Cause(
        name="compiled-twice",
        shows=says(r"already has a get_compiler_config"),
        phrase="`torch.compile` was given a wrapper of a function that is compiled already",
        cures=(Cure("compile-it-once", "Compile the original function once, and wrap the result.", safe=True),),
        traits=(Trait.AT_RUN_TIME,),
    ),
    Cause(
        name="wrong-compile-argument",
        refines=("backend-failed",),
        shows=says(
            r"Invalid backend: |Unrecognized mode=|Unexpected optimization option |Unexpected type of attr "
            r"|Either mode or options can be specified"
        ),
        phrase="`torch.compile` does not take the arguments that it was given",
        cures=(
            Cure(
                "mend-the-compile-arguments",
                "Pass either `mode` or `options`, and not both. `torch._inductor.list_mode_options()` lists the "
                "options of each mode. `torch._inductor.list_options()` and `torch.compiler.list_backends()` list "
                "the names that your torch knows. A backend from another package is known only once that package is "
                "imported.",
                safe=True,
            ),
        ),
        traits=(Trait.AT_RUN_TIME,),
    ),
    Cause(
        name="name-not-in-this-torch",
        refines=("backend-failed",),
        shows=either(
            says(r"^AttributeError module 'torch' has no attribute '(?P<what>compiler?|export)'"),
            says(rf"^AttributeError module '{_COMPILERS}' has no attribute '(?P<what>\w+)'"),
            says(r"^AttributeError (?P<what>torch\.[\w.]*config\.[\w.]+) does not exist"),
            says(rf"^ImportError cannot import name '(?P<what>\w+)' from '{_COMPILERS}"),
            says(r"^ModuleNotFoundError No module named '(?P<what>torch\.[\w.]+)'"),
        ),
        phrase="this version of torch has no `{what}`",
        cures=(
            Cure(
                "match-the-versions",
                "The code that uses this name was written for another version of torch. Install the torch that this "
                "code requires, or a version of that package which fits your torch. If torch's own code uses the "
                "name, install torch afresh and restart Python, since files of two versions are mixed.",
                safe=True,
            ),
        ),
        traits=(Trait.AT_RUN_TIME, Trait.ONE_CURE_FOR_ALL),
    ),
    Cause(
        name="tf32-settings-mixed",
        refines=GENERAL_ERRORS,
        shows=says(r"mix of the legacy and new APIs"),
        phrase="TF32 was set in the new way, and the compiler reads it in the old way",
        cures=(
            Cure(
                "set-tf32-the-old-way",
                'Set TF32 only with `torch.set_float32_matmul_precision("high")` or `allow_tf32`, and nowhere with '
                "`fp32_precision`. A library may set `fp32_precision` for you, as `tf32=True` does in transformers.",
                safe=True,
            ),
        ),
        traits=(Trait.ONE_CURE_FOR_ALL,),
    ),
]
