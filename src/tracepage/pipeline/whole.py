"""A whole run: finds its logs, has each rank built, and merges what comes back."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tracepage.inputs.discover import HOW_TO_RECORD, Discovery
from tracepage.inputs.log import Log
from tracepage.inputs.ranks import by_rank, split_by_rank
from tracepage.inputs.runs import Choice, choose
from tracepage.model.digest import Result
from tracepage.model.errors import TracepageError
from tracepage.pipeline.job import Job
from tracepage.pipeline.options import Options, Workers
from tracepage.pipeline.part import build_part
from tracepage.pipeline.privacy import Privacy
from tracepage.readers import MARKERS
from tracepage.readers.torch_trace.reader import SeveralRanks
from tracepage.site.folder import Site
from tracepage.store.sink import Sink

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
            site = replace(site, sink=Sink(site.sink.root, site.sink.mode))
        logs = [share for log in plan.logs for share in split_by_rank(log, plan.discovery.new_file)]
        try:
            result = _build(replace(plan, logs=logs), site, privacy, workers)
        except SeveralRanks:
            raise TracepageError(
                "a log holds several ranks, and is too tangled to take apart. Name each rank's own log."
            ) from None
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
        second_core = size > _WORTH_A_SECOND_CORE and workers.count > 1
        only = Job(plan.logs, next(iter(grouped)), 0, "", site, plan.options, privacy, second_core, skipped, left_out)
        digest = build_part(only, progress)
        return Result([digest], digest.findings, skipped, left_out)
    jobs = [
        Job(logs, rank, slot, "no_rank/" if rank is None else f"rank_{rank}/", site, plan.options, privacy)
        for slot, (rank, logs) in enumerate(grouped.items())
    ]
    from tracepage.pipeline.ranks import build_ranks  # most runs have no need of it, and start sooner without

    return build_ranks(jobs, Result([], [], skipped, left_out), workers, progress)
