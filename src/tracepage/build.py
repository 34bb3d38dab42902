"""The line from logs to a report: find inputs, scan, assemble, analyse, redact, write."""

import tempfile
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from tracepage.analysis import Analysed, analyse_job, analyse_rank
from tracepage.compiles.changes import compare
from tracepage.formats import MARKERS
from tracepage.formats.assembling import assemble, failed_inputs
from tracepage.formats.scanning import ScannedLog, glance, scan
from tracepage.inputs import payloads
from tracepage.inputs.discover import Found, find_logs, nothing_was_read
from tracepage.inputs.runs import Choice
from tracepage.model.analysis import Analysis
from tracepage.model.changes import Changes
from tracepage.model.errors import explained
from tracepage.model.mapping import Map, one_by_one
from tracepage.model.recording import Input
from tracepage.options import Options
from tracepage.output.staging import Target, staged
from tracepage.redaction import Redaction, learn
from tracepage.reporting.writing import write_diff, write_report
from tracepage.workers import working

_WORTH_MORE_PROCESSES = 3_000_000


def load(paths: Sequence[str], options: Options) -> Analysis:
    """The first half of the line, which writes nothing."""
    with explained("read the logs"), tempfile.TemporaryDirectory(prefix="tracepage-") as scratch:
        found = _find(paths, Path(scratch), options)
        with _workers([found], options) as map:
            return _analyse(found, options, map)


def report(paths: Sequence[str], target: Target, options: Options) -> Analysis:
    with staged(target, paths) as staging:
        found = _find(paths, staging.scratch, options)
        sink = staging.sink(found.files)
        with _workers([found], options) as map:
            analysis = _analyse(found, options, map)
            redaction = _redaction([found], [analysis], options, map)
            analysis = redaction.analysis(analysis, map)
            write_report(analysis, sink, map, cleaner=redaction.words, header_html=options.header_html)
        staging.swap(sink)
    return analysis


def diff(before: str, after: str, target: Target, options: Options) -> Changes:
    with staged(target, [before, after]) as staging:
        sides = [_find([path], staging.scratch, options) for path in (before, after)]
        sink = staging.sink(sides[0].files | sides[1].files)
        with _workers(sides, options) as map:
            earlier, later = (_analyse(found, options, map) for found in sides)
            redaction = _redaction(sides, [earlier, later], options, map)
            changes = redaction.changes(compare(earlier, later, payloads.read), map)
            write_diff(changes, sink, map, cleaner=redaction.words)
        staging.swap(sink)
    return changes


def _find(paths: Sequence[str], scratch: Path, options: Options) -> Found:
    return find_logs(paths, scratch, options.choice, markers=MARKERS, glance=glance)


def _workers(runs: list[Found], options: Options) -> AbstractContextManager[Map]:
    logs = [log for found in runs for log in found.logs]
    is_small = sum(log.size for log in logs) < _WORTH_MORE_PROCESSES and len({log.rank for log in logs}) == 1
    return working(processes=1 if is_small else options.processes, executor=options.executor)


def _analyse(found: Found, options: Options, map: Map) -> Analysis:
    size = sum(log.size for log in found.logs)
    logs_by_rank = scan(found.logs, map, on_read=lambda count: options.progress(count, size))
    source_root = None if options.redact_code else options.source_root

    if len(logs_by_rank) > 1 or (options.choice is Choice.EACH_RANK and None not in logs_by_rank):
        analysis = analyse_job(map(partial(_rank_of_a_job, source_root), list(logs_by_rank.items())))
    else:
        recording = assemble(*logs_by_rank.popitem())
        rank, findings = analyse_rank(recording, map, is_one_of_many=False, source_root=source_root)
        analysis = Analysis(ranks=[rank], findings=findings)

    if not any(source.records for source in analysis.inputs):
        raise nothing_was_read(analysis.inputs, found.skipped)
    return replace(analysis, skipped=found.skipped, left_out=found.left_out)


def _rank_of_a_job(source_root: Path | None, task: tuple[int | None, list[ScannedLog]]) -> Analysed | list[Input]:
    """A rank that cannot be read gives its logs with their problems, and does not sink the others."""
    try:
        recording = assemble(*task)
        if not any(source.records for source in recording.inputs):
            return recording.inputs
        return analyse_rank(recording, one_by_one, is_one_of_many=True, source_root=source_root)
    except OSError:
        raise
    except Exception as error:
        return failed_inputs(*task, error)


def _redaction(runs: list[Found], analyses: list[Analysis], options: Options, map: Map) -> Redaction:
    if not (options.redact or options.redact_code or options.redact_words):
        return Redaction()
    logs = [log for found in runs for log in found.logs]
    return learn(logs, analyses, map, words=options.redact_words, hide_code=options.redact_code)
