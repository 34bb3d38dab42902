"""Failures that come from what the compiled function is run under: DDP, `DataParallel`, a tracer or a stance."""

from tracepage.diagnosis.actions.settings import Setting
from tracepage.diagnosis.cause import Cause, Cure
from tracepage.diagnosis.failures.general import GENERAL_ERRORS
from tracepage.diagnosis.failures.machine import raised_in
from tracepage.diagnosis.message import Message, both, either, says
from tracepage.model.finding import Trait

_IN_A_REPLICA = says(r"Caught \w+ in replica \d+ on device")
_UNDER_A_TRACER = says(r"using FX to (?:symbolically trace|torch\.jit\.trace) a dynamo-optimized")


def _is_in_a_replica(message: Message) -> bool:
    return any(frame.short_file == "torch/nn/parallel/parallel_apply.py" for frame in message.raised_through)


def _is_in_the_splitter(message: Message) -> bool:
    """The splitter also calls the backend for each piece, and an error from there is not its own."""
    files = [frame.short_file for frame in message.raised_through]
    is_under_it = "torch/_dynamo/backends/distributed.py" in files
    return is_under_it and bool(raised_in(r"^torch/(?:_dynamo/backends/distributed|fx/passes/split_module)")(message))


CAUSES: list[Cause[Message]] = [
    Cause(
        name="ddp-splitter",
        refines=GENERAL_ERRORS,
        shows=either(
            says(r"DDPOptimizer backend|While executing %submod_\d+ "),
            both(says(r"backend='compile_fn'"), says(r"'(?:int|float|Sym\w+)' object has no attribute 'meta'")),
            _is_in_the_splitter,
        ),
        phrase="DDP's splitter cannot cut its graph into buckets",
        explanation="Under DDP, torch cuts each graph so that gradients are sent while the backward still runs.",
        cures=(
            Cure(
                "turn-off-the-ddp-splitter",
                "Set `{code}`.",
                "Gradients are sent only after the whole graph's backward, so a step may take longer.",
                safe=True,
                action=Setting(("torch._dynamo.config.optimize_ddp = False",)),
            ),
        ),
        traits=(Trait.ONE_CURE_FOR_ALL,),
    ),
    Cause(
        name="data-parallel",
        refines=("compiled-under-a-tracer",),
        shows=both(
            either(_IN_A_REPLICA, _is_in_a_replica),
            either(
                _UNDER_A_TRACER,
                says(r"object has no attribute|same device|different devices|InternalTorchDynamoError"),
            ),
        ),
        phrase="it ran in a replica of `DataParallel`",
        explanation="`DataParallel` copies the model for each call and runs the copies in threads. The copies of a "
        "compiled model still call the original model, and the threads disturb each other's compiles.",
        cures=(
            Cure(
                "use-ddp",
                "Use `DistributedDataParallel` with `torchrun`, or one GPU. The `Trainer` of transformers uses "
                "`DataParallel` by itself when it sees several GPUs; `CUDA_VISIBLE_DEVICES=0` stops that.",
            ),
        ),
        traits=(Trait.ONE_CURE_FOR_ALL,),
    ),
    Cause(
        name="compiled-under-a-tracer",
        refines=("wrapper-for-the-model",),
        shows=either(
            _UNDER_A_TRACER,
            says(r'\[OptimizedModule\] is missing the required "forward"'),
            # TorchScript stumbles over the wrapper's own annotations, or over its `*args`.
            says(r"Unknown type annotation: 'Callable\[\.\.\., Any\]'"),
            says(r"(?s)Compiled functions can't take variable number of arguments.*_dynamo"),
        ),
        phrase="a compiled function met another tracer",
        cures=(
            Cure(
                "trace-the-original",
                "Give TorchScript, FX or the ONNX exporter the model that is not compiled, which is "
                "`model._orig_mod`. If you trace nothing, another thread was compiling: make the first calls from "
                "one thread.",
                safe=True,
            ),
        ),
        traits=(Trait.AT_RUN_TIME,),
    ),
    Cause(
        name="recompile-forbidden-by-stance",
        shows=says(r"stance is 'fail_on_recompile'"),
        phrase="a call needed a new compile, which the stance `fail_on_recompile` forbids",
        cures=(
            Cure(
                "warm-up-before-the-stance",
                "Make a call like this one before you set the stance, with the same shapes, dtypes and grad mode. "
                "If the message does not say what differed, run with `TORCH_LOGS=recompiles` and without the stance.",
                safe=True,
            ),
        ),
        traits=(Trait.ASKED_FOR, Trait.AT_RUN_TIME),
    ),
]
