"""The picture of where a step goes."""

from msgspec import Struct

from tracepage.model.analysis import Analysis
from tracepage.model.profile import Activity, RunTime, Timed
from tracepage.reporting.pages.common import chip_of
from tracepage.reporting.run_time_words import meaning_of
from tracepage.spelling import brief_duration
from tracepage.urls import Folders

_MOST_ROWS = 5
_WIDE_ENOUGH_FOR_A_LABEL = 0.14


class Share(Struct, frozen=True):
    part: Activity
    seconds: float
    fraction: float

    @property
    def has_room(self) -> bool:
        return self.fraction >= _WIDE_ENOUGH_FOR_A_LABEL


class Row(Struct, frozen=True):
    timed: Timed
    page: str | None = None


class RunPicture(Struct, kw_only=True):
    run_time: RunTime
    meaning: str
    step_seconds: float | None
    spread: str
    """Empty if all steps took the same time."""
    shares: list[Share]
    compiles: list[Row]
    eager: list[Row]


def _spread(steps: list[float]) -> str:
    quickest, slowest = (brief_duration(end(steps, default=0)) for end in (min, max))
    return "" if quickest == slowest else f"from {quickest} to {slowest}"


def picture_of(analysis: Analysis) -> RunPicture | None:
    run_time, folders = analysis.run_time, Folders(analysis.is_job)
    if not (run_time and run_time.seconds):
        return None
    compiles = [Row(Timed(f"[{label}]", calls, seconds)) for label, calls, seconds in run_time.regions]
    for rank in analysis.ranks:
        for compile in (compile for compile in rank.compiles if compile.run_seconds):
            chip = chip_of(compile, folders.of_rank(rank.number))
            timed = Timed(f"[{compile.key}] {chip.title}", compile.calls or 0, compile.run_seconds or 0)
            compiles.append(Row(timed, chip.page))
    return RunPicture(
        run_time=run_time,
        meaning=meaning_of(run_time),
        step_seconds=run_time.seconds / run_time.steps if run_time.steps else None,
        spread=_spread(run_time.step_seconds),
        shares=[Share(part, seconds, seconds / run_time.seconds) for part, seconds in run_time.parts.items()],
        compiles=sorted(compiles, key=lambda row: -row.timed.seconds)[:_MOST_ROWS],
        eager=[Row(timed) for timed in run_time.eager[:_MOST_ROWS] if timed.seconds],
    )
