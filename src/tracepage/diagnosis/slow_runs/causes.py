"""Why compiled code is no faster."""

import re

from tracepage.diagnosis.actions.arguments import Argument, DroppedArgument
from tracepage.diagnosis.cause import AnyCause, Cause, Cure
from tracepage.diagnosis.slow_runs.evidence import Overhead, SlowFallback, TimeOutside
from tracepage.model.kernels import bare_name, is_tuned
from tracepage.model.profile import Activity, Timed

_OF_TORCH = re.compile(r"\b(?:aten|prims)\b|^aoti|^at::|^at_cuda_detail::")
_NEVER_FUSED = re.compile(r"_?(?:linalg|fft|cdist)|(?:arg)?sort|topk|kthvalue|(?:nan)?(?:median|quantile)|_?unique|svd")

FALLBACKS: list[Cause[SlowFallback]] = [
    Cause(
        name="slow-sort",
        refines=("slow-fallback", "slow-custom-operator"),
        shows=lambda slow: bare_name(slow.operator) == "sort",
        explanation="Inductor generates no kernel for this sort, so it runs as it does uncompiled.",
        cures=(
            Cure(
                "use-topk",
                "If you use only the first values, write `torch.topk(x, k)` in place of the sort. If you use just "
                "one, write `max`, `median` or `kthvalue`.",
                gives_up="Equal values may come in another order. If you need them all, compiling cannot help here.",
                edits=True,
            ),
        ),
    ),
    Cause(
        name="slow-custom-operator",
        shows=lambda slow: not _OF_TORCH.search(slow.operator),
        explanation="The compiler cannot look inside a custom operator, so it neither speeds it up nor fuses it.",
        cures=(
            Cure(
                "inline-the-custom-operator",
                "If it is made of torch operations, call those directly, without `custom_op`, so that they are "
                "compiled. Otherwise the time is in its own code.",
                edits=True,
                safe=True,
            ),
        ),
    ),
    Cause(
        name="slow-fallback",
        shows=lambda slow: _OF_TORCH.search(slow.operator),
        explanation="Inductor generates no kernel for this operator, so it is no faster than in uncompiled code.",
        cures=(
            Cure(
                "give-the-fallback-less",
                "Give the operator less to do. If you use only a part of its result, cut its input down first. If its "
                "input stays the same, work the result out once, outside the step.",
                edits=True,
                safe=True,
            ),
        ),
    ),
]


def _is_most_of(operators: list[Timed], outside: TimeOutside) -> bool:
    return 2 * sum(one.seconds for one in operators) > sum(one.seconds for one in outside.operators)


def _is_mostly_unfusable(outside: TimeOutside) -> bool:
    unfusable = [one for one in outside.operators if is_tuned(one.name) or _NEVER_FUSED.match(bare_name(one.name))]
    return _is_most_of(unfusable, outside)


def _is_fused(outside: TimeOutside) -> bool:
    return _is_most_of([one for one in outside.operators if bare_name(one.name).startswith("_fused_")], outside)


