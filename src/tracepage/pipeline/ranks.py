"""A run of many ranks: each is built by a worker, and their digests are merged."""

import shutil
import signal
from collections.abc import Callable, Generator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, wait
from contextlib import ExitStack, closing

from tracepage.analysis.findings import Merger, by_importance, sign
from tracepage.analysis.ranks import divergence
from tracepage.analysis.ranks.checks import sequence_of
from tracepage.analysis.ranks.comparison import Comparison
from tracepage.exports.summary import summary_json
from tracepage.exports.tlparse_ranks import RankFiles
from tracepage.exports.trace import join_traces
from tracepage.model.digest import Digest, Result
from tracepage.model.errors import TracepageError
from tracepage.model.recording import Input, Problem
from tracepage.pipeline.job import Job
from tracepage.pipeline.options import Workers
from tracepage.pipeline.part import build_part
from tracepage.readers.torch_trace.reader import SeveralRanks
from tracepage.site.job_site import write_job_site


def build_ranks(jobs: list[Job], result: Result, workers: Workers, progress: Callable[[int], None]) -> Result:
    """Fills `result`, and writes the top of the report."""
    site = jobs[0].site
    merger, sequences, interned = Merger(), set[object](), dict[object, object]()
    with ExitStack() as stack:
        files = site and stack.enter_context(closing(RankFiles(site.sink)))
        for job, outcome in zip(jobs, stack.enter_context(closing(_map(jobs, workers))), strict=True):
            progress(sum(log.size for log in job.logs))
            if isinstance(outcome, list):
                result.unreadable += outcome
                continue
            digest = outcome
            result.digests.append(digest)
            merger.add(digest.findings)
            if files:
                files.add(digest)
            _shrink(digest, sequences, interned)
        if files:
            files.finish()
    comparison = Comparison(result.digests)
    divergences = sign(list(divergence.find(comparison)))
    result.findings = by_importance(divergences + merger.findings)
    if site:
        write_job_site(site, result, comparison, divergences)
        join_traces(site.sink, result.digests, divergences, {job.rank: job.slot for job in jobs})
        site.sink.write("summary.json", summary_json(result))
    return result


def _shrink(digest: Digest, sequences: set[object], interned: dict[object, object]) -> None:
    """Ranks are mostly alike, so that memory need hardly grow with their number."""
    if (sequence := sequence_of(digest)) in sequences:
        digest.findings = []
    sequences.add(sequence)
    for graph in (graph for brief in digest.compiles for graph in brief.graphs):
        for part in ("schedule", "emitted", "operations"):
            setattr(graph, part, interned.setdefault(getattr(graph, part), getattr(graph, part)))


def _build_rank(job: Job) -> Digest | list[Input]:
    """A rank that cannot be read gives its logs with their problems, and does not sink the others."""
    try:
        digest = build_part(job)
        if any(source.records for source in digest.inputs):
            return digest
        inputs = digest.inputs
    except (SeveralRanks, OSError):
        raise
    except Exception as error:
        problem = Problem(
            None, f"tracepage failed on this rank ({type(error).__name__}); name it alone for the details"
        )
        inputs = [Input(job.privacy.path(log.path), log.formats[0], job.rank, problems=[problem]) for log in job.logs]
    if job.site:
        shutil.rmtree(job.site.sink.root / job.home, ignore_errors=True)
    return inputs


def _map(jobs: list[Job], workers: Workers) -> Generator[Digest | list[Input], None, None]:
    count = min(workers.count, len(jobs))
    if workers.executor is None and count == 1:
        yield from map(_build_rank, jobs)
        return
    with ExitStack() as stack:
        # Ctrl-C is the parent's to handle.
        executor = workers.executor or stack.enter_context(
            ProcessPoolExecutor(count, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
        )
        waiting = [executor.submit(_build_rank, job) for job in jobs][::-1]
        try:
            while waiting:
                yield waiting[-1].result()
                waiting.pop()
        except BrokenExecutor:
            raise TracepageError("a worker died, perhaps for lack of memory. Try a smaller -j.") from None
        finally:
            # Nothing may still be writing when the caller clears the folder.
            wait([future for future in waiting if not future.cancel()])
