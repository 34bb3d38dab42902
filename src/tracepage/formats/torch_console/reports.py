"""What each message says, in the wordings from torch 2.1 on."""

import re
from typing import NamedTuple

from tracepage.formats.torch_console import exports, lone_errors
from tracepage.formats.torch_console.messages import EXCEPTION, FRAME, Message
from tracepage.formats.torch_console.openings import TORCHS_EXCEPTION
from tracepage.formats.torch_words.graph_breaks import parse_break, parse_reason
from tracepage.formats.torch_words.guard_failures import parse_guard_failure
from tracepage.model.reasons import Failure, GraphBreak, GuardFailure
from tracepage.model.stack import Frame, Stack, without_tracers_lambda
from tracepage.model.tracebacks import frames_after, frames_in

_RECOMPILING = re.compile(r"Recompiling function (\S+) in (.*?)(?::(\d{1,9})\b|', |$)", re.MULTILINE)
_AT_THE_LIMIT = re.compile(r"function: '(.*?)' \((.*):(\d{1,9})\)")
_NOT_CONVERTED = re.compile(r"WON'T CONVERT (\S+) (.*) line (\d{1,9})")
_ENTRY = re.compile(r"!?\d[\d/]*(?:_\d+)?:(?: |$)")
_IN_ONE_LINE = re.compile(r"guard failures?: (.+?)['\"]?\)?$")
_OF_A_STACK = re.compile(r"User stack trace:|[\^~]+$")
_BOILERPLATE = re.compile(
    r"\n+(?:from user code:|Set TORCH(?:DYNAMO_VERBOSE|_LOGS)=|The error above occurred|You can suppress this"
    r"|Traceback \(most|During handling|The above exception)"
)
_CAUSED_BY = re.compile(
    r"(?m)^Caused by: (?P<source>\w.{0,500}) # (?P<file>\S{1,500}):(?P<line>\d{1,9}) in (?P<function>\S+) \("
)
_MOST_GUARDS = 64
_LONGEST_MESSAGE = 50_000


def function_in(text: str) -> Frame | None:
    """The name and first line of the function that the message is about."""
    matches = (pattern.search(text) for pattern in (_RECOMPILING, _AT_THE_LIMIT, _NOT_CONVERTED))
    match = next(filter(None, matches), None)
    return Frame(match[2], int(match[3]) if match[3] else None, match[1]) if match else None


def _reasons(message: Message, lines: list[str]) -> list[str]:
    """Splits the lines into one reason for each failed guard.

    Any line of a reason may begin with a dash, so where there are compile ids, it is the id that opens a reason.
    """
    bare = [re.sub(r"^(?:-|last reason:|reasons:)\s*", "", line) for line in lines]
    has_ids = any(map(_ENTRY.match, bare))
    reasons: list[list[str]] = []
    for before, line, logged in zip(["", *bare], bare, lines, strict=False):
        if FRAME.match(line) or _OF_A_STACK.match(line) or (FRAME.match(before) and not _ENTRY.match(line)):
            if reasons:
                reasons[-1].append(line)
        elif line and line != logged and (_ENTRY.match(line) or not has_ids):
            reasons.append([line])
    return [Message(message.topic, message.head, message.rank, reason).text for reason in reasons[:_MOST_GUARDS]]


class Guard(NamedTuple):
    failure: GuardFailure
    fixes_a_symbol: bool
    """Whether the guard came from shape reasoning, which shows that the value had been dynamic.

    Such a guard names the frame of torch that asked for the value.
    """


def guards_in(message: Message, lines: list[str], files: list[str]) -> list[Guard]:
    def file_ending(clipped: str) -> str | None:
        return next((file for file in files if file.endswith(clipped)), clipped)

    in_one_line = _IN_ONE_LINE.search(lines[0]) if lines and lines[0].startswith("(") else None
    reasons = [in_one_line[1]] if in_one_line else _reasons(message, lines)
    return [
        Guard(
            # The verbose form joins all the checks that failed.
            parse_guard_failure(re.sub(r"; (?=tensor '|___|[LG]\[).*", "", reason), file_ending),
            fixes_a_symbol=bool(re.search(r":\d+ in \S+ \(\S+\.py:\d+ in \S+\)$", reason.partition("\n")[0])),
        )
        for reason in reasons
        if "TORCHDYNAMO_REPORT_GUARD_FAILURES" not in reason
    ]


