"""The page of failures and restarts, each as it was logged."""

from collections.abc import Iterator

from msgspec import Struct

from tracepage.compiles.failures import error_line
from tracepage.model.compile import Compile, Status
from tracepage.model.stack import Frame, user_frame
from tracepage.reporting.pages.common import Chip, chip_of
from tracepage.spelling import clip


class FailureRow(Struct, frozen=True):
    compile: Chip
    rank: str
    """Empty on a rank's own page."""
    folder: str
    what: str
    reason: str
    place: Frame | None


def failure_rows(compiles: list[Compile], *, rank: str = "", folder: str = "") -> list[FailureRow]:
    return [
        FailureRow(chip_of(compile, folder), rank, folder, what, reason, place or compile.function.place)
        for compile in compiles
        for what, reason, place in _events(compile)
    ]


def _events(compile: Compile) -> Iterator[tuple[str, str, Frame | None]]:
    gave_up = compile.status is Status.FALLBACK and not compile.failures
    for graph_break in compile.breaks:
        yield "Fell back to eager" if gave_up else "Graph break", clip(graph_break.reason, 300), graph_break.site
    if compile.metrics and not compile.breaks:
        for reason in compile.metrics.restart_reasons:
            yield "Restart", clip(reason, 300), None
    for failure in compile.failures[-1:]:
        reason = clip(f"{failure.type or 'Error'}: {error_line(failure)}", 600)
        yield "Suppressed error" if failure.suppressed else "Failure", reason, user_frame(failure.stack)
    if compile.hit_limit:
        yield "Recompile limit", "torch stopped compiling this function", None
    if compile.status is Status.UNFINISHED:
        yield (
            "Unfinished",
            "it was interrupted" if compile.was_interrupted else "the log ends inside this compile",
            None,
        )
