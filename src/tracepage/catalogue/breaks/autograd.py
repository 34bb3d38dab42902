"""Gradients and checkpointing."""

from tracepage.catalogue.entry import Cause, Cure
from tracepage.catalogue.message import Message, both, says

CAUSES: list[Cause[Message]] = [
    Cause(
        name="side-effect-in-checkpoint",
        shows=both(
            says(r"[Ss]ide effect|Mutating a variable not in the current scope"),
            lambda message: "checkpoint" in f"{message.inside} {message.text} {message.source}",
        ),
        phrase="a checkpointed function that changes something outside itself",
        cures=(
            Cure("Make that change outside the checkpointed function.", edits=True),
            Cure(
                "Before compiling, set `torch._dynamo.config.skip_fwd_side_effects_in_bwd_under_checkpoint = True`.",
                gives_up="The change is made in the forward alone, and not again when the backward repeats it.",
                since=(2, 6),
            ),
        ),
    ),
    Cause(
        name="compiled-autograd",
        shows=both(says(r"Tensor\.backward"), lambda message: message.compiles_autograd),
        phrase="a call to `backward()`",
        normal="This is normal: compiled autograd makes a graph of its own from the backward.",
    ),
    Cause(
        name="backward-call",
        shows=says(r"Tensor\.backward"),
        phrase="a call to `backward()`",
        cures=(
            Cure(
                "Compile the forward pass and the loss alone, and call `backward()` outside. The backward is "
                "compiled all the same.",
                edits=True,
            ),
        ),
    ),
    Cause(
        name="autograd-grad",
        shows=says(r"torch\.autograd\.grad\b|module: torch\.autograd, qualname: grad\b"),
        phrase="a call to `torch.autograd.grad`",
        cures=(
            Cure(
                "Take the gradient with `torch.func.grad(function)(x)`, which torch can trace.",
                gives_up="The function must return a scalar, and must not change its inputs.",
                edits=True,
            ),
        ),
    ),
    Cause(
        name="requires-grad-call",
        shows=says(r"requires_grad_\b|setattr\(\) on Tensor\.requires_grad"),
        phrase="turning on a tensor's gradient",
        cures=(Cure("Call `requires_grad_()` outside the compiled function.", edits=True),),
    ),
    Cause(
        name="custom-jvp",
        shows=says(r"custom `?jvp"),
        phrase="an autograd function that defines `jvp`",
        cures=(Cure("Remove the `jvp` method.", gives_up="Forward-mode differentiation needs it.", edits=True),),
    ),
]
