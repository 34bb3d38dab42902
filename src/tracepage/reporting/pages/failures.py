"""The page of failures and restarts, each as it was logged."""

from collections.abc import Iterator

from msgspec import Struct

from tracepage.compiles.errors import error_line
from tracepage.model.compile import Compile, Records, Status
from tracepage.model.reasons import Failure
from tracepage.model.recording import Recording
from tracepage.model.stack import Frame, user_frame
from tracepage.reporting.pages.common import Chip, chip_of
from tracepage.spelling import clip


class FailureRow(Struct, frozen=True):
    compile: Chip | None
    """None for an export, and for a graph that no compile asked for."""
    rank: str
    """Empty on a rank's own page."""
    folder: str
    what: str
    reason: str
    place: Frame | None


def failure_rows(recording: Recording, *, rank: str = "", folder: str = "") -> list[FailureRow]:
    rows = [
        FailureRow(chip_of(compile, folder), rank, folder, what, reason, place or compile.function.shown_place)
        for compile in recording.compiles
        for what, reason, place in _events(compile)
    ]
    callers = recording.compiles_by_key()
    for work in recording.without_id:
        chip = chip_of(callers[work.key], folder) if work.key else None
        rows += (FailureRow(chip, rank, folder, what, why, place or work.place) for what, why, place in _events(work))
    for process in recording.processes:
        rows += (FailureRow(None, rank, folder, *event) for event in _events_of_exports(process.loose))
    return rows


def _told(failure: Failure) -> str:
    return clip(f"{failure.type or 'Error'}: {error_line(failure)}", 600)


def _events_of_exports(loose: Records) -> Iterator[tuple[str, str, Frame | None]]:
    for failure in loose.failures:
        what = "Error at run time" if failure.at_run_time else "Failure"
        yield what, _told(failure), user_frame(failure.stack, failure.traceback)
    for issue in loose.export_issues:
        yield (
            "Export",
            clip(f"{issue.obstacle}: {issue.subject}".strip(": "), 300),
            user_frame(issue.user_stack, issue.stack),
        )


def _events(compile: Compile) -> Iterator[tuple[str, str, Frame | None]]:
    gave_up = compile.status is Status.FALLBACK and not compile.failures
    for graph_break in compile.breaks:
        yield "Fell back to eager" if gave_up else "Graph break", clip(graph_break.reason, 300), graph_break.site
    if compile.metrics and not compile.breaks:
        for reason in compile.metrics.restart_reasons:
            yield "Restart", clip(reason, 300), None
    if compile.failures:
        failure = compile.failures[-1]
        yield "Suppressed error" if failure.suppressed else "Failure", _told(failure), user_frame(failure.stack)
    if compile.hit_limit:
        yield "Recompile limit", "torch stopped compiling this function", None
    if compile.status is Status.UNFINISHED:
        yield (
            "Unfinished",
            "it was interrupted" if compile.was_interrupted else "the log ends inside this compile",
            None,
        )
