"""From the recording of one rank to its digest, pages and exports."""

from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from tracepage.analysis.digest import digest_of
from tracepage.analysis.sources import sources_of
from tracepage.exports.summary import summary_json
from tracepage.exports.tlparse import write_directory
from tracepage.exports.tlparse_ranks import write_parity
from tracepage.exports.trace import events_of, write_trace
from tracepage.model.digest import Digest, Result
from tracepage.model.recording import Recording
from tracepage.pipeline.background import background
from tracepage.pipeline.job import Job
from tracepage.site.folder import Page, Site
from tracepage.site.rank_site import RankSite
from tracepage.store.artifacts import Store

_PAGES_A_FORK = 1500


def _name_compiles(recording: Recording, store: Store, home: str) -> None:
    """A compile's page stands where tlparse has its metrics page."""
    prefix = "" if not home else "-:" if recording.rank is None else f"r{recording.rank}:"
    seen: Counter[str] = Counter()
    for compile in recording.compiles:
        label = str(compile.id)
        seen[label] += 1
        compile.key = prefix + label + f"~{seen[label]}" * (seen[label] > 1)
        compile.page = f"{compile.id.folder(compile.attempt)}/compilation_metrics_{store.next_number()}.html"


def digest_alone(job: Job, recording: Recording, store: Store) -> Digest:
    _name_compiles(recording, store, job.home)
    digest = digest_of(recording, store, job.home)
    sources_of(recording, store, digest.findings, []).quote_in(digest.findings)
    return digest


def _analyse(job: Job, site: Site, recording: Recording, store: Store) -> tuple[Digest, Result]:
    """Adds the pages to `site`. Gives the digest, and the same as seen from the rank's own folder."""
    _name_compiles(recording, store, job.home)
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


def write(job: Job, site: Site, recording: Recording, store: Store, copies: list[Callable[[], None]]) -> Digest:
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
