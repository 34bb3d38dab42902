"""Errors that the program would not have without compiling, though no compile fails. They come when it runs."""

from tracepage.diagnosis.actions.arguments import Argument, DroppedArgument
from tracepage.diagnosis.actions.inputs import CLONE_THE_RESULTS, CONTIGUOUS_IF_REORDERED
from tracepage.diagnosis.actions.settings import Setting
from tracepage.diagnosis.cause import Cause, Cure
from tracepage.diagnosis.failures.general import GENERAL_ERRORS
from tracepage.diagnosis.message import Message, says, unless
from tracepage.model.finding import Trait

_WRONG_LAYOUT = r"expected size \d+==\d+, stride -?\d+==-?\d+ at dim=|wrong number of dimensions\d* for op"
_IN_A_CUSTOM_OPERATOR = says(r"Error in op: torch\.ops\.(?!aten\.|prims\.)(?P<space>\w+)\.(?P<what>\w+)")
_IN_THE_FAST_PATH = says(r"Error in op: torch\.ops\.aten\._(?:transformer_encoder_layer_fwd|native_multi_head)")

_NO_CUDA_GRAPHS: Cure[Message] = Cure(
    "turn-off-cuda-graphs",
    'Compile with `{code}` or `mode="max-autotune-no-cudagraphs"`.',
    "Without CUDA graphs, each kernel is launched separately.",
    safe=True,
    action=Argument("mode", '"default"'),
)


def _runs_under_aot_eager(message: Message) -> bool:
    return any(frame.short_file == "torch/_dynamo/backends/debugging.py" for frame in message.raised_through)


def _has_another_layout(message: Message) -> object:
    return says(_WRONG_LAYOUT)(message) and (_IN_A_CUSTOM_OPERATOR(message) or True)


