"""Console text by itself, or beside a log of the same run, to which it adds only what the log lacks."""

import re
from collections import defaultdict

from tracepage.compiles.errors import error_line, gist
from tracepage.compiles.noise import without_paths
from tracepage.formats.interface import Reading
from tracepage.formats.torch_console.compiles import process_of
from tracepage.formats.torch_console.messages import Message, excerpt
from tracepage.formats.torch_console.openings import Topic
from tracepage.model.compile import Compile, Records, Status
from tracepage.model.payload import Read
from tracepage.model.reasons import Failure, Setback
from tracepage.model.recording import Gap, Process, Recording, Release
from tracepage.model.stack import Stack, is_under_onnx, user_frame

# Words that came with each release of torch, the newest first.
_SIGNS_OF_A_RELEASE = {
    r"ignore_logging_functions|Encountered graph break when attempting|User stack trace:": (2, 13),
    r"recompile_limit|TORCHDYNAMO_VERBOSE=1 for the internal|Explanation:": (2, 7),
    r"cache_size_limit|L\['|Graph break: ": (2, 1),
}
_LIKELIEST_RELEASE = (2, 7)


def assemble(recording: Recording, readings: list[Reading], read: Read) -> None:
    has_a_log = bool(recording.processes)
    for reading in readings:
        messages: list[Message] = [message for scan in reading.scans for message in scan.content.open()]
        if recording.has_succeeded:
            messages = [
                message for message in messages if not (message.is_of_run_time or message.is_known_by_its_words)
            ]
        if has_a_log or any(message.topic is not Topic.REMARK for message in messages):
            messages = [message for message in messages if message.topic is not Topic.REMARK]
        for own in _by_process(messages):
            if has_a_log:
                _supplement(recording, own if reading.was_asked_for else _borne_out(recording, own))
            else:
                _append(recording, process_of(own))
        if not has_a_log:
            recording.release = max(recording.release, _release(messages))
    if recording.processes and not has_a_log:
        recording.gaps.append(Gap.CONSOLE_ONLY)


def _by_process(messages: list[Message]) -> list[list[Message]]:
    """Groups the messages by process. A message without a prefix goes with the last one that had a prefix."""
    grouped: dict[tuple[int | None, int | None], list[Message]] = defaultdict(list)
    pids: dict[int | None, int | None] = {one.rank: one.head.pid for one in reversed(messages) if one.head.pid}
    for message in messages:
        pids[message.rank] = message.head.pid or pids.get(message.rank)
        grouped[message.rank, pids[message.rank]].append(message)
    return list(grouped.values())


def _release(messages: list[Message]) -> Release:
    text = "\n".join(line for message in messages[:200] for line in message.lines)
    return next((release for sign, release in _SIGNS_OF_A_RELEASE.items() if re.search(sign, text)), _LIKELIEST_RELEASE)


def _append(recording: Recording, process: Process) -> None:
    recording.processes.append(process)
    recording.compiles += process.compiles


def _borne_out(recording: Recording, messages: list[Message]) -> list[Message]:
    """The messages that the log confirms. Text that merely lies in the log's folder may be of another run."""
    printed = process_of(messages)
    if printed.pid and any(process.pid == printed.pid for process in recording.processes):
        return messages
    tracebacks = (message for message in messages if message.topic is Topic.TRACEBACK)
    kept = [one for one in tracebacks if _has_signs_of(recording.processes[-1], process_of([one]))]
    raised = (failure for owner in (printed.loose, *printed.compiles) for failure in owner.failures)
    is_news = not kept and not set(map(_words_of, raised)) <= _known_failures(recording)
    if is_news and Gap.FOREIGN_CONSOLE not in recording.gaps:
        recording.gaps.append(Gap.FOREIGN_CONSOLE)
    return kept


def _has_signs_of(logged: Process, printed: Process) -> bool:
    of_compiles = [failure for compile in printed.compiles for failure in compile.failures]
    return any(_may_have_raised(logged.loose, failure) for failure in printed.loose.failures) or any(
        _starts_alike(work.stack, failure) for work in logged.without_id if work.failures for failure in of_compiles
    )


def _starts_alike(stack: Stack, failure: Failure) -> bool:
    """Whether both begin at the same line. Torch cuts the middle out of a traceback, so only its start is compared."""
    return [frame.file_and_line for frame in stack[:1]] == [frame.file_and_line for frame in failure.traceback[:1]]


def _known_failures(recording: Recording) -> set[str]:
    return {_words_of(failure) for owner in recording.owners() for failure in owner.failures}


