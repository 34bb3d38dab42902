"""What stands in the way of export. The blank `{what}` is the expression, the operator or the input."""

from collections.abc import Callable
from typing import NamedTuple

from tracepage.diagnosis.actions.branches import COND
from tracepage.diagnosis.actions.settings import ModelSetting
from tracepage.diagnosis.cause import AnyCure, Cause, Cure
from tracepage.diagnosis.export.evidence import Assumed
from tracepage.model.finding import Trait
from tracepage.model.shapes import ExportIssue, Obstacle


class Stop(NamedTuple):
    issue: ExportIssue
    is_in_transformers: bool
    is_packed: bool = False
    """The number that could not be decided comes from packing a sequence."""


def _is(obstacle: Obstacle) -> Callable[[Stop], bool]:
    return lambda stop: stop.issue.obstacle is obstacle


_NARROW = (
    "State the allowed sizes in `dynamic_shapes`: use a range such as `Dim(name, min=..., max=...)`, and use the "
    "same `Dim` for sizes that must be equal."
)
_REFUSES = "The exported program refuses other sizes."

PAD_AND_MASK: AnyCure = Cure(
    "pad-and-mask",
    "Give the layer the padded batch, without packing it. Take each sequence's last state from the layer's output, "
    "as in `output[torch.arange(output.shape[0]), lengths - 1]`, and mask the steps beyond each length.",
    gives_up="A bidirectional layer then reads the padding first. For such a layer, export one sequence without "
    "padding.",
)

CAUSES: list[Cause[Stop]] = [
    Cause(
        name="export-data-dependent",
        shows=_is(Obstacle.DATA_DEPENDENT),
        phrase="Export cannot decide `{what}`, which depends on the data",
        cures=(
            Cure(
                "check-for-export",
                "If the test is sometimes true and sometimes false, keep both branches with `torch.cond`. If the "
                "answer is always the same, say so on the line before with `torch._check(...)`. A test that gives a "
                "tensor needs `.item()` there.",
                gives_up="`torch._check` raises when its test is false.",
                edits=True,
            ),
        ),
    ),
    Cause(
        name="export-guard",
        shows=_is(Obstacle.GUARD_ADDED),
        phrase="Export had to assume `{what}`",
        cures=(
            Cure(
                "narrow-the-guarded-size",
                f"The code needs this condition to hold for a size that you marked as dynamic. {_NARROW}",
                _REFUSES,
                safe=True,
            ),
        ),
    ),
    Cause(
        name="export-missing-fake-kernel",
        shows=_is(Obstacle.MISSING_FAKE),
        phrase="`{what}` has no fake kernel",
        cures=(
            Cure(
                "register-a-fake-kernel-for-export",
                "Register a fake kernel with `torch.library.register_fake`, so that export knows the shape of the "
                "operator's output.",
                safe=True,
            ),
        ),
    ),
    Cause(
        name="export-wrong-fake-kernel",
        shows=_is(Obstacle.MISMATCHED_FAKE),
        phrase="The fake kernel of `{what}` disagrees with the real one",
        cures=(
            Cure(
                "mend-the-fake-kernel",
                "Make the fake kernel return the same shape, strides and dtype as the real kernel. "
                "`torch.library.opcheck` compares the two.",
                safe=True,
            ),
        ),
    ),
    Cause(
        name="export-stopped-on-data",
        refines=("export-stopped", "export-output"),
        shows=lambda stop: stop.issue.obstacle is Obstacle.TRACE_STOPPED and stop.issue.subject,
        phrase="Export stopped on a value that depends on the data",
        cures=(
            Cure(
                "use-cond-for-export",
                "The code decides on a value that is known only at run time. Write a branch as `{code}`. For an "
                "`assert` on a tensor, write `torch._assert_async(condition, message)`. If a test of a size or a "
                "number always gives the same answer, say so with `torch._check(...)`.",
                edits=True,
                safe=True,
                action=COND,
            ),
        ),
        traits=(Trait.ERROR_NOT_LOGGED,),
    ),
    Cause(
        name="export-stopped-on-packing",
        refines=("export-stopped-on-data",),
        shows=lambda stop: stop.is_packed,
        phrase="Export stopped on a packed sequence, whose sizes depend on the data",
        cures=(PAD_AND_MASK,),
        traits=(Trait.ERROR_NOT_LOGGED,),
    ),
    Cause(
        name="export-stopped",
        shows=_is(Obstacle.TRACE_STOPPED),
        phrase="Export stopped on an error at or after this line",
        cures=(
            Cure(
                "read-the-export-error",
                "The error is in the program's output, and not in the log. If the module fails without export too, "
                "fix it there. If not, check that it returns only tensors, and lists, tuples and dicts of them.",
            ),
        ),
        traits=(Trait.ERROR_NOT_LOGGED,),
    ),
    Cause(
        name="export-output",
        refines=("export-stopped",),
        shows=lambda stop: stop.issue.obstacle is Obstacle.TRACE_STOPPED and stop.is_in_transformers,
        phrase="Export of a transformers model stopped on an error",
        explanation="The log does not have the error. Most often the model returns its KV cache, which is not a "
        "tensor.",
        cures=(
            Cure(
                "export-without-the-cache",
                "If the error names a cache such as `DynamicCache`, set `{code}` before export.",
                gives_up="The exported program has no KV cache.",
                action=ModelSetting("$model.config.use_cache = False"),
            ),
        ),
        traits=(Trait.ERROR_NOT_LOGGED,),
    ),
]

ASSUMPTIONS: list[Cause[Assumed]] = [
    Cause(
        name="export-assumption",
        refines=("export-input-of-one",),
        shows=lambda assumed: assumed.assumptions and {"what": assumed.assumptions[0]},
        phrase="Export had to assume `{what}`",
        cures=(
            Cure(
                "narrow-the-assumed-size",
                f"If export raised an error, the range of that size is wider than the code allows. {_NARROW}",
                _REFUSES,
                safe=True,
            ),
        ),
    ),
    Cause(
        name="export-input-of-one",
        shows=lambda assumed: assumed.inputs_with_a_one and {"what": assumed.inputs_with_a_one[0]},
        phrase="Export had to assume that `{what}` is always 1",
        explanation="Torch treats an example size of 0 or 1 as a constant, even if it is marked as dynamic.",
        cures=(
            Cure(
                "export-a-larger-input",
                "If that size is meant to vary, export with an example in which it is at least 2.",
                safe=True,
            ),
        ),
    ),
]
