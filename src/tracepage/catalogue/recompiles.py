"""Why a function compiled again. The blanks are `{of}`, what changed, and `{dim}`, its dimension."""

import re
from collections.abc import Callable

from tracepage.catalogue.entry import Cause
from tracepage.model.evidence import Recompiled
from tracepage.model.reasons import Change
from tracepage.model.text import Own

_AUTOMATIC = "This is normal: torch compiles for the first value, then once more for any value. "


def _changed(change: Change, subject: str = "", old: str = "", new: str = "") -> Callable[[Recompiled], object]:
    """The latest guard is of this kind, and its parts match these patterns."""

    def shows(evidence: Recompiled) -> bool:
        guard = evidence.guards[-1]
        parts = ((subject, guard.subject), (old, guard.old), (new, guard.new))
        return guard.change is change and all(re.search(pattern, str(part)) for pattern, part in parts)

    return shows


LIMIT: Cause[Recompiled] = Cause(
    name=Own("recompile-limit"),
    cure="Remove the cause of the recompiles. If you do need this many variants, raise "
    "`torch._dynamo.config.recompile_limit` (`cache_size_limit` in older versions).",
)

CAUSES: list[Cause[Recompiled]] = [
    LIMIT,
    Cause(
        name=Own("reason-not-logged"),
        shows=lambda evidence: not evidence.blamed,
        cure="Keep whatever differs the same from call to call. `TORCH_LOGS=recompiles` prints torch's reason.",
    ),
    Cause(
        name=Own("value-needed"),
        shows=lambda evidence: evidence.is_pinned,
        cure="It cannot stay dynamic, because the code{pinned_at} needs its exact value. "
        "Rewrite that with tensor operations, or keep the value fixed.",
    ),
    Cause(
        name=Own("train-and-eval"),
        shows=lambda evidence: evidence.is_once and evidence.guards[0].subject.endswith(".training"),
        normal="This is normal: `train()` and `eval()` each need a compile.",
    ),
    Cause(
        name=Own("size-became-dynamic"),
        shows=lambda evidence: evidence.is_once and evidence.went_dynamic and evidence.guards[0].change is Change.SIZE,
        normal=_AUTOMATIC + "To save the first compile, call `torch._dynamo.mark_dynamic(tensor, {dim})` beforehand.",
    ),
    Cause(
        name=Own("value-became-dynamic"),
        shows=lambda evidence: evidence.is_once and evidence.went_dynamic,
        normal=_AUTOMATIC + "To save the first compile, pass `dynamic=True`.",
    ),
    Cause(
        name=Own("learning-rate"),
        shows=_changed(Change.CONSTANT, subject=r"\['lr'\]$"),
        cure="The learning rate is built into the graph. Give the optimizer a tensor: `lr=torch.tensor(0.01)`.",
    ),
    Cause(
        name=Own("module-integer"),
        shows=_changed(Change.CONSTANT, subject=r"^self\.", old=r"^-?\d+$"),
        cure="Torch takes a module's integer attributes for constants. Keep it in a tensor (`register_buffer`) and "
        "update that in place, or set `torch._dynamo.config.allow_unspec_int_on_nn_module = True`.",
    ),
    Cause(
        name=Own("static-parameters"),
        shows=_changed(Change.SIZE, subject=r"\.(?:weight|bias)\w*$"),
        cure="Modules of different sizes share this code, and each size compiles again. Compile the model around "
        "them, or set `torch._dynamo.config.force_parameter_static_shapes = False`.",
    ),
    Cause(
        name=Own("size-zero-or-one"),
        shows=_changed(Change.SIZE, new=r"^[01]$"),
        cure="Sizes 0 and 1 always get compiles of their own. Pad the input to at least 2, or skip it.",
    ),
    Cause(
        name=Own("static-size"),
        shows=_changed(Change.SIZE),
        cure="Mark the dimension as dynamic before the first call, with `torch._dynamo.mark_dynamic(tensor, {dim})`, "
        "and do not pass `dynamic=False`. Or pad the input to a few fixed sizes.",
    ),
    Cause(
        name=Own("memory-layout"),
        shows=_changed(Change.STRIDE),
        cure="Pass tensors with one layout: call `.contiguous()` on {of} before the compiled function.",
    ),
    Cause(
        name=Own("number-of-dimensions"),
        shows=_changed(Change.RANK),
        cure="Reshape {of} to a fixed number of dimensions before the call, for instance with `unsqueeze`.",
    ),
    Cause(
        name=Own("dtype"),
        shows=_changed(Change.DTYPE),
        cure="Each dtype needs its own compile. If one is an accident, cast {of} before the call.",
    ),
    Cause(
        name=Own("device"),
        shows=_changed(Change.DEVICE),
        cure="Each device needs its own compile. Move {of} to its device before the first call.",
    ),
    Cause(
        name=Own("tensor-mode"),
        shows=_changed(Change.DISPATCH_KEYS),
        cure="This comes from autocast, inference mode or a tensor subclass. Make {of} and call the function in the "
        "same mode each time.",
    ),
    Cause(
        name=Own("requires-grad"),
        shows=_changed(Change.REQUIRES_GRAD),
        cure="A graph with gradients differs from one without. If {of} needs none, `.detach()` it; otherwise set "
        "`requires_grad` before the first call.",
    ),
    Cause(
        name=Own("global-state"),
        shows=_changed(Change.GLOBAL_STATE),
        cure="One compile for each setting is needed, such as one for training and one for evaluation. If you did "
        "not mean to switch, warm up under the same settings as the real calls.",
    ),
    Cause(
        name=Own("constant"),
        shows=_changed(Change.CONSTANT),
        cure="Torch builds the value of {of} into the graph. If it is a number that keeps changing, pass it as a "
        "tensor; otherwise decide on it outside the compiled function.",
    ),
    Cause(
        name=Own("global-variable"),
        shows=_changed(Change.GLOBAL),
        cure="Torch builds the value of a global into the graph. Keep {of} fixed, or make it a tensor and update "
        "it in place.",
    ),
    Cause(
        name=Own("container-length"),
        shows=_changed(Change.LENGTH),
        cure="Each length needs its own compile. Stack the items of {of} into one tensor, or pad it to a fixed length.",
    ),
    Cause(
        name=Own("container-keys"),
        shows=_changed(Change.KEYS),
        cure="Pass the same keys in the same order each time, or take the values out of {of} before the call.",
    ),
    Cause(
        name=Own("argument-type"),
        shows=_changed(Change.TYPE),
        cure="Pass the same type each time. For an optional tensor, pass a neutral tensor in place of `None`.",
    ),
    Cause(
        name=Own("new-object"),
        shows=_changed(Change.IDENTITY),
        cure="Each different {of} needs its own compile. If it is made anew for each call, make it once and reuse it.",
    ),
    Cause(
        name=Own("late-attribute"),
        shows=_changed(Change.ATTRIBUTE),
        cure="Set the attribute before the first call, for instance in `__init__`.",
    ),
    Cause(
        name=Own("aliased-inputs"),
        shows=_changed(Change.ALIASING),
        cure="Pass either the same tensor or different ones each time; `.clone()` makes them differ.",
    ),
    Cause(
        name=Own("left-the-range"),
        shows=_changed(Change.CONDITION),
        cure="The code branches on this value, or it became 0 or 1, and each side needs its own compile. If that "
        "happens often, remove the branch or keep inputs on one side of it.",
    ),
]
