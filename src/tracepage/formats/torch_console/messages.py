"""Joins lines into messages. Nothing marks the end of one, so each is known by its first line."""

import re
from collections import deque
from collections.abc import Iterable, Iterator

from msgspec import Struct

from tracepage.formats.torch_console import lone_errors
from tracepage.formats.torch_console.lines import NO_HEAD, Head, Line, lines_in
from tracepage.formats.torch_console.openings import TORCHS_EXCEPTION, Topic, topic_opened_by
from tracepage.formats.torch_console.passages import GAP, passages
from tracepage.formats.torch_console.stages import is_of_run_time, was_caught
from tracepage.model.tracebacks import frames_in

EXCEPTION = re.compile(
    r"((?:[a-z_]\w*\.)+_?[A-Z]\w*|[A-Z]\w*(?:Error|Exception|Failed|Hit|SymNode)|KeyboardInterrupt|Unsupported)"
    r"(?::(?: |$)|$)"
)
FRAME = re.compile(r'File "[^"\n]+", line \d+')
CHAINED = re.compile(r"During handling of the above exception|The above exception was the direct cause")

_BY_TAG = {"recompiles": Topic.RECOMPILE, "recompiles_verbose": Topic.RECOMPILE, "graph_breaks": Topic.BREAK}
_OF_ONE_LINE = (Topic.SYMBOL, Topic.BUILTIN, Topic.NOTICE, Topic.REMARK)
_A_REASON = re.compile(r"triggered by the following guard failure|- \d+/\d+: ")
_OF_A_LIMIT = re.compile(r"function: '.*' \(|last reason: ")
_A_SECOND_LINE = re.compile(r"function: '|triggered by the following|(?:Graph Break )?Reason: |due to:")
_CLOSES = re.compile(
    r"Set TORCH(?:DYNAMO_VERBOSE|_LOGS)=|The error above occurred when calling|\(Refer to the full stack"
)
_OF_COMPILING = re.compile(r"torch[/\\](?:_dynamo[/\\](?!eval_frame|external_utils)|_inductor|export|_export)")
_NAMES_THE_OPERATOR = "Error in op: "
_MOST_LINES = 3000


class Message(Struct):
    topic: Topic
    head: Head
    rank: int | None
    lines: list[str]
    printed: str = ""
    """Its lines with their prefixes, and without the program's own output after them."""
    is_of_run_time: bool = False
    was_caught: bool = False
    """This and `is_of_run_time` are set only for a traceback through compiled code."""
    is_known_by_its_words: bool = False
    """An error that has neither a type nor a frame of torch's compiler."""

    @property
    def text(self) -> str:
        """The message, indented as torch prints it, even if the indentation was lost in pasting."""
        indented = []
        for before, line in zip(["", *self.lines], self.lines, strict=False):
            ends_the_frames = FRAME.match(line) or EXCEPTION.match(line) or _CLOSES.match(line)
            if FRAME.match(before) and line and not ends_the_frames:
                indented.append(f"    {line}")
            else:
                is_a_field = FRAME.match(line) or line.startswith(("Explanation:", "Hint:"))
                indented.append(f"  {line}" if is_a_field else line)
        return "\n".join(indented)


class _Open(Struct):
    message: Message
    head: Head
    """The head that the message's further lines have."""
    last_line: int
    """The number of the last line that it took."""
    raw: list[str] = []
    has_raised: bool = False
    is_chained: bool = False
    is_closed: bool = False


def _continues(current: _Open, topic: Topic, line: Line) -> bool:
    """Whether a line that could open a message belongs to the current one, as some first lines can."""
    message = current.message
    if current.is_closed or line.head != current.head:
        return False
    if topic is Topic.TRACEBACK:
        # Without prefixes, only a break of an old torch goes on with a traceback.
        has_one_inside = message.topic is Topic.SUPPRESSED or message.lines[0].startswith("Graph break:")
        return line.head != NO_HEAD or current.is_chained or (has_one_inside and not current.has_raised)
    if topic is Topic.BREAK:
        is_a_lead_in = message.lines[0].startswith("Graph break from `") and "from user code" in line.text
        is_its_reason = message.topic is Topic.BREAK and line.text.startswith("Backend compiler exception")
        return is_a_lead_in or is_its_reason
    return topic is Topic.RECOMPILE and message.topic is Topic.SUPPRESSED


def _topic_of_a_cut_message(line: Line, current: _Open | None) -> Topic | None:
    """The topic of a message whose first line is cut off, judged by a later line. None if no message begins here."""
    if current and (current.is_closed or current.head != line.head):
        current = None
    if line.head.tag:
        return None if current else _BY_TAG.get(line.head.tag)
    if _OF_A_LIMIT.match(line.text):
        return None if current and current.message.topic is Topic.LIMIT else Topic.LIMIT
    raises = TORCHS_EXCEPTION.match(line.text)
    if line.head != NO_HEAD:
        is_a_warning = line.head.level == "W" and "convert_frame" in line.head.logger
        if is_a_warning and not current and (raises or FRAME.match(line.text)):
            return Topic.SUPPRESSED
        return None
    if lone_errors.is_one(line.text) and not (current and _may_quote_an_error(current)):
        return Topic.TRACEBACK
    if current:
        return Topic.TRACEBACK if raises and not _expects_an_exception(current) else None
    if _A_REASON.match(line.text):
        return Topic.RECOMPILE
    return Topic.TRACEBACK if raises or FRAME.match(line.text) else None


def _may_quote_an_error(current: _Open) -> bool:
    return current.message.topic in (Topic.TRACEBACK, Topic.SUPPRESSED, Topic.BREAK)


def _expects_an_exception(current: _Open) -> bool:
    return current.is_chained or (_may_quote_an_error(current) and not current.has_raised)