OUTSIDE: list[Cause[TimeOutside]] = [
    Cause(
        name="waiting-for-data",
        shows=lambda outside: outside.activity is Activity.LOADING,
        phrase="waiting for the `DataLoader`",
        cures=(
            Cure(
                "load-in-workers",
                "Load batches while the model runs: `DataLoader(..., num_workers=4, persistent_workers=True)`.",
                gives_up="Each worker takes memory and a core.",
            ),
        ),
    ),
    Cause(
        name="python-between-operators",
        shows=lambda outside: outside.activity is Activity.PYTHON,
        phrase="Python or waiting, with no operator running",
        normal="Compiling cannot shorten this time: it is your program's own Python, or waiting. Some of it is the "
        "profiler's own work.",
    ),
    Cause(
        name="idle-device",
        shows=lambda outside: outside.activity is Activity.IDLE,
        phrase="an idle device",
        normal="Faster kernels cannot shorten this: the device waits for the host. Open the profile in Perfetto to see "
        "what the host does in the gaps. The profiler adds some of it.",
    ),
    Cause(
        name="eager-optimizer",
        refines=("time-in-abandoned-function", "slow-eager-operator"),
        shows=lambda outside: outside.is_an_optimizers,
        phrase="the optimizer, which is not compiled",
        cures=(
            Cure(
                "fuse-the-optimizer",
                "Let the optimizer update each parameter in one pass: give `fused=True` to `Adam`, `AdamW` or `SGD`. "
                "`Adagrad` takes it too, but up to torch 2.11 only on the CPU.",
                when=lambda outside: outside.can_be_fused,
                safe=True,
            ),
            Cure(
                "compile-the-optimizer",
                "Compile the optimizer too: call `optimizer.step()` in a function with `@torch.compile`.",
                gives_up="The first step takes longer, and a learning rate that changes must be a tensor.",
                when=lambda outside: not outside.can_be_fused,
                safe=True,
            ),
        ),
    ),
    Cause(
        name="fused-optimizer",
        refines=("eager-optimizer",),
        shows=lambda outside: outside.is_an_optimizers and _is_fused(outside),
        phrase="the optimizer, which is fused already",
        normal="Compiling would gain little, since the optimizer already updates each parameter in one pass. Its time "
        "depends only on the number of parameters, so its share falls with a larger batch.",
    ),
    Cause(
        name="backend-without-kernels",
        refines=("slow-eager-operator",),
        shows=lambda outside: outside.activity is Activity.BACKEND,
        phrase="operators that the backend runs one by one",
        explanation="Backends such as `eager` and `aot_eager` are for debugging. They trace, and generate no code.",
        cures=(
            Cure(
                "use-inductor",
                "Leave out `{code}`, so that Inductor generates kernels.",
                gives_up="Compiling takes longer.",
                safe=True,
                action=DroppedArgument("backend"),
            ),
        ),
    ),
    Cause(
        name="time-in-abandoned-function",
        refines=("slow-eager-operator",),
        shows=lambda outside: outside.is_given_up,
        phrase="a function that torch gave up on",
        cures=(
            Cure(
                "mend-the-abandoned-function",
                "Fix what made torch give up on this function. Another `torch.compile` around it would not help.",
                safe=True,
            ),
        ),
    ),
    Cause(
        name="compiled-code-not-called",
        refines=("slow-eager-operator",),
        shows=lambda outside: outside.nothing_compiled_ran,
        phrase="uncompiled operators",
        explanation="This function was compiled, but no compiled code ran in the profile.",
        cures=(
            Cure(
                "call-the-compiled-code",
                "Call what `torch.compile` returned. A module's other methods, such as `generate`, go around it, so "
                "for those write `model.forward = torch.compile(model.forward)`.",
                safe=True,
            ),
        ),
    ),
    Cause(
        name="time-in-excluded-function",
        refines=("slow-eager-operator",),
        shows=lambda outside: outside.is_excluded,
        phrase="a function that is excluded with `torch.compiler.disable`",
        cures=(
            Cure(
                "exclude-less",
                "Exclude only the lines that need it, and move the rest into compiled code.",
                when=lambda outside: not _is_mostly_unfusable(outside),
                safe=True,
            ),
            Cure(
                "call-the-excluded-code-less",
                "Call it less often or on less data: compiling would gain little here.",
                when=_is_mostly_unfusable,
            ),
        ),
    ),
    Cause(
        name="slow-eager-operator",
        refines=("time-outside-compile",),
        shows=_is_mostly_unfusable,
        phrase="operators outside any compile",
        explanation="Most of that is in operators that a library runs, so compiling them too would gain little.",
        cures=(
            Cure(
                "run-the-operators-less",
                "Run them less often or on less data. If they only feed a log or a metric, do it every so many steps.",
            ),
        ),
    ),
    Cause(
        name="time-outside-compile",
        shows=lambda outside: outside.activity is Activity.EAGER,
        phrase="operators outside any compile",
        cures=(
            Cure(
                "compile-the-caller",
                "Compile the code that calls them too: put it in a function with `@torch.compile`, or into the one "
                "that you compile already.",
                gives_up="The first call takes longer.",
                safe=True,
            ),
        ),
    ),
]

