"""One rank's logs to its pages and its digest. This is what a worker runs, so a `Job` can be pickled."""

import gc
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from tracepage.analysis.digest import digest_of
from tracepage.analysis.sources import sources_of
from tracepage.exports.raw_log import write_raw_log
from tracepage.exports.summary import summary_json
from tracepage.exports.tlparse import RecordFiles, write_directory
from tracepage.exports.tlparse_ranks import write_parity
from tracepage.exports.trace import events_of, write_trace
from tracepage.inputs.log import Log, blocks
from tracepage.model import clock
from tracepage.model.digest import Digest, Result
from tracepage.model.recording import Recording
from tracepage.pipeline.background import background
from tracepage.pipeline.options import Options
from tracepage.pipeline.privacy import Privacy
from tracepage.pipeline.reading import Progress, name_compiles, read_logs
from tracepage.redaction.raw_log import cleaned_log
from tracepage.site.engine import Page, Site
from tracepage.site.rank_site import RankSite
from tracepage.store.artifacts import ReportStore, SpoolStore, Store
from tracepage.store.sink import Sink

_PAGES_A_FORK = 1500


@dataclass
class Job:
    logs: list[Log]
    rank: int | None
    slot: int
    home: str
    site: Site | None
    """The top of the report. Without one, nothing is written."""
    options: Options
    privacy: Privacy
    second_core: bool = False
    skipped: list[tuple[str, str]] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """The model has no cycles, and the collector would search it again and again as it grows."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def build_part(job: Job, progress: Progress = None) -> Digest:
    def read(store: Store, tap: RecordFiles | None = None) -> Recording:
        return read_logs(job.logs, job.rank, store, tap, progress, job.second_core)

    with _without_garbage_collection(), ExitStack() as stack:
        if job.site is None:
            store = stack.enter_context(closing(SpoolStore()))
            recording = read(store)
            name_compiles(recording, store, job.home)
            digest = digest_of(recording, store, job.home)
            sources_of(recording, store, digest.findings, []).quote_in(digest.findings)
            return digest
        site = job.site.within(job.home) if job.home else job.site
        if job.privacy.code:
            return _write(job, site, read(Store()), Store(), [])
        words = job.privacy.words
        copy_logs = partial(_copy_logs, job, site.sink)
        # Cleaning takes as long as reading, so it starts now.
        cleaning: Iterable[None] = stack.enter_context(background(copy_logs, job.second_core)) if words else ()
        report_store = stack.enter_context(closing(ReportStore(site.sink, words.payload if words else None)))
        epoch = clock.epoch_in(next(blocks(job.logs[-1].file), b""))
        tap = RecordFiles(site.sink, job.rank if job.home else None, epoch, words.json if words else None)
        recording = read(report_store, stack.enter_context(closing(tap)))
        digest = _write(job, site, recording, report_store, [tap.finish] if words else [tap.finish, copy_logs])
        list(cleaning)
        return digest


def _copy_logs(job: Job, sink: Sink) -> None:
    if words := job.privacy.words:
        write_raw_log(sink, (cleaned_log(blocks(log.file, size=log.size), words) for log in job.logs))
    elif len(job.logs) == 1 and job.logs[0].repairs:
        write_raw_log(sink, [blocks(job.logs[0].original)])
    else:
        write_raw_log(sink, ((log.file, log.size) for log in job.logs))


def _analyse(job: Job, site: Site, recording: Recording, store: Store) -> tuple[Digest, Result]:
    """Adds the pages to `site`. Gives the digest, and the same as seen from the rank's own folder."""
    name_compiles(recording, store, job.home)
    digest = digest_of(recording, store, job.home, for_diff=job.options.for_diff)
    pages = RankSite(recording, store, digest.findings)
    if job.options.source_root and not job.privacy.code:
        pages.sources.read_from_disk(
            job.options.source_root, job.privacy.words.source_file if job.privacy.words else str
        )
    pages.sources.quote_in(digest.findings)
    findings = [replace(finding, home="") for finding in digest.findings]
    own = Result([replace(digest, home="")], findings, job.skipped, job.left_out)
    pages.write(site, own)
    return digest, own


def _write(job: Job, site: Site, recording: Recording, store: Store, copies: list[Callable[[], None]]) -> Digest:
    # Copying files needs no lock, and the analysis leaves the second core free.
    with ThreadPoolExecutor(1) as copier:
        copied = copier.map(lambda copy: copy(), copies)
        recording = job.privacy.recording(recording)
        digest, own = _analyse(job, site, recording, store)
        list(copied)

    def export() -> None:
        write_trace(site.sink, events_of(recording, digest.findings, job.slot, job.home))
        write_directory(site.sink, recording)
        site.sink.write("summary.json", summary_json(own))
        if job.home:
            write_parity(site.sink, digest)

    # A fork comes to copy all the memory that either side touches, so a large model is shared a part at a time.
    is_small = len(site.pending) <= _PAGES_A_FORK
    for at in range(0, len(site.pending), _PAGES_A_FORK):
        _render(site, site.pending[at : at + _PAGES_A_FORK], job.second_core, export if is_small else None)
    site.pending.clear()
    if not is_small:
        export()
    return digest


def _render(site: Site, pages: list[Page], second_core: bool, meanwhile: Callable[[], None] | None) -> None:
    writing: Iterator[None]
    with background(lambda: site.render(pages[::2]), second_core) as writing:
        site.render(pages[1::2])
        if meanwhile:
            meanwhile()
        list(writing)
