"""Why a PyTorch/XLA program compiles again, or leaves the device."""

from tracepage.diagnosis.cause import Cause, Cure

_PAD = "XLA compiles for exact shapes. Pad the inputs to a few fixed sizes, and drop or pad the last batch."

CHANGING_SHAPE: Cause[None] = Cause(name="xla-changing-shape", cures=(Cure("pad-for-xla", _PAD),))
CHANGING_DTYPE: Cause[None] = Cause(
    name="xla-changing-dtype",
    cures=(Cure("use-one-dtype-for-xla", "Give that input the same dtype in every step, with `.to(dtype)`."),),
)
CHANGING_OPERATIONS: Cause[None] = Cause(
    name="xla-changing-operations",
    cures=(
        Cure(
            "take-the-branch-out",
            "The operations differ from one step to the next. Take the branch out of the step, or use `torch.where`.",
            safe=True,
        ),
    ),
)
CHANGING_CONSTANT: Cause[None] = Cause(
    name="xla-changing-constant",
    cures=(
        Cure(
            "pass-a-device-tensor",
            "A Python number became part of the graph. Pass it as a tensor on the device.",
            safe=True,
        ),
    ),
)
CHANGE_NOT_DUMPED: Cause[None] = Cause(
    name="xla-change-not-dumped",
    cures=(
        Cure(
            "pad-or-find-the-change",
            f"{_PAD} If the shapes are fixed, look for a branch or a Python number that varies.",
        ),
    ),
)
WARM_UP: Cause[None] = Cause(
    name="xla-warm-up",
    normal="This is normal: the first step also does the set-up, so its graph differs. After that, the graph stayed "
    "the same.",
)
READ_IN_MID_STEP: Cause[None] = Cause(
    name="xla-read-in-mid-step",
    cures=(
        Cure(
            "read-after-the-step",
            "Read the value after `torch_xla.sync()`, only every so many steps, or in `xm.add_step_closure`.",
            safe=True,
        ),
    ),
)
UNLOWERED_OPERATOR: Cause[None] = Cause(
    name="xla-unlowered-operator",
    cures=(
        Cure(
            "use-lowered-operators",
            "Each time, the graph is cut and tensors go to the host and back. Use operators that XLA supports, or "
            "move this operator out of the step.",
            safe=True,
        ),
    ),
)

CAUSES = [
    CHANGING_SHAPE,
    CHANGING_DTYPE,
    CHANGING_OPERATIONS,
    CHANGING_CONSTANT,
    CHANGE_NOT_DUMPED,
    WARM_UP,
    READ_IN_MID_STEP,
    UNLOWERED_OPERATOR,
]
