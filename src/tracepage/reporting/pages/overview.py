"""What the front page of one rank and that of a job have in common."""

from collections import Counter

from msgspec import Struct

from tracepage.compiles.timing import by_function
from tracepage.compiles.titles import title_of
from tracepage.inputs.discover import why_skipped
from tracepage.model.analysis import Analysis, Timing, Totals
from tracepage.model.compile import CompileSummary, Lookup
from tracepage.model.recording import PROFILE, Input
from tracepage.model.stack import Frame
from tracepage.reporting.answers import Answer, answers_of, notices_of
from tracepage.reporting.headline import doubts_of, gaps_of, headline, scope_of
from tracepage.reporting.markdown import markdown
from tracepage.reporting.pages.common import PhaseShare, shares_of
from tracepage.reporting.pages.custom_operators import CustomOperator, custom_operators_of
from tracepage.reporting.pages.findings import FindingList, Findings
from tracepage.reporting.pages.fix import FixView, fix_view
from tracepage.reporting.pages.module_tree import TreeRow, rows_of
from tracepage.reporting.pages.program_map import ProgramMap
from tracepage.reporting.pages.run_time import RunPicture, picture_of
from tracepage.urls import Folders, compile_page, function_page

_SLOWEST = 5


class SlowFunction(Struct, frozen=True):
    title: str
    page: str
    place: Frame | None
    compiles: int
    seconds: float


class Overview(Struct, kw_only=True):
    headline: str
    is_healthy: bool
    doubts: list[str]
    scope: str
    fix: FixView | None
    answers: list[Answer]
    measure_notices: list[str]
    modules: list[TreeRow]
    picture: RunPicture | None
    map: ProgramMap | None
    can_be_profiled: bool
    profile_notices: list[str]
    versions: dict[str, str]
    lacks_torch_version: bool
    rank_count: int
    markdown: str
    gaps: list[str]
    totals: Totals
    section_counts: dict[str, int]
    findings: FindingList
    timing: Timing
    phases: list[PhaseShare]
    slowest: list[SlowFunction]
    lookups: list[tuple[Lookup, int]]
    custom_operators: list[CustomOperator]
    inputs: list[Input]
    problem_count: int
    left_out: list[str]
    skipped: list[tuple[str, str]]


def _page_of(first: CompileSummary, folder_of: dict[CompileSummary, str]) -> str:
    """The page of the function's compiles if its rank has several, and else the page of the one compile."""
    folder, place = folder_of[first], first.function.place
    alike = sum(one.function.id == first.function.id and own == folder for one, own in folder_of.items())
    return folder + (function_page(place) if place and alike > 1 else compile_page(first))


def overview_of(
    analysis: Analysis, findings: Findings, map: ProgramMap | None, *, is_part_of_a_job: bool = False
) -> Overview:
    folders, totals, timing = Folders(analysis.is_job), analysis.totals, analysis.timing
    folder_of = {compile: folders.of_rank(rank.number) for rank in analysis.ranks for compile in rank.compiles}
    numbered = [rank for rank in analysis.ranks if rank.number is not None]
    measured = analysis.measurement
    return Overview(
        headline=headline(analysis.verdict)
        + (" in the job" if is_part_of_a_job and analysis.verdict.has_problems else ""),
        is_healthy=analysis.verdict.is_clean,
        doubts=doubts_of(analysis.verdict),
        scope=scope_of(analysis),
        fix=None if is_part_of_a_job else fix_view(analysis),
        answers=answers_of(measured) if measured else [],
        measure_notices=list(notices_of(measured)) if measured else [],
        modules=rows_of(measured.coverage) if measured and measured.coverage else [],
        picture=picture_of(analysis),
        map=map,
        can_be_profiled=any(rank.kernels for rank in analysis.ranks),
        profile_notices=[
            f"{source.path}: {problem.message}."
            for source in analysis.inputs
            for problem in source.problems
            if source.format == PROFILE
        ],
        versions=analysis.versions,
        lacks_torch_version=bool(totals.compiles) and "torch" not in analysis.versions,
        rank_count=len(numbered) if len(analysis.ranks) > 1 else 0,
        markdown=markdown(analysis),
        gaps=gaps_of(analysis),
        totals=totals,
        section_counts=analysis.section_counts,
        findings=findings.as_list(),
        timing=timing,
        phases=shares_of(timing.phases),
        slowest=[
            SlowFunction(title_of(function), _page_of(first, folder_of), function.shown_place, compiles, seconds)
            for first, function, compiles, seconds in by_function(folder_of)[:_SLOWEST]
            if seconds
        ],
        lookups=sorted(Counter(lookup for compile in folder_of for lookup in compile.lookups).items()),
        custom_operators=custom_operators_of(folder_of),
        inputs=analysis.inputs,
        problem_count=sum(len(source.problems) for source in analysis.inputs if source.format != PROFILE),
        left_out=analysis.left_out,
        skipped=[(file.path, why_skipped(file)) for file in analysis.skipped],
    )
