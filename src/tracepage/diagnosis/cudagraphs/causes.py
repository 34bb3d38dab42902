"""Why CUDA graphs were skipped, cut or recorded again. Each cause is matched against the text of torch's reason."""

from tracepage.diagnosis.actions.settings import Setting
from tracepage.diagnosis.cause import AnyCure, Cause, Cure
from tracepage.diagnosis.message import Message, says

RECORDED_OFTEN = "recordings are in the log"

_PAD: Cure[Message] = Cure(
    "pad-for-cuda-graphs",
    "Pad the inputs to a few fixed sizes, and pass `dynamic=False`.",
    "Each size needs a compile.",
)
_UPDATE_IN_PLACE: Cure[Message] = Cure(
    "update-in-place",
    "Update parameters and buffers in place, with `copy_`, so that they keep their addresses.",
    safe=True,
)
_MARK_THE_STEP: Cure[Message] = Cure(
    "mark-the-step",
    "Call `torch.compiler.cudagraph_mark_step_begin()` before each step.",
    "The results of the step before are then overwritten, so clone those that you keep.",
)

CAUSES: list[Cause[Message]] = [
    Cause(
        name="cudagraph-mutated-input",
        refines=("cudagraph-operator", "cudagraph-cpu-tensor"),
        shows=says(r"mutat"),
        phrase="the graph changes one of its inputs in place",
        cures=(
            Cure(
                "return-the-new-value",
                "Return the new value in place of changing the input. If it is one tensor for the whole run, such as "
                "a cache, call `torch._dynamo.mark_static_address(tensor)` before compiling.",
                safe=True,
            ),
        ),
    ),
    Cause(
        name="cudagraph-cpu-tensor",
        refines=("cudagraph-operator",),
        shows=says(r"cpu device|non-cuda device|multiple device|^(?:non gpu|cpu|DeviceCopy) ops"),
        phrase="the graph has a tensor on the CPU or on a second GPU",
        cures=(
            Cure(
                "move-to-the-gpu",
                "Make or move that tensor on the GPU before the call, scalars included: `tensor.to(device)`.",
                safe=True,
            ),
            Cure(
                "do-cpu-work-outside",
                "If that work must be on the CPU, do it before or after the compiled function.",
                edits=True,
                safe=True,
            ),
        ),
    ),
    Cause(
        name="cudagraph-operator",
        refines=("cudagraph-dynamic-shapes",),
        shows=says(r"incompatible op|index_put_|sparsity|control flow operator|unsafe custom ops|unrecorded op"),
        phrase="an operator cannot be recorded",
        cures=(
            Cure(
                "move-the-operator-out",
                "Move that operator out of the compiled function, or give it a form of fixed size, such as "
                "`torch.where` for a boolean index.",
                edits=True,
                safe=True,
            ),
        ),
    ),
    Cause(
        name="cudagraph-dynamic-shapes",
        shows=says(r"symbolic shapes|^dynamic shape ops"),
        phrase="the graph has dynamic shapes, and a setting skips such graphs",
        cures=(_PAD,),
    ),
    Cause(
        name="cudagraph-moving-input",
        shows=says(r"re-recording limit|data pointer changed"),
        phrase="a tensor that it was recorded with has moved",
        cures=(_UPDATE_IN_PLACE,),
    ),
    Cause(
        name="cudagraph-results-alive",
        refines=("cudagraph-moving-input",),
        shows=says(r"expected dead indices|managed tensor data pointer changed"),
        phrase="the results of earlier calls live for a different time in each step",
        cures=(
            Cure(
                "drop-the-results",
                "Call the compiled functions in the same order in each step, and keep only clones of their results.",
                safe=True,
            ),
            _MARK_THE_STEP,
        ),
    ),
    Cause(
        name="cudagraph-value-from-data",
        shows=says(r"unbacked (?:binding|symint)"),
        phrase="a number or a size is read from a tensor's data",
        cures=(
            Cure(
                "keep-the-value-on-the-gpu",
                "Keep it a tensor on the GPU: drop `.item()`, and use `torch.where` with a mask in place of "
                "`nonzero` or a boolean index.",
                edits=True,
            ),
        ),
    ),
    Cause(
        name="cudagraph-branch",
        shows=says(r"^Conditional ops"),
        phrase="the CPU has to decide a `torch.cond` or a loop",
        cures=(
            Cure(
                "compute-both-branches",
                "If both branches are cheap, compute both and choose with `torch.where`.",
                "A NaN in the branch that is not chosen can reach the gradients.",
                edits=True,
            ),
        ),
    ),
    Cause(
        name="cudagraph-cut-on-purpose",
        shows=says(r"custom partition op|unrecorded op \(torch\.ops\.vllm\."),
        refines=("cudagraph-operator",),
        phrase="the program asks for a cut at this operator",
        normal="You need not do anything. Servers such as vLLM keep attention out of their CUDA graphs in this way.",
    ),
    Cause(
        name="cudagraph-cut-unexplained",
        shows=says(r"^$|^a kernel left out"),
        phrase="the reason was not recorded",
        cures=(
            Cure(
                "log-the-cuts",
                "Run with `TORCH_LOGS=cudagraphs`, and give all of the terminal's text. It has the reason and the "
                "line of each cut.",
                safe=True,
            ),
        ),
    ),
    Cause(
        name="cudagraph-many-sizes",
        shows=says(r"observed (?P<sizes>\d+) distinct sizes"),
        phrase="once for each of {sizes} input sizes",
        cures=(
            _PAD,
            Cure(
                "skip-dynamic-cuda-graphs",
                "Set `{code}`.",
                "Work of dynamic size then runs without CUDA graphs.",
                safe=True,
                action=Setting(("torch._inductor.config.triton.cudagraph_skip_dynamic_graphs = True",)),
            ),
        ),
    ),
    Cause(
        name="cudagraph-recorded-often",
        shows=says(rf"(?P<times>\d+) {RECORDED_OFTEN}"),
        phrase="{times} times in all",
        explanation="Torch records again for each new input size, and when a parameter or a buffer has moved. The "
        "log does not say which it was; with `TORCH_LOGS=cudagraphs` the terminal does.",
        cures=(_PAD, _UPDATE_IN_PLACE),
    ),
    Cause(
        name="cudagraph-pending-backward",
        shows=says(r"Unable to hit fast path"),
        phrase="the results of an earlier call still wait for their backward",
        cures=(
            Cure(
                "infer-without-gradients",
                "If you need no gradients, make the calls under `torch.no_grad()`. If you do, call `backward()` "
                "before the next step.",
                safe=True,
            ),
            _MARK_THE_STEP,
        ),
    ),
]
FALLBACK: AnyCure = Cure("remove-what-skips", "Remove what the reason names, or compile without CUDA graphs.")
