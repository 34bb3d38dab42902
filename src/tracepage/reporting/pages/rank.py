"""All the pages of one rank, which may be the whole report."""

from msgspec import Struct
from msgspec.structs import replace

from tracepage import urls
from tracepage.model.analysis import Analysis, Config, ConfigValue, Details, Rank
from tracepage.model.compile import Compile, CompileSummary, Records
from tracepage.model.recording import Process
from tracepage.model.sections import Section
from tracepage.model.stack import Frame
from tracepage.reporting.pages.common import Chip, chip_of
from tracepage.reporting.pages.compiles import MetricsListing, compile_pages, listings_of
from tracepage.reporting.pages.failures import failure_rows
from tracepage.reporting.pages.findings import Findings
from tracepage.reporting.pages.kernels import kernel_pages
from tracepage.reporting.pages.overview import Overview, overview_of
from tracepage.reporting.pages.program_map import map_of
from tracepage.reporting.pages.provenance import provenance_pages
from tracepage.reporting.pages.sections import graph_links, section_pages
from tracepage.reporting.pages.sources import source_pages
from tracepage.reporting.pages.stages import FileGroup, in_pipeline_order
from tracepage.reporting.pages.tools import timeline_page, viewer_pages
from tracepage.reporting.pages.trie import TrieRow, trie_rows
from tracepage.reporting.search_index import SearchIndex
from tracepage.reporting.site import Page
from tracepage.urls import Link


class CompileRow(Struct, frozen=True):
    anchor: str
    compile: Chip
    place: Frame | None
    seconds: float | None


class FrontPage(Struct, frozen=True):
    overview: Overview
    sections: list[Section]
    compiles: list[CompileRow]
    trie: list[TrieRow]
    divergences: list[Link] | None


class ConfigRow(Struct, frozen=True):
    value: str
    examples: list[Chip]
    in_all: int | None
    """The number of compiles with this value, if there are more than the examples."""


class ConfigPage(Struct, frozen=True):
    differing: dict[str, list[ConfigRow]]
    same: tuple[tuple[str, str], ...]


class LooseRecords(Struct, frozen=True):
    pid: int | None
    records: Records
    files: list[FileGroup]
    listings: list[MetricsListing]
    work: list[Compile]


def rank_pages(
    analysis: Analysis, details: Details, folder: str, divergences: list[Link] | None
) -> tuple[list[Link], list[Page], SearchIndex]:
    """The navigation, the pages and their index.

    `analysis` is of this rank alone. `divergences` links to how the rank differs from its job, if it is in one.
    """
    rank, recording, index = analysis.ranks[0], details.recording, SearchIndex()
    findings = Findings(details.findings, urls.Folders(), analysis)
    index.add_findings(findings.cards.values())
    front = FrontPage(
        overview=overview_of(analysis, findings, map_of(details), is_part_of_a_job=bool(folder)),
        sections=details.sections,
        compiles=list(map(_compile_row, rank.compiles)),
        divergences=divergences,
        trie=list(trie_rows(recording.compiles)),
    )
    provenance, related = provenance_pages(rank, details)
    kernel_page, kernel_tables = kernel_pages(rank, details.tunings, index)
    related += [link for section in details.sections for link in graph_links(section)]
    pages = [
        Page(urls.INDEX, "index.html", front, is_of_the_whole=True),
        *findings.pages(),
        *provenance,
        kernel_page,
        *compile_pages(details.families, findings, index, related=related, kernels=kernel_tables),
    ]
    for section, outline in zip(details.sections, rank.outlines, strict=True):
        pages += section_pages(section, outline, index)
    pages += source_pages(details.sources, findings, index)
    pages += [Page(urls.FAILURES, "failures.html", failure_rows(recording)), timeline_page(folder)]
    if details.vllm:
        pages.append(Page(urls.VLLM, "vllm.html", details.vllm))
    pages += viewer_pages()

    has_config = bool(details.config.same or details.config.differing)
    if has_config:
        pages.append(Page(urls.CONFIG, "config.html", _config_page(details.config)))
    loose = [process for process in recording.processes if _has_something_to_show(process)]
    if loose:
        pages.append(Page(urls.LOOSE, "loose.html", list(map(_loose_records, loose))))
        artifacts = [artifact for process in loose for artifact in process.loose.artifacts]
        index.add_artifacts(artifacts, title="Other records", page=urls.LOOSE)
    return _navigation(rank, details, has_config=has_config, has_loose=bool(loose)), pages, index


def _navigation(rank: Rank, details: Details, *, has_config: bool, has_loose: bool) -> list[Link]:
    """Links to the pages for which the logs have something to show."""
    recording = details.recording
    has_times = any(owner.spans or owner.forward for owner in recording.owners())
    is_filled = {
        Link("Overview", urls.INDEX): True,
        Link("Failures and restarts", urls.FAILURES): rank.was_traced,
        Link("vLLM", urls.VLLM): details.vllm,
        **{Link(section.label, urls.section_page(section.name)): True for section in details.sections},
        Link("Timeline", urls.TIMELINE): has_times or details.sections or details.calls,
        Link("Kernels", urls.KERNELS): rank.kernels,
        Link("Source", urls.SOURCES): details.sources,
        Link("Provenance", urls.PROVENANCE): recording.compiles or details.provenance or rank.kernels,
        Link("Config", urls.CONFIG): has_config,
        Link("Other records", urls.LOOSE): has_loose,
    }
    return [link for link in is_filled if is_filled[link]]


def _compile_row(compile: CompileSummary) -> CompileRow:
    without_rank = compile.key.rpartition(":")[2]
    return CompileRow(f"[{without_rank}]", chip_of(compile), compile.function.shown_place, compile.seconds)


def _config_page(config: Config) -> ConfigPage:
    def row(value: ConfigValue) -> ConfigRow:
        has_more = value.compiles > len(value.examples)
        return ConfigRow(value.json, list(map(chip_of, value.examples)), value.compiles if has_more else None)

    differing = {name: list(map(row, values)) for name, values in config.differing.items()}
    return ConfigPage(differing, same=tuple(sorted(config.same.items())))


def _has_something_to_show(process: Process) -> bool:
    loose = process.loose
    shapes = loose.inputs or loose.symbols or loose.specializations or loose.shape_guards
    return bool(loose.artifacts or loose.links or loose.forward or process.without_id or shapes)


def _loose_records(process: Process) -> LooseRecords:
    shown = replace(process.loose, spans=[], caches=[])
    return LooseRecords(process.pid, shown, in_pipeline_order(shown, {}), listings_of(shown), process.without_id)
