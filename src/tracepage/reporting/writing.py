"""The write step. Workers copy payloads and render pages, while the caller writes the files about the whole run."""

from contextlib import closing
from functools import partial

import orjson
from msgspec import Struct
from msgspec.structs import replace

from tracepage import urls
from tracepage.inputs.command_file import COMMAND_FILE, command_json
from tracepage.inputs.discover import RAW_CONSOLE
from tracepage.model.analysis import Analysis, Details, Rank
from tracepage.model.changes import Changes
from tracepage.model.mapping import Map, in_batches, one_by_one
from tracepage.model.verdict import Verdict
from tracepage.output.sink import Sink
from tracepage.redaction.words import WordRedactor
from tracepage.reporting.assets import write_assets
from tracepage.reporting.data_files.diff import diff_json
from tracepage.reporting.data_files.probe_files import write_probe_files
from tracepage.reporting.data_files.summary import write_summary
from tracepage.reporting.data_files.tlparse_directory import write_directory
from tracepage.reporting.data_files.tlparse_ranks import RankFiles, write_parity
from tracepage.reporting.data_files.trace import join_traces, write_trace
from tracepage.reporting.live import stamp_tag, write_stamp
from tracepage.reporting.log_copies import Copies
from tracepage.reporting.packs import write_data
from tracepage.reporting.pages.diff import diff_pages
from tracepage.reporting.pages.job import divergences_by_rank, job_pages
from tracepage.reporting.pages.rank import rank_pages
from tracepage.reporting.site import Site, write_pages

_PAGES_IN_A_BATCH = 50


class _InAJob(Struct, frozen=True):
    position: int
    divergences: list[urls.Link]


def write_report(
    analysis: Analysis,
    sink: Sink,
    map: Map,
    *,
    cleaner: WordRedactor | None,
    header_html: str,
    stamp: str,
    begun: Copies | None,
) -> None:
    """With a `stamp`, open pages reload once a report with another stamp has replaced this one."""
    write_assets(sink)
    write_stamp(sink, analysis, stamp)
    if stamp:
        header_html += stamp_tag(analysis, stamp)
    site = Site(sink, header_html)
    _write_run(analysis, site, map, cleaner, begun)
    if analysis.patched:
        _write_run(analysis.patched, site.within(urls.PATCHED), map, cleaner)


def write_diff(changes: Changes, sink: Sink, map: Map, *, cleaner: WordRedactor | None) -> None:
    write_assets(sink)
    site = Site(sink)
    _write_run(changes.before, site.within(urls.BEFORE), map, cleaner)
    _write_run(changes.after, site.within(urls.AFTER), map, cleaner)
    navigation, pages, index = diff_pages(changes)
    write_pages(replace(site, navigation=navigation), pages)
    index.write(sink, {})
    sink.write("diff.json", diff_json(changes))


def _write_run(
    analysis: Analysis, site: Site, map: Map, cleaner: WordRedactor | None, begun: Copies | None = None
) -> None:
    if analysis.verdict.command:
        site.sink.write(COMMAND_FILE, command_json(analysis.verdict.command))
    if analysis.fix and analysis.fix.patch:
        site.sink.write(urls.PATCH, analysis.fix.patch.encode(errors="replace"))
    if not analysis.comparison:
        copies = begun or Copies(site.sink, map, cleaner)
        _write_rank(analysis, analysis.ranks[0].details.open(), site, map, copies, in_a_job=None)
        return
    divergences = divergences_by_rank(analysis)
    tasks = [(rank, _InAJob(position, divergences[rank.number])) for position, rank in enumerate(analysis.ranks)]
    written = map(partial(_write_rank_of_a_job, site, cleaner, analysis.verdict), tasks)
    navigation, pages, index = job_pages(analysis, analysis.comparison)
    write_pages(replace(site, navigation=navigation), pages)
    index.write(site.sink, {})
    write_summary(site.sink, analysis)
    with closing(RankFiles(site.sink)) as files:
        for rank, _ in zip(analysis.ranks, written, strict=True):
            files.add(rank)
        files.finish()
    join_traces(site.sink, analysis)


def _write_rank_of_a_job(
    site: Site, cleaner: WordRedactor | None, verdict: Verdict, task: tuple[Rank, _InAJob]
) -> None:
    rank, in_a_job = task
    details, own_site = rank.details.open(), site.within(urls.rank_folder(rank.number))
    alone = Analysis(ranks=[rank], findings=details.findings, verdict=verdict)
    copies = Copies(own_site.sink, one_by_one, cleaner, is_in_a_job=True)
    _write_rank(alone, details, own_site, one_by_one, copies, in_a_job=in_a_job)
    write_parity(own_site.sink, rank)


def _write_rank(
    analysis: Analysis, details: Details, site: Site, map: Map, copies: Copies, *, in_a_job: _InAJob | None
) -> None:
    """`analysis` is of this rank alone."""
    sink, recording = site.sink, details.recording
    folder = urls.rank_folder(recording.rank) if in_a_job else ""

    graphs = (graph for outline in analysis.ranks[0].outlines for graph in outline.graphs or ())
    copies.begin_raw_log(recording.raw_logs)
    copies.begin_records(recording)
    copies.begin_artifacts([graph.artifact for graph in graphs if graph.artifact])

    navigation, pages, index = rank_pages(analysis, details, folder, in_a_job.divergences if in_a_job else None)
    site = replace(site, navigation=navigation)
    small_pages = [page for page in pages if not page.is_of_the_whole]
    rendering = map(partial(write_pages, site), in_batches(small_pages, _PAGES_IN_A_BATCH))

    write_pages(site, [page for page in pages if page.is_of_the_whole])
    index.write(sink, copies.pack_of)
    for section in details.sections:
        if data := section.browser_data():
            write_data(sink, section.name, [orjson.dumps(data, default=list)])
    write_trace(sink, details, in_a_job.position if in_a_job else 0, folder)
    write_directory(sink, recording)
    if recording.console:
        sink.write(RAW_CONSOLE, "".join(recording.console).encode(errors="replace"))
    write_probe_files(sink, recording, analysis.measurement, copies.cleaner)
    write_summary(sink, analysis)
    list(rendering)
    copies.finish()
