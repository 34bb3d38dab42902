"""For each kind of failed guard: how to say it, and what to do about it."""

from tracepage.analysis.common import first_match
from tracepage.model.causes import Change, GuardFailure
from tracepage.model.words import clip

_WORDS = {
    Change.SIZE: (
        "the size of {of} changed",
        "Mark the dimension as dynamic before the first call, with `torch._dynamo.mark_dynamic(tensor, {dim})`, "
        "and do not pass `dynamic=False`. Or pad the input to a few fixed sizes.",
    ),
    Change.STRIDE: (
        "the memory layout of {of} changed",
        "Pass tensors with one layout: call `.contiguous()` on {of} before the compiled function.",
    ),
    Change.RANK: (
        "the number of dimensions of {of} changed",
        "Reshape {of} to a fixed number of dimensions before the call, for instance with `unsqueeze`.",
    ),
    Change.DTYPE: (
        "the dtype of {of} changed",
        "Each dtype needs its own compile. If one is an accident, cast {of} before the call.",
    ),
    Change.DEVICE: (
        "the device of {of} changed",
        "Each device needs its own compile. Move {of} to its device before the first call.",
    ),
    Change.DISPATCH_KEYS: (
        "{of} was made or passed in another mode",
        "This comes from autocast, inference mode or a tensor subclass. Make {of} and call the function in the "
        "same mode each time.",
    ),
    Change.REQUIRES_GRAD: (
        "`requires_grad` of {of} changed",
        "A graph with gradients differs from one without. If {of} needs none, `.detach()` it; otherwise set "
        "`requires_grad` before the first call.",
    ),
    Change.GLOBAL_STATE: (
        "{state} changed",
        "One compile for each setting is needed, such as one for training and one for evaluation. If you did not "
        "mean to switch, warm up under the same settings as the real calls.",
    ),
    Change.CONSTANT: (
        "{of} changed",
        "Torch builds the value of {of} into the graph. If it is a number that keeps changing, pass it as a tensor; "
        "otherwise decide on it outside the compiled function.",
    ),
    Change.GLOBAL: (
        "the global {of} changed",
        "Torch builds the value of a global into the graph. Keep {of} fixed, or make it a tensor and update "
        "it in place.",
    ),
    Change.LENGTH: (
        "the length of {of} changed",
        "Each length needs its own compile. Stack the items of {of} into one tensor, or pad it to a fixed length.",
    ),
    Change.KEYS: (
        "the keys of {of} changed",
        "Pass the same keys in the same order each time, or take the values out of {of} before the call.",
    ),
    Change.TYPE: (
        "the type of {of} changed",
        "Pass the same type each time. For an optional tensor, pass a neutral tensor in place of `None`.",
    ),
    Change.IDENTITY: (
        "{of} was a different object",
        "Each different {of} needs its own compile. If it is made anew for each call, make it once and reuse it.",
    ),
    Change.ATTRIBUTE: (
        "{of} gained or lost an attribute",
        "Set the attribute before the first call, for instance in `__init__`.",
    ),
    Change.ALIASING: (
        "inputs switched between being one tensor and two",
        "Pass either the same tensor or different ones each time; `.clone()` makes them differ.",
    ),
    Change.CONDITION: (
        "{of} left the range that it was compiled for",
        "The code branches on this value, or it became 0 or 1, and each side needs its own compile. If that happens "
        "often, remove the branch or keep inputs on one side of it.",
    ),
    Change.UNKNOWN: (
        "a guard failed",
        "The guard above is a condition that the compiled code relies on. Keep it true from call to call.",
    ),
}
_STATES = (
    (r"^grad_mode$", "grad mode"),
    (r"^autocast\S*$", "autocast"),
    (r"^default_dtype$", "the default dtype"),
    (r"^num_threads$", "the number of threads"),
    (r"^CURRENT_DEVICE$", "the default device"),
    (r"^current_backend$", "the backend or its options"),
    (r"^global_state$|^$| ", "global state"),
)
# Patterns over "kind subject old new" that call for more fitting advice than the kind's.
_SPECIAL_CASES = (
    (
        r"^constant \S*\['lr'\] ",
        "The learning rate is built into the graph. Give the optimizer a tensor: `lr=torch.tensor(0.01)`.",
    ),
    (
        r"^constant self\.\S+ -?\d+ ",
        "Torch takes a module's integer attributes for constants. Keep it in a tensor (`register_buffer`) and update "
        "that in place, or set `torch._dynamo.config.allow_unspec_int_on_nn_module = True`.",
    ),
    (
        r"^size \S+\.(?:weight|bias)\w* ",
        "Modules of different sizes share this code, and each size compiles again. Compile the model around them, "
        "or set `torch._dynamo.config.force_parameter_static_shapes = False`.",
    ),
    (r"^size .* [01]$", "Sizes 0 and 1 always get compiles of their own. Pad the input to at least 2, or skip it."),
)
TRAIN_AND_EVAL = "This is normal: `train()` and `eval()` each need a compile."
AUTOMATIC_DYNAMIC = "This is normal: torch compiles for the first value, then once more for any value. "


def _fill(text: str, guard: GuardFailure) -> str:
    subject = f"`{clip(guard.subject, 70)}`"
    return text.format(of=subject, dim=guard.dimension, state=first_match(_STATES, guard.subject, subject))


def cause_in_words(guard: GuardFailure) -> str:
    return _fill(_WORDS[guard.change][0], guard)


def advice_for(guard: GuardFailure) -> str:
    case = f"{guard.change} {guard.subject} {guard.old} {guard.new}"
    return first_match(_SPECIAL_CASES, case) or _fill(_WORDS[guard.change][1], guard)
