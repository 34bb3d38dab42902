"""From the logs of one rank to its recording."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable

from tracepage.inputs.identify import formats_in
from tracepage.inputs.log import Log, blocks
from tracepage.model.recording import Format, Input, Problem, Recording
from tracepage.model.words import plural
from tracepage.readers import FORMATS, MARKERS, Reader
from tracepage.readers.torch_trace.context import Tap
from tracepage.store.artifacts import Store

Progress = Callable[[int], object] | None


def read_logs(logs: list[Log], rank: int | None, store: Store, tap: Tap | None, progress: Progress) -> Recording:
    recording = Recording(rank)
    readers: dict[Format, Reader] = {}
    for log in logs:
        formats = list(log.formats)
        for position, format in enumerate(formats):
            if format not in readers:
                readers[format] = FORMATS[format].reader(recording, store, tap)
            source = Input(log.path, format, log.rank, repairs=[*log.repairs] if position == 0 else [])
            other_text = readers[format].read(blocks(log.file, None if position else progress, log.size), source)
            if other_text and len(formats) == 1:
                formats += [found for found in formats_in(log.file, MARKERS) if found is not format]
            for line, count in other_text if len(formats) == 1 else ():
                source.complain(line, f"skipped {plural(count, 'line')} of text that is no record")
            source.problems = sorted(_in_original(problem, log) for problem in source.problems)
            if log.damage and position == 0:
                source.complain(1 + sum(block.count(b"\n") for block in blocks(log.original)), log.damage)
            recording.inputs.append(source)
    for reader in readers.values():
        reader.finish()
    if rank is None:
        recording.rank = next((source.rank for source in recording.inputs if source.rank is not None), None)
    return recording


def _in_original(problem: Problem, log: Log) -> Problem:
    if not log.line_map or problem.line is None:
        return problem
    here, there = log.line_map[bisect_right(log.line_map, problem.line, key=lambda pair: pair[0]) - 1]
    return problem._replace(line=problem.line - here + there)


def name_compiles(recording: Recording, store: Store, home: str) -> None:
    """A compile's page stands where tlparse has its metrics page."""
    prefix = "" if not home else "-:" if recording.rank is None else f"r{recording.rank}:"
    seen: Counter[str] = Counter()
    for compile in recording.compiles:
        label = str(compile.id)
        seen[label] += 1
        compile.key = prefix + label + f"~{seen[label]}" * (seen[label] > 1)
        compile.page = f"{compile.id.folder(compile.attempt)}/compilation_metrics_{store.next_number()}.html"
