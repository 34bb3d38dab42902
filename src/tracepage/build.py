"""The line from logs to a report: find inputs, scan, assemble, analyse, redact, write."""

import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from tracepage.analysis import Analysed, analyse_job, analyse_rank
from tracepage.comparison.changes import compare
from tracepage.diagnosis.verdict import verdict_on
from tracepage.formats import MARKERS
from tracepage.formats.recordings import assemble, failed_inputs, raw_logs_of
from tracepage.formats.scanning import ScannedLog, glance, scan
from tracepage.inputs import payloads
from tracepage.inputs.discover import Inputs, find_logs, nothing_was_read
from tracepage.inputs.runs import Choice
from tracepage.inputs.source_files import SourceAccess
from tracepage.model.analysis import Analysis
from tracepage.model.changes import Changes
from tracepage.model.errors import explained
from tracepage.model.mapping import Map, one_by_one
from tracepage.model.recording import Input, Recording
from tracepage.options import Options
from tracepage.output.staging import Target, staged
from tracepage.redaction import Redaction, learn
from tracepage.reporting.log_copies import Copies
from tracepage.workers import working

_BYTES_WORTH_A_PROCESS = 1_500_000


def load(paths: Sequence[str], options: Options) -> Analysis:
    """The first half of the line, which writes nothing."""
    with explained("read the logs"), tempfile.TemporaryDirectory(prefix="tracepage-") as scratch:
        inputs = _find(paths, Path(scratch), options)
        with _workers([inputs], options) as map:
            return _analyse(inputs, options, map)


def load_redacted(paths: Sequence[str], options: Options) -> Analysis:
    with explained("read the logs"), tempfile.TemporaryDirectory(prefix="tracepage-") as scratch:
        inputs = _find(paths, Path(scratch), options)
        analysis = _analyse(inputs, options, one_by_one)
        return _redaction([inputs], [analysis], options, one_by_one).analysis(analysis, one_by_one)


def report(
    paths: Sequence[str], target: Target, options: Options, tell: Callable[[Analysis], object] = lambda analysis: None
) -> Analysis:
    """`tell` is called as soon as the findings are known, so that they do not wait for the pages."""
    from tracepage.reporting.writing import write_report  # slow to import, and `load` has no need of it

    with staged(target, paths) as staging:
        inputs = _find(paths, staging.scratch, options)
        sink = staging.sink(inputs.files)
        with _workers([inputs], options) as map:
            # What is to be redacted is known only after the analysis.
            copies = None if options.redacts else Copies(sink, map)
            analysis = _analyse(inputs, replace(options, patched_files={}), map, copies)
            if inputs.patched:
                analysis.patched = _analyse(Inputs(inputs.patched, [], [], {}), options, map)
            redaction = _redaction([inputs], [analysis], options, map)
            if redaction.words:
                target.check_what_is_kept(redaction.words.data)
            analysis = redaction.analysis(analysis, map)
            tell(analysis)
            stamp = str(time.time_ns()) if options.is_live else ""
            write_report(
                analysis, sink, map, cleaner=redaction.words, header_html=options.header_html, stamp=stamp, begun=copies
            )
        staging.swap(sink)
    return analysis


def diff(before: str, after: str, target: Target, options: Options) -> Changes:
    from tracepage.reporting.writing import write_diff

    with staged(target, [before, after]) as staging:
        sides = [_find([path], staging.scratch, options) for path in (before, after)]
        sink = staging.sink(sides[0].files | sides[1].files)
        with _workers(sides, options) as map:
            earlier, later = (_analyse(inputs, options, map) for inputs in sides)
            redaction = _redaction(sides, [earlier, later], options, map)
            if redaction.words:
                target.check_what_is_kept(redaction.words.data)
            changes = redaction.changes(compare(earlier, later, payloads.read), map)
            write_diff(changes, sink, map, cleaner=redaction.words)
        staging.swap(sink)
    return changes


def _find(paths: Sequence[str], scratch: Path, options: Options) -> Inputs:
    return find_logs(paths, scratch, options.choice, markers=MARKERS, glance=glance)


def _workers(runs: list[Inputs], options: Options) -> AbstractContextManager[Map]:
    logs = [log for inputs in runs for log in inputs.logs]
    useful = max(sum(log.size for log in logs) // _BYTES_WORTH_A_PROCESS, len({log.rank for log in logs}))
    return working(processes=min(useful, options.processes), executor=options.executor)


def _analyse(inputs: Inputs, options: Options, map: Map, copies: Copies | None = None) -> Analysis:
    size = sum(log.size for log in inputs.logs)
    logs_by_rank = scan(
        inputs.logs,
        map,
        on_read=lambda count: options.progress(count, size),
        is_live=options.is_live,
        earlier=options.earlier_scans,
    )
    is_live = options.is_live

    if len(logs_by_rank) > 1 or (options.choice is Choice.EACH_RANK and None not in logs_by_rank):
        outcomes = map(partial(_rank_of_a_job, options.sources, is_live), list(logs_by_rank.items()))
        logs_by_rank.clear()  # so that each rank's scans are let go once it is analysed
        analysis = analyse_job(outcomes, is_live=is_live)
    else:
        recording = _assembled(*logs_by_rank.popitem(), copies, is_live=is_live)
        rank, findings = analyse_rank(recording, map, is_one_of_many=False, sources=options.sources)
        analysis = Analysis(ranks=[rank], findings=findings)

    if not any(source.records for source in analysis.inputs):
        raise nothing_was_read(analysis.inputs, inputs.skipped)
    analysis = replace(analysis, skipped=inputs.skipped, left_out=inputs.left_out)
    is_one_named_log = len(analysis.ranks) == 1 and all(log.named for log in inputs.logs)
    return replace(analysis, verdict=verdict_on(analysis, is_one_named_log=is_one_named_log, is_live=is_live))


def _assembled(rank: int | None, logs: list[ScannedLog], copies: Copies | None, *, is_live: bool) -> Recording:
    """One process assembles and analyses a rank, so the others are given what they can copy meanwhile."""
    if copies:
        copies.begin_raw_log(raw_logs_of(logs))
    recording = assemble(rank, logs, is_live=is_live)
    if copies:
        copies.begin_records(recording)
    return recording


def _rank_of_a_job(
    sources: SourceAccess, is_live: bool, task: tuple[int | None, list[ScannedLog]]
) -> Analysed | list[Input]:
    """A rank that cannot be read gives its logs with their problems, and does not sink the others."""
    try:
        recording = assemble(*task, is_live=is_live)
        if not any(source.records for source in recording.inputs):
            return recording.inputs
        return analyse_rank(recording, one_by_one, is_one_of_many=True, sources=sources)
    except OSError:
        raise
    except Exception as error:
        return failed_inputs(*task, error)


def _redaction(runs: list[Inputs], analyses: list[Analysis], options: Options, map: Map) -> Redaction:
    if not options.redacts:
        return Redaction()
    logs = [log for inputs in runs for log in (*inputs.logs, *inputs.patched)]
    return learn(logs, analyses, map, words=options.redact_words, hide_code=options.redact_code)
