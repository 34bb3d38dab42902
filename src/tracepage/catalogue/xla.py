"""Why a PyTorch/XLA program compiles again, or leaves the device."""

from tracepage.catalogue.entry import Cause
from tracepage.model.text import Own

_PAD = "XLA compiles for exact shapes. Pad the inputs to a few fixed sizes, and drop or pad the last batch."

CHANGING_SHAPE: Cause[None] = Cause(name=Own("xla-changing-shape"), cure=_PAD)
CHANGING_OPERATIONS: Cause[None] = Cause(
    name=Own("xla-changing-operations"),
    cure="The step runs other operations from one time to the next. Take the branch out of it, or use `torch.where`.",
)
CHANGING_CONSTANT: Cause[None] = Cause(
    name=Own("xla-changing-constant"),
    cure="A Python number became part of the graph. Pass it as a tensor on the device.",
)
CHANGE_NOT_DUMPED: Cause[None] = Cause(
    name=Own("xla-change-not-dumped"),
    cure=f"{_PAD} If the shapes are fixed, look for a branch or a Python number that varies.",
)
WARM_UP: Cause[None] = Cause(
    name=Own("xla-warm-up"),
    normal="This is normal: the first step also holds the set-up, and then it settled.",
)
READ_IN_MID_STEP: Cause[None] = Cause(
    name=Own("xla-read-in-mid-step"),
    cure="Read it after `torch_xla.sync()`, only every so many steps, or in `xm.add_step_closure`.",
)
UNLOWERED_OPERATOR: Cause[None] = Cause(
    name=Own("xla-unlowered-operator"),
    cure="Each time, the graph is cut and tensors go to the host and back. Use operators that XLA supports, or move "
    "this out of the step.",
)

CAUSES = [
    CHANGING_SHAPE,
    CHANGING_OPERATIONS,
    CHANGING_CONSTANT,
    CHANGE_NOT_DUMPED,
    WARM_UP,
    READ_IN_MID_STEP,
    UNLOWERED_OPERATOR,
]