TINY_CALLS: Cause[None] = Cause(
    name="overhead-exceeds-work",
    explanation="Every call checks its guards and passes through torch's wrappers, whatever its size.",
    cures=(
        Cure(
            "give-each-call-more",
            "Give each call more to do: pass a whole batch in place of calling it in a loop, or compile the function "
            "that calls it. If it has to stay this small, leave it uncompiled.",
            safe=True,
        ),
    ),
)
LAUNCH_BOUND: Cause[Overhead] = Cause(
    name="launch-bound",
    explanation="The host takes longer to check guards and launch the kernels than the device takes to run them.",
    cures=(
        Cure(
            "use-cuda-graphs",
            "Use a larger batch, or compile with `{code}`, which launches the kernels together.",
            gives_up="CUDA graphs take more memory, and each call overwrites the results of the one before.",
            action=Argument("mode", '"reduce-overhead"'),
            when=lambda overhead: not (overhead.is_replayed or overhead.has_skipped_cuda_graphs),
        ),
        Cure(
            "mend-the-cuda-graphs",
            "Fix what made torch skip CUDA graphs for this function. They would launch its kernels together.",
            when=lambda overhead: overhead.has_skipped_cuda_graphs and not overhead.is_replayed,
        ),
        Cure(
            "give-each-replay-more",
            "CUDA graphs are in use already. What is left is the guards, the copy of the inputs and one launch, so use "
            "a larger batch, or compile the function that calls this one.",
            when=lambda overhead: overhead.is_replayed,
            safe=True,
        ),
    ),
)
DEVICE_COPY: Cause[None] = Cause(
    name="device-copy",
    explanation="The copy is made in every call, may wait for the device, and stands in the way of CUDA graphs.",
    cures=(
        Cure(
            "make-the-tensor-in-place",
            "Make the tensor where it is used, with `device=x.device`, or move it once, outside the function.",
            safe=True,
        ),
    ),
)
SLOW_GUARDS: Cause[None] = Cause(
    name="slow-guards",
    explanation="Torch timed only the first check, and later ones are faster. A profile shows the real cost.",
    cures=(
        Cure(
            "make-fewer-calls",
            "The check costs the same for any batch, so make fewer and larger calls if you can.",
            safe=True,
        ),
        Cure(
            "skip-module-guards",
            "If the modules do not change after the first call, compile with `{code}`. Torch refuses `options` beside "
            "`mode`, so put what `torch._inductor.list_mode_options(mode)` gives into the options in its place.",
            gives_up="A change to a module, `eval()` included, then goes unnoticed and gives wrong results.",
            since=(2, 8),
            action=Argument("options", '{{"guard_filter_fn": torch.compiler.skip_guard_on_all_nn_modules_unsafe}}'),
        ),
    ),
)
TINY_GRAPHS: Cause[None] = Cause(
    name="many-tiny-graphs",
    explanation="Nothing is fused from one graph to the next, and each costs a check of its guards in every call.",
    cures=(
        Cure(
            "remove-the-breaks",
            "Remove the graph breaks that cut it, or compile only the parts between them that do most work.",
            safe=True,
        ),
    ),
)
TUNING_IN_VAIN: Cause[None] = Cause(
    name="autotuning-in-vain",
    cures=(
        Cure(
            "turn-off-autotuning",
            "Leave out `{code}` for this model: it then compiles sooner, and these operators get the same kernels.",
            gives_up='That also turns CUDA graphs off. To keep them, pass `mode="reduce-overhead"` in its place.',
            safe=True,
            action=DroppedArgument("mode", '"max-autotune"'),
        ),
    ),
)
TUNING_CHOSE: Cause[None] = Cause(
    name="autotuning-chose",
    normal="This is what `max-autotune` is for. The Kernels page lists each choice.",
)

PICKED: list[AnyCause] = [TINY_CALLS, LAUNCH_BOUND, DEVICE_COPY, SLOW_GUARDS, TINY_GRAPHS, TUNING_IN_VAIN, TUNING_CHOSE]
