"""The top of a comparison of two runs."""

from typing import NamedTuple

from msgspec import Struct

from tracepage import urls
from tracepage.compiles.titles import label_of, title_of
from tracepage.diagnosis.caches.words import why_lost
from tracepage.diagnosis.wording import wording_of
from tracepage.model.changes import (
    Changes,
    FunctionChange,
    GraphChange,
    LoneGraph,
    OneSided,
    RunChange,
    RunChanges,
    SectionGraphChange,
)
from tracepage.model.profile import Activity
from tracepage.model.spans import Phase
from tracepage.model.stack import Frame
from tracepage.reporting.change_words import blind_side, cannot_show, caveats
from tracepage.reporting.headline import verdict_in_words
from tracepage.reporting.pages.common import Chip, chip_of
from tracepage.reporting.pages.findings import FindingList, Findings
from tracepage.reporting.pages.program_map import ProgramMap, usual_map
from tracepage.reporting.pages.tools import viewer_pages
from tracepage.reporting.run_time_words import run_change_in_words
from tracepage.reporting.search_index import SearchIndex
from tracepage.reporting.site import Page
from tracepage.spelling import duration
from tracepage.urls import Folders, Link

_NOTICEABLE_SECONDS = 0.005


class Stat(Struct, frozen=True):
    label: str
    before: object
    after: object


class TimeChange(Struct, frozen=True):
    before: float | None
    after: float | None

    @property
    def by(self) -> float:
        return (self.after or 0) - (self.before or 0)

    @property
    def in_words(self) -> str:
        """The change with its sign, or nothing if it is too small to notice."""
        if abs(self.by) < _NOTICEABLE_SECONDS:
            return ""
        return f"+{duration(self.by)}" if self.by > 0 else f"−{duration(-self.by)}"


class GraphRow(NamedTuple):
    """A graph that changed. The fields are those of `diff.json`."""

    function: str
    before: str
    after: str
    page: str


class LoneRow(NamedTuple):
    """A graph that only one run has. The fields are those of `diff.json`."""

    function: str
    compile: str
    page: str


class LostRow(NamedTuple):
    """A cache entry that no longer served. The fields are those of `diff.json`."""

    compile: str
    cache: str
    reasons: list[str]
    page: str


class FunctionRow(Struct, frozen=True):
    example: Chip
    place: Frame | None
    compiles: tuple[int, int]
    time: TimeChange


class RunChangesView(Struct, frozen=True):
    meaning: str
    parts: dict[Activity, tuple[float, float]]
    functions: list[tuple[str, RunChange]]
    kernels: list[tuple[str, RunChange]]


class DiffPage(Struct, frozen=True):
    run_time: RunChangesView | None
    changes: Changes
    stats: list[Stat]
    new: FindingList
    fixed: FindingList
    not_reached: FindingList
    no_longer_compiled: FindingList
    not_compared: list[tuple[Link, str]]
    caveats: list[str]
    verdicts: list[tuple[str, str]]
    recounted: list[tuple[Link, int, int]]
    versions: list[Stat]
    config: list[Stat]
    lacks_config: bool
    graphs: list[GraphRow]
    lone_graphs: dict[str, list[LoneRow]]
    maps: dict[str, ProgramMap | None]
    lost_entries: list[LostRow]
    functions: list[FunctionRow]
    phases: dict[Phase, TimeChange]


def folders_of(changes: Changes) -> tuple[Folders, Folders]:
    return Folders(changes.before.is_job, urls.BEFORE), Folders(changes.after.is_job, urls.AFTER)


def diff_pages(changes: Changes) -> tuple[list[Link], list[Page], SearchIndex]:
    """The navigation, the pages and their index."""
    before, after = folders_of(changes)
    new, fixed = Findings(changes.new, after), Findings(changes.fixed, before)
    recounted = Findings([later for _, later in changes.recounted], after).cards
    old_phases, new_phases = changes.before.timing.phases, changes.after.timing.phases
    page = DiffPage(
        run_time=run_changes_view(changes.run_time) if changes.run_time else None,
        changes=changes,
        stats=_stats(changes),
        new=new.as_list(),
        fixed=fixed.as_list(),
        not_reached=Findings(changes.not_reached, before).as_list(),
        no_longer_compiled=Findings(changes.no_longer_compiled, before).as_list(),
        not_compared=[_not_compared(one, after if one.is_in_after else before) for one in changes.one_sided],
        caveats=caveats(changes),
        verdicts=[
            (side, verdict_in_words(analysis.verdict))
            for side, analysis in (("Before", changes.before), ("After", changes.after))
        ],
        recounted=[
            (Link(recounted[later].title, recounted[later].page), earlier.count, later.count)
            for earlier, later in changes.recounted
        ],
        versions=[Stat(*change) for change in changes.versions],
        config=[Stat(name, " and ".join(old), " and ".join(new)) for name, old, new in changes.config],
        lacks_config=not changes.config_is_logged and bool(changes.functions),
        graphs=graph_rows(changes),
        lone_graphs=lone_rows(changes),
        maps={"Before": usual_map(changes.before, before), "After": usual_map(changes.after, after)},
        lost_entries=lost_rows(changes),
        functions=[_function_row(change, after if change.is_in_after else before) for change in changes.functions],
        phases={
            phase: TimeChange(old_phases.get(phase, 0), new_phases.get(phase, 0))
            for phase in Phase
            if phase in old_phases or phase in new_phases
        },
    )
    index = SearchIndex([urls.BEFORE, urls.AFTER])
    index.add_findings([*new.cards.values(), *fixed.cards.values()])
    navigation = [
        Link("Changes", urls.INDEX),
        Link("Before", urls.BEFORE + urls.INDEX),
        Link("After", urls.AFTER + urls.INDEX),
    ]
    return navigation, [Page(urls.INDEX, "diff.html", page), *viewer_pages()], index