def _topic_begun_by(line: Line, current: _Open | None) -> Topic | None:
    topic = topic_opened_by(line.text)
    if topic is None:
        return _topic_of_a_cut_message(line, current)
    if topic is Topic.TRACEBACK and line.head != NO_HEAD:
        return None  # torch logs the traceback of an error that it then raises too
    return None if current and _continues(current, topic, line) else topic


def _joined(lines: Iterable[Line]) -> Iterator[_Open]:
    """Yields each message once it is whole, in the order in which the messages began."""
    streams: dict[tuple[int | None, int | None, bool], _Open] = {}
    begun: deque[_Open] = deque()
    just_begun = None
    for number, line in enumerate(lines):
        while begun and (line.raw == GAP or begun[0].is_closed or number - begun[0].last_line > _MOST_LINES):
            begun[0].is_closed = True
            yield begun.popleft()
        if not begun:
            streams.clear()
        stream = line.rank, line.head.pid, line.head == NO_HEAD
        # A program's own log handler puts the prefix before the first line only.
        if just_begun and line.head == NO_HEAD and _A_SECOND_LINE.match(line.text):
            just_begun.head = NO_HEAD
            streams[stream] = just_begun
        current, just_begun = streams.get(stream), None
        if topic := _topic_begun_by(line, current):
            if current:
                current.is_closed = True
            current = just_begun = streams[stream] = _Open(Message(topic, line.head, line.rank, []), line.head, number)
            begun.append(current)
        if current and not current.is_closed:
            current.last_line = number
            _add(current, line)
    yield from begun


def _add(current: _Open, line: Line) -> None:
    message = current.message
    if line.head != current.head or (message.topic is Topic.CUDA_GRAPHS and _follows_a_skip(message, line)):
        current.is_closed = True
        return
    message.lines.append(line.text)
    current.raw.append(line.raw)
    if EXCEPTION.match(line.text):
        current.has_raised, current.is_chained = True, False
    current.is_chained |= bool(CHAINED.match(line.text))
    is_one_line = message.topic in _OF_ONE_LINE or lone_errors.is_of_a_tool(message.lines[0])
    current.is_closed = is_one_line or len(message.lines) >= _MOST_LINES


def _follows_a_skip(message: Message, line: Line) -> bool:
    """Whether the line is past the end of a message on CUDA graphs, which has one line and then only frames."""
    if not message.lines or not line.text.strip("^~"):
        return False
    return not (FRAME.match(line.text) or FRAME.match(message.lines[-1]))


def _is_torchs(message: Message) -> bool:
    if message.topic is not Topic.TRACEBACK:
        return True
    if "Call stack:" in message.lines:  # Python's logging could not write a record, and the program went on
        return False
    return message.is_of_run_time or message.is_known_by_its_words or _shows_the_compiler(message.lines)


def _shows_the_compiler(lines: list[str]) -> bool:
    return any(TORCHS_EXCEPTION.match(line) or (FRAME.match(line) and _OF_COMPILING.search(line)) for line in lines)


def _is_known_by_its_words(lines: list[str]) -> bool:
    """Autotuning prints the error of each candidate that it passes over, and goes on."""
    is_passed_over = any("Ignoring this choice" in line for line in lines)
    return any(map(lone_errors.is_one, lines)) and not (is_passed_over or _shows_the_compiler(lines))


def _as_text(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _finished(whole: _Open) -> Message:
    message, length = whole.message, _length_of(whole)
    message.printed = _as_text(whole.raw[:length])
    if message.topic is Topic.TRACEBACK:
        frames = frames_in(message.text)
        message.is_of_run_time = is_of_run_time(message.lines, frames)
        message.is_known_by_its_words = _is_known_by_its_words(message.lines)
        if message.is_of_run_time and length:
            message.lines, later = message.lines[:length], message.lines[length:]
            message.was_caught = was_caught(message.text, later)
    return message


def _script_of(message: Message) -> str | None:
    """The file that a traceback starts in, if it goes all the way up."""
    frames = frames_in(message.text) if message.lines[0].startswith("Traceback") else ()
    return frames[0].file if frames and frames[0].function == "<module>" else None


def messages_in(text: Iterable[bytes]) -> list[Message]:
    """Torch's messages in a text, which may come in blocks of any size."""
    messages = []
    last_raised: dict[tuple[int | None, str], Message] = {}
    for message in map(_finished, _joined(lines_in(passages(text)))):
        if script := _script_of(message):
            # A script that raises again has lived through the error before.
            if earlier := last_raised.pop((message.rank, script), None):
                earlier.was_caught = True
            if message.is_of_run_time:
                last_raised[message.rank, script] = message
        if _is_torchs(message):
            messages.append(message)
    return messages


def excerpt(messages: Iterable[Message]) -> str:
    """The messages as they were printed. A caught error is left out, since only the text around it showed that."""
    return "".join(message.printed for message in messages if not message.was_caught)


def _length_of(whole: _Open) -> int | None:
    """How many of the lines are the message's own, or None if all are.

    The program's own output may follow a message that has no prefix.
    """
    lines = whole.message.lines
    if whole.head != NO_HEAD:
        return None
    if closings := [position for position, line in enumerate(lines) if _CLOSES.match(line)]:
        return closings[-1] + 1
    last_raised = max((position for position, line in enumerate(lines) if EXCEPTION.match(line)), default=0)
    for position in range(last_raised + 1, len(lines)):
        is_indented = whole.raw[position].rstrip().removesuffix(lines[position]).endswith(("  ", "\t"))
        is_announced = lines[position].endswith(":") or lines[position - 1].endswith(":")
        if lines[position] and not (is_indented or is_announced or lines[position].startswith(_NAMES_THE_OPERATOR)):
            return position
    return None
