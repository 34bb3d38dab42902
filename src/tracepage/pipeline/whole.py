"""A whole run: finds its logs, has each rank built, and merges what comes back."""

import os
import shutil
import signal
from collections.abc import Generator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from tracepage.analysis.findings import Merger, by_importance, sign
from tracepage.analysis.ranks import divergence
from tracepage.analysis.ranks.checks import sequence_of
from tracepage.analysis.ranks.comparison import Comparison
from tracepage.exports.summary import summary_json
from tracepage.exports.tlparse_ranks import RankFiles
from tracepage.exports.trace import join_traces
from tracepage.inputs.discover import HOW_TO_RECORD, Discovery
from tracepage.inputs.log import Log
from tracepage.inputs.ranks import by_rank, split_by_rank
from tracepage.inputs.runs import Choice, choose
from tracepage.model.digest import Digest, Result
from tracepage.model.errors import TracepageError
from tracepage.pipeline.options import Options, Workers
from tracepage.pipeline.part import Job, build_part
from tracepage.pipeline.privacy import Privacy
from tracepage.readers import MARKERS
from tracepage.readers.torch_trace.reader import SeveralRanks
from tracepage.site.engine import Site
from tracepage.site.job_site import write_job_site

_WORTH_A_SECOND_CORE = 3_000_000


@dataclass
class Plan:
    logs: list[Log]
    left_out: list[str]
    discovery: Discovery
    options: Options

    @classmethod
    def of(cls, paths: Sequence[str], scratch: Path, options: Options) -> "Plan":
        discovery = Discovery(MARKERS, scratch)
        logs, left_out = choose(discovery.find(paths), options.choice)
        return cls(logs, [log.path for log in left_out], discovery, options)

    def privacy(self, *others: "Plan") -> Privacy:
        plans = (self, *others)
        paths = [path for plan in plans for path in (*plan.left_out, *(path for path, _ in plan.discovery.skipped))]
        return Privacy.learn([log for plan in plans for log in plan.logs], paths, self.options)


def build(plan: Plan, site: Site | None, privacy: Privacy, workers: Workers) -> Result:
    before = set(os.listdir(site.sink.root)) if site else set()
    try:
        result = _build(plan, site, privacy, workers)
    except SeveralRanks:
        # Searching every log for this beforehand would slow all the others down.
        if site:
            for entry in (site.sink.root / name for name in set(os.listdir(site.sink.root)) - before):
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
            site = replace(site, sink=replace(site.sink, _folders=set()))
        logs = [share for log in plan.logs for share in split_by_rank(log, plan.discovery.new_file)]
        result = _build(replace(plan, logs=logs), site, privacy, workers)
    if not any(source.records for source in result.inputs):
        problems = [f"{one.path}:{line}: {message}." for one in result.inputs for line, message in one.problems[:3]]
        problems += [f"{path}: {reason}." for path, reason in result.skipped[:5]]
        raise TracepageError("\n".join(["no record could be read.", *problems[:10], HOW_TO_RECORD]))
    return result


def _build(plan: Plan, site: Site | None, privacy: Privacy, workers: Workers) -> Result:
    grouped = by_rank(plan.logs)
    skipped = [
        (privacy.path(path), reason.partition(" (")[0] if privacy.words else reason)
        for path, reason in plan.discovery.skipped
    ]
    left_out = list(map(privacy.path, plan.left_out))
    size = sum(log.size for log in plan.logs)

    def progress(count: int) -> None:
        if workers.progress:
            workers.progress(count, size)

    if len(grouped) == 1 and (plan.options.choice is not Choice.EACH_RANK or None in grouped):
        second_core = size > _WORTH_A_SECOND_CORE and (workers.jobs or usable_cores()) > 1
        only = Job(plan.logs, next(iter(grouped)), 0, "", site, plan.options, privacy, second_core, skipped, left_out)
        digest = build_part(only, progress)
        return Result([digest], digest.findings, skipped, left_out)
    jobs = [
        Job(logs, rank, slot, "no_rank/" if rank is None else f"rank_{rank}/", site, plan.options, privacy)
        for slot, (rank, logs) in enumerate(grouped.items())
    ]
    result = Result([], [], skipped, left_out)
    merger, sequences, interned = Merger(), set(), {}  # type: ignore[var-annotated]
    with ExitStack() as stack:
        files = site and stack.enter_context(closing(RankFiles(site.sink)))
        for job, digest_or_reason in zip(jobs, stack.enter_context(closing(_map(jobs, workers))), strict=True):
            progress(sum(log.size for log in job.logs))
            if isinstance(digest_or_reason, str):
                skipped += [(privacy.path(log.path), digest_or_reason) for log in job.logs]
                continue
            digest = digest_or_reason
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
        join_traces(site.sink, result.digests, divergences)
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


def _build_rank(job: Job) -> Digest | str:
    """A rank that cannot be read gives the reason, and does not sink the others."""
    try:
        digest = build_part(job)
        if any(source.records for source in digest.inputs):
            return digest
        reason = "none of its records could be read"
    except (SeveralRanks, OSError):
        raise
    except Exception as error:
        reason = f"tracepage failed on it ({type(error).__name__}); name it alone for the details"
    if job.site:
        shutil.rmtree(job.site.sink.root / job.home, ignore_errors=True)
    return reason


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _map(jobs: list[Job], workers: Workers) -> Generator[Digest | str, None, None]:
    count = min(workers.jobs or usable_cores(), len(jobs))
    if workers.executor is None and count == 1:
        yield from map(_build_rank, jobs)
        return
    from concurrent.futures import ProcessPoolExecutor, wait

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