def break_in(message: Message) -> GraphBreak:
    text = message.text
    if " in user code at " in message.lines[0] or "from user code at:" not in text:
        return parse_break(text)
    # Up to torch 2.5: the user's frames, and the reason before them or at the end of torch's own traceback.
    stack = frames_after("from user code at:", text)
    raised = re.search(r"(?m)^torch\._dynamo\.exc\.\w+: (.*)", text)
    reason = raised[1] if raised else re.sub(r"^Graph break:(?: skip:)?|from user code at:", "", message.lines[0])
    if not reason.strip() and "variables/tensor.py" in message.head.logger:
        reason = "Tensor.item"  # the one warning of that file, without its first lines
    return parse_reason(reason.strip())._replace(site=stack[-1] if stack else None, stack=stack)


def builtin_in(message: Message) -> GraphBreak:
    explanation = message.lines[0].partition("UserWarning: ")[2]
    return GraphBreak("Attempted to call function marked as skipped", explanation=explanation)


def failure_in(message: Message) -> Failure | None:
    lines = message.text.split("\n")
    wrappers = [position for position, line in enumerate(lines) if exports.ONNX_WRAPPER.match(line)]
    return _wrapped_failure(lines, wrappers[-1]) if wrappers else _last_failure(lines)


def _wrapped_failure(lines: list[str], wrapper: int) -> Failure | None:
    """The ONNX exporter's own error says only which step failed. The one before it in the chain says why."""
    end = next((position for position, line in enumerate(lines) if exports.ONNX_NODE_WRAPPER.match(line)), wrapper)
    failure = _last_failure(lines[:end])
    if not (failure and failure.type):
        summary = exports.summarised("\n".join(lines[wrapper:]))
        if not summary:
            return _last_failure(lines)
        failure = _failure(*summary, traceback=())
    failure.traceback = _last_traceback(lines[:wrapper]) + failure.traceback
    return failure


def _last_traceback(lines: list[str]) -> Stack:
    return without_tracers_lambda(frames_in("\n".join(lines).rpartition("Traceback (most")[2]))


def _last_failure(lines: list[str]) -> Failure | None:
    """The last of torch's exceptions in a chain, or else the last of any kind.

    If the text ends before any exception, the failure has only its frames.
    """
    raised = [
        position for position, line in enumerate(lines) if EXCEPTION.match(line) and _follows_frames(lines, position)
    ]
    torchs = [position for position, line in enumerate(lines) if TORCHS_EXCEPTION.match(line)]
    if not (torchs or raised):
        if lone := _lone_error_in(lines):
            return lone
        text = "\n".join(lines)
        frames = frames_in(text)
        is_a_traceback = text.startswith("Traceback") or any("convert_frame" in frame.file for frame in frames)
        return Failure(traceback=frames) if is_a_traceback else None
    position = (torchs or raised)[-1]
    name, _, rest = "\n".join(lines[position:]).partition(":" if ":" in lines[position] else "\n")
    failure = _failure(name, rest, _last_traceback(lines[:position]), has_words=":" in lines[position])
    words = failure.message
    # Triton's last error may have only the kernel's source, and an earlier one of the chain the reason.
    reasons = (
        line for line in lines[:position] if lone_errors.is_one(line) and lone_errors.split(line)[1] not in words
    )
    if "CompilationError" in lines[position] + words:
        failure.message = "\n".join([words, *reasons])
    return failure


def _failure(name: str, rest: str, traceback: Stack, *, has_words: bool = True) -> Failure:
    words = _BOILERPLATE.split(rest, 1)[0].strip()[:_LONGEST_MESSAGE] if has_words else ""
    is_a_constraint = words.startswith(("Constraints violated", "Specializations unexpectedly"))
    return Failure(
        type="ConstraintViolationError" if is_a_constraint else name.rpartition(".")[2],
        message=words,
        stack=frames_after("from user code:", rest) or frames_after("User stack:", rest) or _cause_in(rest),
        traceback=traceback,
    )


def _cause_in(words: str) -> Stack:
    """An error about a symbol names its line, even where the user's frames are cut off."""
    cause = _CAUSED_BY.search(words)
    return (Frame(cause["file"], int(cause["line"]), cause["function"], cause["source"]),) if cause else ()


def _lone_error_in(lines: list[str]) -> Failure | None:
    position = next((position for position, line in enumerate(lines) if lone_errors.is_one(line)), None)
    if position is None:
        return None
    type, words = lone_errors.split("\n".join(lines[position:]))
    words = _BOILERPLATE.split(words, 1)[0].strip()[:_LONGEST_MESSAGE]
    return Failure(type=type, message=words, traceback=frames_in("\n".join(lines[:position])))


def _follows_frames(lines: list[str], position: int) -> bool:
    return any(FRAME.match(line.strip()) for line in lines[max(position - 8, 0) : position])
