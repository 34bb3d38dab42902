"""One rank's logs to its pages and its digest. This is what a worker runs."""

import gc
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from tracepage.exports.raw_log import write_raw_log
from tracepage.exports.tlparse import RecordFiles
from tracepage.inputs.log import blocks
from tracepage.model import clock
from tracepage.model.digest import Digest
from tracepage.pipeline.background import background
from tracepage.pipeline.job import Job
from tracepage.pipeline.reading import Progress, read_logs
from tracepage.redaction.raw_log import cleaned_log
from tracepage.store.artifacts import ReportStore, SpoolStore, Store
from tracepage.store.sink import Sink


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
    with _without_garbage_collection(), ExitStack() as stack:
        site = job.site.within(job.home) if job.site and job.home else job.site
        store: Store = stack.enter_context(closing(Store() if site else SpoolStore()))
        tap, copies, words = None, list[Callable[[], None]](), job.privacy.words
        cleaning: Iterable[None] = ()
        if site and not job.privacy.code:
            copy_logs = partial(_copy_logs, job, site.sink)
            if words:  # cleaning takes as long as reading, so it starts now
                cleaning = stack.enter_context(background(copy_logs, job.second_core))
            store = stack.enter_context(closing(ReportStore(site.sink, words.payload if words else None)))
            epoch = clock.epoch_in(next(blocks(job.logs[-1].file), b""))
            tap = RecordFiles(site.sink, job.rank if job.home else None, epoch, words.json if words else None)
            stack.callback(tap.close)
            copies = [tap.finish] if words else [tap.finish, copy_logs]
        recording = read_logs(job, store, tap, progress)
        from tracepage.pipeline.writing import digest_alone, write

        digest = write(job, site, recording, store, copies) if site else digest_alone(job, recording, store)
        list(cleaning)
        return digest


def _copy_logs(job: Job, sink: Sink) -> None:
    if words := job.privacy.words:
        write_raw_log(sink, (cleaned_log(blocks(log.file, size=log.size), words) for log in job.logs))
    elif len(job.logs) == 1 and job.logs[0].repairs:
        write_raw_log(sink, [blocks(job.logs[0].original)])
    else:
        write_raw_log(sink, ((log.file, log.size) for log in job.logs))
