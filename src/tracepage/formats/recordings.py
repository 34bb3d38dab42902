"""The assemble step: the scans of one rank, in order, to its recording."""

from tracepage.formats import MARKERS, format_of, torch_trace
from tracepage.formats.interface import MOST_PROBLEMS, Complaint, Format, Notes, Reading
from tracepage.formats.scanning import ScannedLog
from tracepage.inputs import payloads
from tracepage.inputs.log import lines_at, whole
from tracepage.model.compile import Status
from tracepage.model.recording import CONSOLE, PROBE, PROFILE, Input, Problem, RawLog, Recording
from tracepage.model.text import Public
from tracepage.spelling import plural


def assemble(rank: int | None, logs: list[ScannedLog], *, is_live: bool = False) -> Recording:
    for scan in (scan for log in logs for scans in log.scans.values() for scan in scans):
        if scan.error:
            raise scan.error
    readings = [
        Reading(_input(log, format), scans, log.log.was_asked_for)
        for log in logs
        for format, scans in log.scans.items()
    ]
    inputs = [reading.input for reading in readings]
    if rank is None:
        own = (one.input for one in readings if one.input.format != PROFILE and not _may_be_foreign(one, readings))
        rank = next((one.rank for one in own if one.rank is not None), None)
    recording = Recording(rank=rank, inputs=inputs, raw_logs=raw_logs_of(logs))
    for format, its_readings in _by_format(readings).items():
        format.assemble(recording, its_readings, payloads.read)
    for compile in (*recording.compiles, *recording.without_id):
        if is_live and compile.status is Status.UNFINISHED and not compile.was_interrupted:
            compile.status = Status.RUNNING
    return recording


def _by_format(readings: list[Reading]) -> dict[Format, list[Reading]]:
    """In the order in which the formats are assembled."""
    names = {reading.input.format for reading in readings}
    by_format: dict[Format, list[Reading]] = {format_of(name): [] for name in MARKERS if name in names}
    for reading in readings:
        by_format[format_of(reading.input.format)].append(reading)
    return by_format


def _may_be_foreign(reading: Reading, readings: list[Reading]) -> bool:
    has_records = any(one.input.format == torch_trace.READER.name for one in readings)
    return has_records and reading.input.format == CONSOLE and not reading.was_asked_for


def raw_logs_of(logs: list[ScannedLog]) -> list[RawLog]:
    """tlparse reads `raw.log`, so profiles and journals stay out of it, as does console text beside records."""
    logs = [log for log in logs if log.scans.keys().isdisjoint((PROFILE, PROBE))]
    has_records = any(torch_trace.READER.name in log.scans for log in logs)
    return [_raw_log(log) for log in logs if not (has_records and log.log.formats == (CONSOLE,))]


def _raw_log(log: ScannedLog) -> RawLog:
    unrepaired = whole(log.log.original) if log.log.repairs and log.is_whole else None
    return RawLog(log.stretches, has_records=torch_trace.READER.name in log.scans, unrepaired=unrepaired)


def failed_inputs(rank: int | None, logs: list[ScannedLog], error: Exception) -> list[Input]:
    message = f"tracepage failed on this rank ({type(error).__name__}); name it alone for the details"
    return [Input(log.log.path, log.log.formats[0], rank, problems=[Problem(None, Public(message))]) for log in logs]


def _input(scanned: ScannedLog, format: Public) -> Input:
    log, notes = scanned.log, [scan.notes for scan in scanned.scans[format]]
    logged_rank = next((rank for part in notes for rank in part.ranks), None)
    source = Input(
        path=log.path,
        format=format,
        rank=logged_rank if scanned.rank is None else scanned.rank,
        records=sum(part.records for part in notes),
        problems=_problems(scanned, notes),
        repairs=list(dict.fromkeys(repair for part in notes for repair in part.repairs)),
        command=log.command,
    )
    if format == log.formats[0]:
        source.repairs[:0] = log.repairs
        if log.damage:
            original = whole(log.original)
            source.problems.append(Problem(lines_at(original, [original.end])[original.end], log.damage))
    return source


def _problems(log: ScannedLog, notes: list[Notes]) -> list[Problem]:
    complaints = [complaint for part in notes for complaint in part.complaints]
    if unproven := [offset for part in notes for offset in part.unproven]:
        message = f"indentation was lost in {plural(len(unproven), 'payload')} from here on; kept as found"
        complaints.append(Complaint(unproven[0], 0, Public(message), is_a_loss=False))
    if len(log.scans) == 1:
        complaints += [
            Complaint(
                text.offset,
                0,
                Public(f"skipped {plural(text.lines, 'line')} of text that is no record"),
                text.is_of_a_record,
            )
            for part in notes
            for text in part.other_text
        ]
    complaints = sorted(complaints)[: MOST_PROBLEMS + 1]
    lines = lines_at(log.log.content, {complaint.offset for complaint in complaints})
    problems = [
        Problem(lines[offset] + further, message, is_a_loss) for offset, further, message, is_a_loss in complaints
    ]
    if len(problems) > MOST_PROBLEMS:
        problems[-1] = Problem(problems[-1].line, Public("from here on, further problems are not listed"))
    return problems
