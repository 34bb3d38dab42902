"""Why one compile took long."""

from tracepage.diagnosis.actions.arguments import Argument
from tracepage.diagnosis.actions.loops import COMPILE_THE_BODY
from tracepage.diagnosis.cause import Cause, Cure
from tracepage.diagnosis.slow_compiles.evidence import Repeated, SlowStep
from tracepage.model.spans import Phase

REPETITIONS: list[Cause[Repeated]] = [
    Cause(
        name="repeated-blocks",
        shows=lambda repeated: repeated.blocks and {"what": repeated.blocks},
        explanation="Torch traces and compiles each block anew, though they are alike.",
        cures=(
            Cure(
                "compile-each-block",
                "Compile each block instead of the whole model: `for block in {what}: block.forward = "
                "torch.compile(block.forward)`. The blocks then share one small graph. In transformers, set "
                "`use_cache=False` too.",
                gives_up="Nothing is fused from one block to the next, and the code outside the blocks runs "
                "uncompiled.",
                safe=True,
            ),
        ),
    ),
    Cause(
        name="unrolled-loop",
        shows=lambda repeated: not repeated.blocks,
        explanation="Torch unrolls a Python loop, and compiles every iteration.",
        cures=(
            Cure(
                "compile-the-unrolled-body",
                "Compile only the loop's body, as a function of its own with `{code}`, and "
                "leave the loop outside in Python.",
                gives_up="Nothing is fused across iterations, and the lines around the loop run uncompiled.",
                edits=True,
                safe=True,
                action=COMPILE_THE_BODY,
            ),
        ),
    ),
]

STEPS: list[Cause[SlowStep]] = [
    Cause(
        name="slow-backend",
        refines=("slow-pass",),
        shows=lambda slow: slow.phase is Phase.BACKEND,
        phrase="its backend",
        cures=(
            Cure(
                "avoid-the-slow-backend",
                "The time goes to the backend that you chose, and not to torch. While you develop, use `{code}`.",
                gives_up="That backend generates no kernels, so the code gets no faster.",
                safe=True,
                action=Argument("backend", '"aot_eager"'),
                retreats=True,
            ),
        ),
    ),
    Cause(
        name="slow-autotuning",
        refines=("slow-pass",),
        shows=lambda slow: slow.phase is Phase.AUTOTUNING,
        phrase="autotuning",
        cures=(
            Cure(
                "keep-the-tuning-cache",
                "Keep `TORCHINDUCTOR_CACHE_DIR` between runs, so that autotuning runs only once, or leave "
                "`max-autotune` off.",
                gives_up="Without `max-autotune`, some kernels may be slower, and CUDA graphs are off unless you "
                'pass `mode="reduce-overhead"`.',
                safe=True,
            ),
        ),
    ),
    Cause(
        name="slow-kernels",
        refines=("slow-pass",),
        shows=lambda slow: slow.phase is Phase.KERNELS,
        phrase="compiling kernels",
        cures=(
            Cure(
                "keep-the-kernel-cache",
                "Point `TORCHINDUCTOR_CACHE_DIR` at a folder that is kept, so that later runs load the compiled "
                "kernels.",
                safe=True,
            ),
        ),
    ),
    Cause(
        name="slow-pass",
        shows=lambda slow: "pass" in slow.step,
        phrase="one pass over the graph",
        cures=(
            Cure(
                "leave-the-pass-out",
                "If that pass is your own or one that you turned on, leave it out or make it faster. If it is one of "
                "torch's own, tell the PyTorch project, with this report attached (`--bundle`).",
                gives_up="Without the pass, you lose whatever it optimized.",
            ),
        ),
    ),
]
