"""Properties of a tensor other than its sizes."""

import re

from tracepage.diagnosis.actions.inputs import CONTIGUOUS_ARGUMENT, FRESH_ARGUMENT
from tracepage.diagnosis.cause import Cause, Cure
from tracepage.diagnosis.recompiles.changed import Changed, changed
from tracepage.model.finding import Trait
from tracepage.model.reasons import Change


def _inference_mode_differs(clue: Changed) -> object:
    return clue.guard.change is Change.DISPATCH_KEYS and re.search("ADInplaceOrView|Autograd", f"{clue.guard.old}")


CAUSES: list[Cause[Changed]] = [
    Cause(
        name="view-of-changing-tensor",
        refines=("size-one", "size-branch"),
        shows=changed(subject=r"\._base$"),
        phrase="`{of}` was a view of a tensor with another shape",
        explanation="With dynamic shapes, torch also checks the tensor that an input is a view of.",
        cures=(
            Cure(
                "clone-the-view",
                "Pass `{of}.clone()`.",
                gives_up="The clone costs a copy, and writes no longer reach the original.",
            ),
        ),
    ),
    Cause(
        name="dtype",
        shows=changed(Change.DTYPE),
        explanation="Each dtype needs a compile of its own.",
        cures=(
            Cure(
                "cast-before-the-call",
                "If one of these dtypes is an accident, cast before the call, as in `{of}.to(torch.{first})` for a "
                "tensor.",
                gives_up="A narrower dtype loses precision.",
            ),
        ),
        traits=(Trait.BOUNDED, Trait.FROM_SHARING),
    ),
    Cause(
        name="device",
        shows=changed(Change.DEVICE),
        explanation="Each device needs a compile of its own.",
        cures=(
            Cure(
                "move-to-one-device",
                "Put `{of}` on the same device for every call, including the warm-up calls.",
                safe=True,
            ),
        ),
        traits=(Trait.BOUNDED,),
    ),
    Cause(
        name="inference-tensor",
        refines=("tensor-kind",),
        shows=_inference_mode_differs,
        phrase="`{of}` was made in inference mode for one call and outside it for another",
        explanation="A tensor that is made under `torch.inference_mode()` is a different kind of tensor from one "
        "that is made outside it.",
        cures=(
            Cure(
                "use-one-inference-mode",
                "Make `{of}` under `torch.inference_mode()` either for every call, including the warm-up calls, or "
                "for none.",
                safe=True,
            ),
        ),
        traits=(Trait.VALUES_SAY_NOTHING, Trait.BOUNDED),
    ),
    Cause(
        name="tensor-kind",
        shows=changed(Change.DISPATCH_KEYS),
        phrase="`{of}` was another kind of tensor",
        explanation="A conjugate view, a subclass and a plain tensor each need a compile of their own.",
        cures=(
            Cure(
                "pass-one-kind-of-tensor",
                "Pass the same kind of tensor each time. For a conjugate view, pass `{of}.resolve_conj()`.",
                safe=True,
            ),
        ),
        traits=(Trait.BOUNDED,),
    ),
    Cause(
        name="requires-grad",
        shows=changed(Change.REQUIRES_GRAD),
        explanation="Torch needs one graph for an input that requires a gradient, and another for an input that does "
        "not. For example, after a frozen embedding the first block's input needs no gradient, while the inputs of "
        "later blocks do.",
        cures=(
            Cure(
                "require-a-gradient",
                "If `{of}` does not require a gradient, call `requires_grad_()` on it before you pass it in.",
                gives_up="Torch then computes a gradient that nothing uses.",
                safe=True,
            ),
        ),
        traits=(Trait.BOUNDED, Trait.FROM_SHARING),
    ),
    Cause(
        name="number-of-dimensions",
        shows=changed(Change.RANK),
        explanation="Sizes can be dynamic, but the number of dimensions cannot.",
        cures=(
            Cure(
                "reshape-before-the-call",
                "Reshape `{of}` to the same number of dimensions before each call, for instance by flattening the "
                "leading ones. Then reshape the result back.",
                safe=True,
            ),
        ),
        traits=(Trait.BOUNDED, Trait.FROM_SHARING),
    ),
    Cause(
        name="memory-layout",
        refines=("value-became-dynamic",),
        shows=changed(Change.STRIDE),
        explanation="A transposed, sliced or `channels_last` tensor has different strides from a contiguous one.",
        cures=(
            Cure(
                "pass-a-contiguous-copy",
                "Pass `{code}`.",
                gives_up="Each input that is not contiguous is copied.",
                safe=lambda clue: not clue.writes_in_place,
                when=lambda clue: not clue.has_a_size_of_one,
                action=CONTIGUOUS_ARGUMENT,
            ),
            Cure(
                "pass-a-fresh-copy",
                "Pass `{code}`. `.contiguous()` is not enough here, because it ignores the stride of a dimension of "
                "size 1. Only a copy has the same strides each time.",
                gives_up="Each input is copied.",
                safe=lambda clue: not clue.writes_in_place,
                when=lambda clue: clue.has_a_size_of_one,
                action=FRESH_ARGUMENT,
            ),
        ),
        traits=(Trait.FROM_SHARING,),
    ),
    Cause(
        name="aliased-inputs",
        shows=changed(Change.ALIASING),
        explanation="If the same tensor is passed twice, torch compiles a graph with a single input for both "
        "arguments.",
        cures=(
            Cure(
                "clone-the-second-input",
                "Where one tensor is passed twice, pass a `.clone()` for the second.",
                gives_up="The clone costs a copy, and a write to one argument no longer shows in the other.",
            ),
        ),
        traits=(Trait.BOUNDED, Trait.FROM_SHARING),
    ),
]
