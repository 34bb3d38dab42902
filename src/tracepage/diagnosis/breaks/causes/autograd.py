"""Gradients and checkpointing."""

from tracepage.diagnosis.actions.settings import Setting
from tracepage.diagnosis.cause import Cause, Cure
from tracepage.diagnosis.message import Message, both, says
from tracepage.model.finding import Trait

CAUSES: list[Cause[Message]] = [
    Cause(
        name="side-effect-in-checkpoint",
        shows=both(
            says(r"HOP: .*[Ss]ide effect|Mutating a variable not in the current scope"),
            # Torch does not always name the operator, and `checkpoint` is by far the most common.
            lambda message: "checkpoint" in (message.inside or "checkpoint"),
        ),
        phrase="a checkpointed function that changes something outside itself",
        cures=(
            Cure(
                "move-the-side-effect-out",
                "Have the checkpointed function return the values that are needed, and make the change outside the "
                "checkpointed function.",
                edits=True,
                safe=True,
            ),
            Cure(
                "skip-side-effects-in-backward",
                "Before compiling, set `{code}`.",
                gives_up="The change is made only in the forward pass, and not again when the backward pass "
                "recomputes the function.",
                since=(2, 10),
                # `kernels` sets a variable during a call and then restores it, so no change remains.
                safe=lambda message: message.library == "kernels",
                action=Setting(("torch._dynamo.config.skip_fwd_side_effects_in_bwd_under_checkpoint = True",)),
            ),
        ),
        traits=(Trait.AROUND_THE_BLOCKS,),
    ),
    Cause(
        name="compiled-autograd",
        refines=("backward-call",),
        shows=both(says(r"Tensor\.backward"), lambda message: message.compiles_autograd),
        phrase="a call to `backward()`",
        normal="This is normal: compiled autograd compiles the backward pass as a separate graph.",
    ),
    Cause(
        name="backward-call",
        shows=says(r"Tensor\.backward"),
        phrase="a call to `backward()`",
        cures=(
            Cure(
                "call-backward-outside",
                "Compile only the forward pass and the loss, and call `backward()` outside the compiled function. "
                "Torch still compiles the backward pass.",
                edits=True,
                safe=True,
            ),
        ),
    ),
    Cause(
        name="autograd-grad",
        refines=("requires-grad-call",),
        shows=says(r"torch\.autograd\.grad\b|module: torch\.autograd, qualname: grad\b"),
        phrase="a call to `torch.autograd.grad`",
        cures=(
            Cure(
                "use-func-grad",
                "Take the gradient with `torch.func.grad(function)(x)`, which torch can trace.",
                gives_up="The function must return a scalar, and must not change its inputs.",
                edits=True,
                safe=True,
            ),
        ),
    ),
    Cause(
        name="requires-grad-call",
        refines=("made-in-forward",),
        shows=says(r"requires_grad_\b|setattr\(\) on Tensor\.requires_grad"),
        phrase="turning on a tensor's gradient",
        cures=(
            Cure(
                "turn-on-the-gradient-outside",
                "Call `requires_grad_()` outside the compiled function.",
                edits=True,
                safe=True,
            ),
        ),
    ),
    Cause(
        name="made-with-gradient",
        shows=says(
            r"tensor creation function with requires_grad|factory functions that return tensors that require grad"
        ),
        phrase="making a tensor with `requires_grad=True`",
        cures=(
            Cure(
                "drop-requires-grad",
                "If nothing reads the tensor's gradient, drop `requires_grad=True`. Otherwise make the tensor "
                "outside the compiled function, and pass it in.",
                edits=True,
                safe=True,
            ),
        ),
    ),
    Cause(
        name="retain-grad",
        shows=says(r"retain_grad"),
        phrase="a call to `retain_grad()`",
        cures=(
            Cure(
                "drop-retain-grad",
                "Remove the call, or end the compiled function at that tensor and call `retain_grad()` on its result.",
                gives_up="Without `retain_grad()`, the tensor has no `.grad`.",
                edits=True,
            ),
        ),
    ),
    Cause(
        name="backward-hook",
        shows=says(r"backwards? hooks require compiled autograd"),
        phrase="a module that has a backward hook",
        cures=(
            Cure(
                "remove-the-backward-hook",
                "Remove the hook while the model is compiled. Tools that watch gradients add such hooks.",
                gives_up="You lose whatever the hook did.",
            ),
        ),
        traits=(Trait.ONE_CURE_FOR_ALL,),
    ),
    Cause(
        name="custom-jvp",
        shows=says(r"custom `?jvp"),
        phrase="an autograd function that defines `jvp`",
        cures=(
            Cure(
                "remove-jvp",
                "Remove the `jvp` method.",
                gives_up="Forward-mode differentiation needs that method.",
                edits=True,
            ),
        ),
    ),
]