def _supplement(recording: Recording, messages: list[Message]) -> None:
    if text := excerpt(messages):
        recording.console.append(text)
    printed = process_of(messages)
    _complete_failures(recording, printed)
    _find_raised_breaks(recording, printed)
    known = _known_failures(recording)
    same = [process for process in recording.processes if printed.pid and process.pid == printed.pid]
    logged = (same or recording.processes)[-1]
    logged.loose.failures += (failure for failure in printed.loose.failures if _words_of(failure) not in known)
    logged.loose.notices += printed.loose.notices
    known |= _explain_work(logged, printed, known)
    by_id = {compile.id: compile for process in same or recording.processes for compile in process.compiles}
    lacking, has_logged_skips = [], any(owner.cudagraph_skips for owner in recording.owners())
    for compile in printed.compiles:
        if compile.id in by_id:
            _fill_in(by_id[compile.id], compile)
        elif compile.cudagraph_skips:
            logged.loose.cudagraph_skips += (
                skip for skip in compile.cudagraph_skips if not (has_logged_skips and skip.setback is Setback.SKIPPED)
            )
        elif compile.failures and not compile.hit_limit and _words_of(compile.failures[-1]) not in known:
            lacking.append(compile)
    if lacking:
        _append(recording, Process(printed.pid, lacking))


def _complete_failures(recording: Recording, printed: Process) -> None:
    """Adds a failed tool's output, which only the terminal has, to the failure in the log."""
    told = {gist(failure): failure for compile in printed.compiles for failure in compile.failures}
    for failure in (failure for owner in recording.owners() for failure in owner.failures):
        if "non-zero exit status" in gist(failure) and (fuller := told.get(gist(failure))):
            failure.message = fuller.message


def _find_raised_breaks(recording: Recording, printed: Process) -> None:
    """Turns a logged graph break into a failure if the terminal shows that it was raised.

    Older versions of torch log a raised break just like one after which the function ran uncompiled.
    """
    owners = (printed.loose, *printed.compiles)
    raised = {gist(one): one for owner in owners for one in owner.failures if not one.suppressed}
    for compile in reversed(recording.compiles):
        gave_up = compile.status is Status.FALLBACK and compile.breaks and Gap.BEFORE_2_6 in recording.gaps
        if gave_up and (failure := raised.pop(compile.breaks[-1].reason, None)):
            compile.breaks, compile.failures, compile.status = [], [failure], Status.FAILED


def _explain_work(logged: Process, printed: Process, known: set[str]) -> set[str]:
    """Gives the printed errors to the failed work under no compile id, whose error the log lacks.

    Returns the words of the errors that were used.
    """
    explained = set()
    failures = [
        failure for compile in printed.compiles for failure in compile.failures if _words_of(failure) not in known
    ]
    for work in (work for work in logged.without_id if work.failures):
        for failure in failures:
            if _starts_alike(work.stack, failure):
                work.failures = [failure]
                explained.add(_words_of(failure))
    return explained


def _words_of(failure: Failure) -> str:
    """An error's words, without what may differ between its copy in the log and a pasted one."""
    line = error_line(failure)
    if failure.type == "InternalTorchDynamoError":  # the log has the error that this one wraps
        line = re.sub(r"^[A-Z]\w*: ", "", line)
    return re.sub(r"0x\w+|\W+", "", without_paths(line))[:80]


def _may_have_raised(loose: Records, failure: Failure) -> bool:
    lines = {frame.file_and_line for frame in failure.traceback}
    for export in loose.exports:
        # The steps that follow the tracing log nothing.
        call = user_frame(export.stack) if is_under_onnx(export.stack) else None
        if call and call.file_and_line in lines:
            return True
        has_a_one = any(1 in (tensor.shape or ())[:1] for tensor in export.inputs)
        if (
            export.stack
            and export.stack[-1].file_and_line in lines
            and (export.guards or has_a_one or loose.export_issues)
        ):
            return True
    return False


def _fill_in(logged: Compile, printed: Compile) -> None:
    """Adds to a compile in the log what older versions of torch print, but do not log."""
    logged.guard_failures = logged.guard_failures or printed.guard_failures
    reasons = {skip.reason for skip in logged.cudagraph_skips}
    logged.cudagraph_skips += (skip for skip in printed.cudagraph_skips if skip.reason not in reasons)
    if printed.breaks and all(graph_break.inferred for graph_break in logged.breaks) and not logged.failures:
        logged.breaks = printed.breaks
        logged.status = printed.status if logged.status is Status.EMPTY else logged.status
