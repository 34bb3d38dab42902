"""What stands in the way of export. The blank `{subject}` is the expression or the operator."""

from collections.abc import Callable

from tracepage.catalogue.entry import Cause
from tracepage.catalogue.failures import DATA_DEPENDENT_CURE
from tracepage.model.shapes import ExportIssue, Obstacle
from tracepage.model.text import Own


def _is(obstacle: Obstacle) -> Callable[[ExportIssue], bool]:
    return lambda issue: issue.obstacle is obstacle


CAUSES: list[Cause[ExportIssue]] = [
    Cause(
        name=Own("export-data-dependent"),
        shows=_is(Obstacle.DATA_DEPENDENT),
        phrase="Export cannot decide `{subject}`, which depends on the data",
        cure=DATA_DEPENDENT_CURE,
    ),
    Cause(
        name=Own("export-guard"),
        shows=_is(Obstacle.GUARD_ADDED),
        phrase="Export had to assume `{subject}`",
        cure="The code needs this of a size that you marked dynamic. Change the code, or say so in `dynamic_shapes`.",
    ),
    Cause(
        name=Own("export-missing-fake-kernel"),
        shows=_is(Obstacle.MISSING_FAKE),
        phrase="`{subject}` has no fake kernel",
        cure="Register one with `torch.library.register_fake`, so that export knows the shape of its output.",
    ),
    Cause(
        name=Own("export-wrong-fake-kernel"),
        shows=_is(Obstacle.MISMATCHED_FAKE),
        phrase="The fake kernel of `{subject}` disagrees with the real one",
        cure="Make the fake kernel return the same shape, strides and dtype. `torch.library.opcheck` tests it.",
    ),
    Cause(
        name=Own("export-stopped-on-data"),
        shows=lambda issue: issue.subject,
        phrase="Export stopped on an error here",
        cure=DATA_DEPENDENT_CURE,
    ),
    Cause(
        name=Own("export-stopped"),
        shows=_is(Obstacle.TRACE_STOPPED),
        phrase="Export stopped on an error here",
        cure="The error itself is in the program's output. `torch.export.draft_export` goes on past such errors and "
        "logs them all.",
    ),
]