def _not_compared(one: OneSided, folders: Folders) -> tuple[Link, str]:
    link = Link(wording_of(one.finding).title, folders.finding_page(one.finding))
    return link, cannot_show(one.why, blind_side(one.is_in_after))


def run_changes_view(changes: RunChanges) -> RunChangesView:
    def named(rows: list[RunChange]) -> list[tuple[str, RunChange]]:
        return [(row.subject if isinstance(row.subject, str) else title_of(row.subject), row) for row in rows]

    return RunChangesView(run_change_in_words(changes), changes.parts, named(changes.functions), named(changes.kernels))


def _stats(changes: Changes) -> list[Stat]:
    old, new = changes.before.totals, changes.after.totals
    stats = [
        Stat("Compile time", duration(old.compile_seconds), duration(new.compile_seconds)),
        Stat("Compiles", old.compiles, new.compiles),
        Stat("Recompiles", old.recompiles, new.recompiles),
        Stat("Graph breaks", old.graph_breaks, new.graph_breaks),
        Stat("Failures", old.failures, new.failures),
    ]
    if changes.before.amount and changes.after.amount:
        amounts = (changes.before.amount, changes.after.amount)
        stats.append(Stat("Operations", *(f"{amount.operations:,}" for amount in amounts)))
    earlier, later = changes.before.section_counts, changes.after.section_counts
    of_sections = [Stat(label, earlier[label], later[label]) for label in earlier if label in later]
    return stats + of_sections if old.compiles or new.compiles else of_sections


def _function_row(change: FunctionChange, folders: Folders) -> FunctionRow:
    chip = chip_of(change.example, folders.of_rank(change.example_rank))
    return FunctionRow(chip, change.example.function.shown_place, change.compiles, TimeChange(*change.seconds))


def _on_rank(title: str, rank: int | None, folders: Folders) -> str:
    return f"{title} on rank {rank}" if folders.is_job else title


def graph_rows(changes: Changes) -> list[GraphRow]:
    return [_graph_row(change, *folders_of(changes)) for change in changes.graphs]


def _graph_row(change: GraphChange | SectionGraphChange, before: Folders, after: Folders) -> GraphRow:
    old_folder, new_folder = before.of_rank(change.ranks.before), after.of_rank(change.ranks.after)
    if isinstance(change, GraphChange):
        title = _on_rank(title_of(change.after.function), change.ranks.after, after)
        row = GraphRow(title, str(change.before.id), str(change.after.id), new_folder + urls.compile_page(change.after))
        old, new = change.before.graph, change.after.graph
    else:
        page = new_folder + urls.graph_page(change.section, change.after)
        row = GraphRow(f"{change.label} graph", change.before[:8] if change.before else "none", change.after[:8], page)
        old, new = change.texts
    return row._replace(page=urls.diff_page(old, new, old_folder, new_folder)) if old and new else row


def lone_rows(changes: Changes) -> dict[str, list[LoneRow]]:
    def row(graph: LoneGraph, folders: Folders) -> LoneRow:
        chip = chip_of(graph.compile, folders.of_rank(graph.rank))
        return LoneRow(_on_rank(chip.title, graph.rank, folders), chip.id, chip.page)

    before, after = folders_of(changes)
    return {
        "added": [row(graph, after) for graph in changes.graphs_added],
        "removed": [row(graph, before) for graph in changes.graphs_removed],
    }


def lost_rows(changes: Changes) -> list[LostRow]:
    _, after = folders_of(changes)
    return [
        LostRow(
            compile=_on_rank(label_of(entry.compile), entry.rank, after),
            cache=entry.cache,
            reasons=why_lost(entry),
            page=after.of_rank(entry.rank) + urls.compile_page(entry.compile),
        )
        for entry in changes.lost_entries
    ]
