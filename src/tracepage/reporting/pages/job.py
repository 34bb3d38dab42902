"""The top of a report on many ranks."""

from collections import defaultdict

from msgspec import Struct

from tracepage import urls
from tracepage.compiles.titles import title_of
from tracepage.diagnosis.ranks.words import HOW_TO_LOG, graph_diff, step_in_words
from tracepage.diagnosis.wording import wording_of
from tracepage.model.analysis import Analysis
from tracepage.model.divergence import CheckResult, Comparison, EstimateRange, GridCell, GridRow
from tracepage.model.finding import Kind
from tracepage.model.stack import Frame
from tracepage.reporting.pages.common import Chip, chip_of
from tracepage.reporting.pages.failures import failure_rows
from tracepage.reporting.pages.findings import Findings
from tracepage.reporting.pages.overview import Overview, overview_of
from tracepage.reporting.pages.program_map import usual_map
from tracepage.reporting.pages.tools import timeline_page, viewer_pages
from tracepage.reporting.search_index import SearchIndex
from tracepage.reporting.site import Page
from tracepage.spelling import which_ranks
from tracepage.urls import Link, rank_folder, rank_label

_MOST_GROUP_LINKS = 20
_MOST_GROUPS_NAMED = 10
_MOST_SEARCHED = 10
_WIDEST_BAR = 70


class Cell(Struct, frozen=True):
    compile: Chip | None
    differs: bool
    diff: str | None


class Row(Struct, frozen=True):
    title: str
    place: Frame | None
    cells: list[Cell]


class CheckRow(Struct, frozen=True):
    name: str
    outcome: str
    """"not logged", "differs", "the same" or "one rank only"."""
    style: str
    how_to_log: str
    sides: str
    unlogged: list[int]
    norm: str
    shared_fault: str


class EstimateRow(Struct, frozen=True):
    compile: Chip
    range: EstimateRange
    difference: float


class RankRow(Struct, frozen=True):
    link: Link
    group: str
    compiles: int
    seconds: float | None
    bar_percent: float
    is_straggler: bool
    ends_early: bool


class JobPage(Struct, frozen=True):
    overview: Overview
    comparison: Comparison
    groups: list[Link]
    columns: list[str]
    grid: list[Row]
    checks: list[CheckRow]
    estimates: list[EstimateRow]
    ranks: list[RankRow]


def job_pages(analysis: Analysis, comparison: Comparison) -> tuple[list[Link], list[Page], SearchIndex]:
    """The navigation, the pages and their index."""
    findings, groups = Findings(analysis.findings, urls.Folders(is_job=True), analysis), comparison.groups
    column_count = len(comparison.grid[0].cells) if comparison.grid else 0
    front = JobPage(
        overview=overview_of(analysis, findings, usual_map(analysis, urls.Folders(is_job=True))),
        comparison=comparison,
        groups=[Link(which_ranks(group), rank_folder(group[0]) + urls.INDEX) for group in groups[:_MOST_GROUP_LINKS]],
        columns=[which_ranks(group).capitalize() for group in groups[:column_count]],
        grid=list(map(_row, comparison.grid)),
        checks=list(map(_check_row, comparison.checks)),
        estimates=[
            EstimateRow(chip_of(estimate.example), estimate, estimate.slowest.seconds - estimate.fastest.seconds)
            for estimate in comparison.estimates
        ],
        ranks=_rank_rows(analysis, comparison),
    )

    # The first rank of each group stands for the group.
    by_number = {rank.number: rank for rank in analysis.ranks}
    examples = [number for number in (*(group[0] for group in groups), None) if number in by_number]
    failures = []
    for number in examples:
        recording = by_number[number].details.open().recording
        failures += failure_rows(recording, rank=rank_label(number), folder=rank_folder(number))

    index = SearchIndex(map(rank_folder, examples[:_MOST_SEARCHED]))
    index.add_findings(findings.cards.values())
    for rank in analysis.ranks:
        index.add("rank", rank_label(rank.number), rank_folder(rank.number) + urls.INDEX)
    navigation = [
        Link("Overview", urls.INDEX),
        Link("Failures and restarts", urls.FAILURES),
        Link("Timeline", urls.TIMELINE),
    ]
    pages = [Page(urls.INDEX, "ranks.html", front), Page(urls.FAILURES, "failures.html", failures), timeline_page()]
    return navigation, [*pages, *findings.pages(), *viewer_pages()], index


def divergences_by_rank(analysis: Analysis) -> dict[int | None, list[Link]]:
    """Links to the findings in which each rank differs from the others. They are relative to a rank's folder."""
    links: dict[int | None, list[Link]] = defaultdict(list)
    for finding in (finding for finding in analysis.findings if finding.kind is Kind.RANK_DIVERGENCE):
        link = Link(wording_of(finding).title, f"../{urls.finding_page(finding)}")
        for rank in finding.ranks:
            links[rank].append(link)
    return links


def _cell(cell: GridCell) -> Cell:
    return Cell(
        chip_of(cell.compile, rank_folder(cell.rank)) if cell.compile else None, cell.differs, graph_diff(cell.graphs)
    )


def _row(row: GridRow) -> Row:
    return Row(title_of(row.example.function), row.example.function.shown_place, list(map(_cell, row.cells)))


def _check_row(result: CheckResult) -> CheckRow:
    if not result.norm:
        outcome, style = "not logged", "unknown"
    elif result.odd_groups:
        outcome, style = "differs", "differs"
    else:
        outcome, style = ("the same", "same") if len(result.norm) > 1 else ("one rank only", "unknown")
    sides = " against ".join(map(which_ranks, [result.norm, *result.odd_groups[:_MOST_GROUPS_NAMED]])).capitalize()
    return CheckRow(
        name=result.check,
        outcome=outcome,
        style=style,
        how_to_log="" if result.norm else HOW_TO_LOG[result.check],
        sides=f"{sides} and more" if len(result.odd_groups) > _MOST_GROUPS_NAMED else sides,
        unlogged=result.unlogged,
        norm=which_ranks(result.norm),
        shared_fault=step_in_words(result.shared_fault) if result.shared_fault else "",
    )


def _rank_rows(analysis: Analysis, comparison: Comparison) -> list[RankRow]:
    group_of: dict[int | None, str] = {}
    for group in comparison.groups:
        group_of |= dict.fromkeys(group, which_ranks(group))
    longest = max(rank.timing.total or 0 for rank in analysis.ranks) or 1
    stragglers, ended_early = set(comparison.stragglers), set(comparison.ended_early)
    return [
        RankRow(
            link=Link(rank_label(rank.number).capitalize(), rank_folder(rank.number) + urls.INDEX),
            group=group_of.get(rank.number, ""),
            compiles=len(rank.compiles),
            seconds=rank.timing.total,
            bar_percent=_WIDEST_BAR * (rank.timing.total or 0) / longest,
            is_straggler=rank.number in stragglers,
            ends_early=rank.number in ended_early,
        )
        for rank in analysis.ranks
    ]