CAUSES: list[Cause[Message]] = [
    Cause(
        name="donated-buffers",
        refines=GENERAL_ERRORS,
        shows=says(r"compiled with non-empty donated buffers"),
        phrase="a backward that reuses its saved tensors (donated buffers) was asked to keep them",
        explanation="`retain_graph=True` and `create_graph=True` need the saved tensors again later. The first "
        "backward pass used neither option, so torch compiled it to overwrite those tensors.",
        cures=(
            Cure(
                "keep-the-saved-tensors",
                "Before compiling, set `{code}`.",
                gives_up="The backward needs somewhat more memory.",
                since=(2, 5),
                safe=True,
                action=Setting(
                    ("torch._functorch.config.donated_buffer = False",), imports=("torch._functorch.config",)
                ),
            ),
        ),
        traits=(Trait.AT_RUN_TIME,),
    ),
    Cause(
        name="second-derivative",
        refines=GENERAL_ERRORS,
        shows=says(r"does not currently support double backward|in backward for create_graph=True"),
        phrase="a compiled backward cannot be differentiated again",
        explanation="A gradient penalty, a Hessian and meta-learning all take the gradient of a gradient.",
        cures=(
            Cure(
                "take-the-first-gradient-inside",
                "Take the first gradient inside the compiled function, with `torch.func.grad`, in place of "
                "`torch.autograd.grad(..., create_graph=True)`.",
                safe=True,
            ),
            Cure(
                "differentiate-the-plain-model",
                "For the pass that has `create_graph=True`, call the model that was not compiled. Keep the compiled "
                "model for the other passes.",
                gives_up="That pass is no faster.",
                safe=True,
            ),
        ),
        traits=(Trait.AT_RUN_TIME,),
    ),
    Cause(
        name="unexpected-strides",
        refines=GENERAL_ERRORS,
        shows=_has_another_layout,
        phrase="an operator's result had other sizes or strides than it was compiled for",
        explanation="Torch predicts each result with the operator's fake kernel, and this prediction was wrong.",
        cures=(
            Cure(
                "predict-the-real-strides",
                "Make the fake kernel of `{space}::{what}` return the sizes and strides that the real one does, for "
                "instance by making both results contiguous. `torch.library.opcheck` compares the two.",
                when=_IN_A_CUSTOM_OPERATOR,
                since=(2, 4),
                safe=True,
            ),
            Cure(
                "pass-contiguous-inputs",
                "Call `{code}` on the transposed or permuted tensors that go into the compiled code, or into that "
                "operator. Torch's predictions go wrong mostly for such tensors.",
                gives_up="Those tensors are copied.",
                when=unless(_IN_A_CUSTOM_OPERATOR),
                safe=True,
                action=CONTIGUOUS_IF_REORDERED,
            ),
            Cure(
                "turn-off-the-attention-fast-path",
                "Before compiling, call `{code}`, so that the layer is compiled from its parts.",
                when=_IN_THE_FAST_PATH,
                since=(2, 4),
                safe=True,
                action=Setting(("torch.backends.mha.set_fastpath_enabled(False)",)),
            ),
        ),
        traits=(Trait.AT_RUN_TIME,),
    ),
    Cause(
        name="group-norm-layout",
        refines=GENERAL_ERRORS,
        shows=says(r"Expected X\.is_contiguous\(memory_format\) to be true"),
        phrase="a `GroupNorm` got a tensor with a layout that it cannot take",
        explanation="The backend `aot_eager` can get this wrong for a batch of one, and Inductor does not.",
        cures=(
            Cure(
                "normalize-with-inductor",
                "Leave out `{code}`, so that Inductor compiles the model.",
                gives_up="Compiling takes longer.",
                safe=True,
                action=DroppedArgument("backend"),
                when=_runs_under_aot_eager,
            ),
        ),
        traits=(Trait.AT_RUN_TIME,),
    ),
    Cause(
        name="wrapper-in-the-keys",
        refines=(*GENERAL_ERRORS, "wrapper-for-the-model"),
        shows=says(r'key\(s\) in state_dict: "(?:\w+\.)*_orig_mod\.'),
        phrase="a checkpoint does not fit, because a compiled model's keys have `_orig_mod.` in them",
        explanation="`torch.compile(model)` gives a wrapper, which holds the model under that name.",
        cures=(
            Cure(
                "save-the-plain-model",
                "Save and load the model that you gave to `torch.compile`, and not the wrapper that it returned. The "
                "two share their parameters. For a file that is saved already, rename each key with "
                '`key.replace("_orig_mod.", "")`.',
                safe=True,
            ),
        ),
        traits=(Trait.AT_RUN_TIME,),
    ),
    Cause(
        name="outside-the-exported-sizes",
        refines=GENERAL_ERRORS,
        shows=says(r"^AssertionError Guard failed: |^RuntimeError Expected input at \*args\S*\.shape"),
        phrase="an exported program was called with sizes that it was not exported for",
        cures=(
            Cure(
                "export-that-size-as-dynamic",
                "Export again, and mark that dimension in `dynamic_shapes`, as in "
                '`({{0: torch.export.Dim("batch")}},)`. The size of that dimension in the example must be at least 2.',
                safe=True,
            ),
        ),
        traits=(Trait.AT_RUN_TIME,),
    ),
    Cause(
        name="deterministic-too-late",
        refines=GENERAL_ERRORS,
        shows=says(r"backward function is being run with torch\.use_deterministic_algorithms\(True\)"),
        phrase="deterministic algorithms were turned on between a forward and its backward",
        cures=(
            Cure(
                "be-deterministic-from-the-start",
                "Call `torch.use_deterministic_algorithms(True)` once, before the first forward.",
                safe=True,
            ),
        ),
        traits=(Trait.AT_RUN_TIME,),
    ),
    Cause(
        name="cudagraph-output-overwritten",
        refines=GENERAL_ERRORS,
        shows=says(r"output of CUDAGraphs that has been overwritten"),
        phrase="a result was used after the next call had overwritten it",
        explanation="With CUDA graphs, as under `reduce-overhead` and `max-autotune`, every call writes its results "
        "into the same memory.",
        cures=(
            Cure(
                "clone-the-results",
                "Call `{code}`, outside the compiled function, on each result that you keep until a later call.",
                safe=True,
                action=CLONE_THE_RESULTS,
            ),
            _NO_CUDA_GRAPHS,
        ),
        traits=(Trait.AT_RUN_TIME,),
    ),
    Cause(
        name="cudagraph-gradient-overwritten",
        refines=("cudagraph-output-overwritten",),
        shows=says(r"gradient tensor output of CUDAGraphs that has been overwritten"),
        phrase="a gradient was kept, and the next call overwrote it",
        explanation="The first backward made `.grad` in the memory of a CUDA graph, and gradient accumulation keeps "
        "it there.",
        cures=(
            Cure(
                "make-the-gradients-first",
                "Before the first step, give each parameter a gradient with `p.grad = torch.zeros_like(p)`, and keep "
                "those tensors with `optimizer.zero_grad(set_to_none=False)`.",
                gives_up="A parameter that gets no gradient now has a gradient of zero, and the optimizer updates it.",
            ),
            _NO_CUDA_GRAPHS,
        ),
        traits=(Trait.AT_RUN_TIME,),
    ),
]
