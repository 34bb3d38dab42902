"""The top of a report on many ranks."""

from dataclasses import replace
from typing import NamedTuple

from tracepage.analysis.ranks.comparison import Comparison, Rank
from tracepage.analysis.ranks.divergence import graph_diff, named
from tracepage.model.compile import Link
from tracepage.model.digest import Brief, Result
from tracepage.model.finding import Finding
from tracepage.model.pages import INDEX
from tracepage.site.catalog import Catalog
from tracepage.site.folder import Site
from tracepage.site.overview import FAILURES, TIMELINE, overview, write_findings, write_setbacks, write_tools

_MOST_COLUMNS = 10


class Cell(NamedTuple):
    rank: Rank
    brief: Brief | None
    differs: bool
    diff: str | None


def _grid(comparison: Comparison) -> list[tuple[Brief, list[Cell]]]:
    """A row for each compile, and a cell for each group."""
    shown = [group[0] for group in comparison.groups[:_MOST_COLUMNS]]
    parted = {(rank, part.slot) for verdict in comparison.verdicts for part in verdict.partings for rank in part.ranks}
    rows = []
    for slot in comparison.slots:
        briefs = [rank.slots.get(slot) for rank in shown]
        statuses = [brief and brief.status for brief in briefs]
        cells = [
            Cell(
                rank,
                brief,
                status != statuses[0] or (rank, slot) in parted,
                graph_diff(shown[0], rank, slot) if at else None,
            )
            for at, (rank, brief, status) in enumerate(zip(shown, briefs, statuses, strict=True))
        ]
        if first := next(filter(None, briefs), None):
            rows.append((first, cells))
    return rows


def write_job_site(site: Site, result: Result, comparison: Comparison, divergences: list[Finding]) -> None:
    links = [Link("Overview", INDEX), Link("Failures and restarts", FAILURES), Link("Timeline", TIMELINE)]
    site = replace(site, navigation=links, pending=[])
    context = overview(result)
    grid = _grid(comparison)
    site.add(
        INDEX,
        "ranks.html",
        **context,
        comparison=comparison,
        grid=grid,
        columns=comparison.groups[:_MOST_COLUMNS],
        named=named,
        group_names={rank.number: name for group in comparison.groups for name in [named(group)] for rank in group},
        estimates=[
            (next(rank.slots[slot] for rank in comparison.ranks if slot in rank.slots), times)
            for slot, times in comparison.estimates().items()
        ],
    )
    write_findings(site, divergences, context["briefs"], context["homes"])
    examples = [group[0].digest for group in comparison.groups] + [one for one in result.digests if one.rank is None]
    write_setbacks(site, examples)
    write_tools(site)
    catalog = Catalog(folders=[digest.home for digest in examples[:_MOST_COLUMNS]])
    catalog.add_findings(result.findings)
    catalog.entries += [
        ("rank", digest.home[:-1].replace("_", " "), "", digest.home + INDEX) for digest in result.digests
    ]
    catalog.write(site.sink)
    site.render(site.pending)
