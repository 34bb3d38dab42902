"""Joins lines into messages. Nothing marks the end of one, so each is known by its first line."""

import re
from collections.abc import Iterator

from msgspec import Struct

from tracepage.formats.chunks import bytes_of
from tracepage.formats.interface import Notes
from tracepage.formats.torch_console.lines import NO_HEAD, Head, Line, lines_in
from tracepage.formats.torch_console.openings import TORCHS_EXCEPTION, Topic, topic_opened_by
from tracepage.model.payload import Stretch

EXCEPTION = re.compile(
    r"((?:[a-z_]\w*\.)+[A-Z]\w*|[A-Z]\w*(?:Error|Exception|Failed|Hit|SymNode)|KeyboardInterrupt|Unsupported)"
    r"(?::(?: |$)|$)"
)
FRAME = re.compile(r'File "[^"\n]+", line \d+')
CHAINED = re.compile(r"During handling of the above exception|The above exception was the direct cause")

_BY_TAG = {"recompiles": Topic.RECOMPILE, "recompiles_verbose": Topic.RECOMPILE, "graph_breaks": Topic.BREAK}
_A_REASON = re.compile(r"triggered by the following guard failure|- \d+/\d+: ")
_OF_A_LIMIT = re.compile(r"function: '.*' \(|last reason: ")
_A_SECOND_LINE = re.compile(r"function: '|triggered by the following|(?:Graph Break )?Reason: |due to:")
_CLOSES = re.compile(r"Set TORCH(?:DYNAMO_VERBOSE|_LOGS)=|The error above occurred when calling")
_OF_COMPILING = re.compile(r"torch[/\\](?:_dynamo[/\\](?!eval_frame|external_utils)|_inductor|export|_export)")
_ANY_ERROR = "torch._dynamo.exc.TorchDynamoException"
_MOST_LINES = 3000
_MOST_LINES_OF_AN_ERROR = 40


class Message(Struct):
    topic: Topic
    head: Head
    rank: int | None
    lines: list[str]

    @property
    def text(self) -> str:
        """Indented as torch does it, whatever became of that."""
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
    """That of its further lines."""
    raw: list[str] = []
    has_raised: bool = False
    is_chained: bool = False
    is_closed: bool = False


def _continues(current: _Open, topic: Topic, line: Line) -> bool:
    """Some first lines also stand inside other messages."""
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
    """For a line that opens no message."""
    if current and (current.is_closed or current.head != line.head):
        current = None
    if line.head.tag:
        return None if current else _BY_TAG.get(line.head.tag)
    if _OF_A_LIMIT.match(line.text):
        return None if current and current.message.topic is Topic.LIMIT else Topic.LIMIT
    raises = TORCHS_EXCEPTION.match(line.text)
    if line.head != NO_HEAD:
        is_a_warning = line.head.level == "W" and "convert_frame" in line.head.logger
        return Topic.SUPPRESSED if is_a_warning and not current and (raises or FRAME.match(line.text)) else None
    if current:
        return Topic.TRACEBACK if raises and not _expects_an_exception(current) else None
    if _A_REASON.match(line.text):
        return Topic.RECOMPILE
    return Topic.TRACEBACK if raises or FRAME.match(line.text) else None


def _expects_an_exception(current: _Open) -> bool:
    may_have_one = current.message.topic in (Topic.TRACEBACK, Topic.SUPPRESSED, Topic.BREAK)
    return current.is_chained or (may_have_one and not current.has_raised)


def _topic_begun_by(line: Line, current: _Open | None) -> Topic | None:
    topic = topic_opened_by(line.text)
    if topic is None:
        return _topic_of_a_cut_message(line, current)
    if topic is Topic.TRACEBACK and line.head != NO_HEAD:
        return None  # torch logs those of errors that it then raises
    return None if current and _continues(current, topic, line) else topic


def _joined(lines: list[Line]) -> Iterator[_Open]:
    """Each as it begins; it is whole once all are taken."""
    streams: dict[tuple[int | None, int | None, bool], _Open] = {}
    just_begun = None
    for line in lines:
        stream = line.rank, line.head.pid, line.head == NO_HEAD
        # A program's own log handler puts the prefix before the first line only.
        if just_begun and line.head == NO_HEAD and _A_SECOND_LINE.match(line.text):
            just_begun.head = NO_HEAD
            streams[stream] = just_begun
        current, just_begun = streams.get(stream), None
        if topic := _topic_begun_by(line, current):
            current = just_begun = streams[stream] = _Open(Message(topic, line.head, line.rank, []), line.head)
            yield current
        if current and not current.is_closed:
            _add(current, line)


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
    is_one_line = message.topic in (Topic.SYMBOL, Topic.BUILTIN)
    current.is_closed = is_one_line or len(message.lines) >= _MOST_LINES


def _follows_a_skip(message: Message, line: Line) -> bool:
    """A skip of CUDA graphs has its one line, and then only frames."""
    if not message.lines or not line.text.strip("^~"):
        return False
    return not (FRAME.match(line.text) or FRAME.match(message.lines[-1]))


def _a_bare_error(lines: list[Line]) -> list[Message]:
    """An application shows only an error's words, which end with the user's frames."""
    texts = [line.text for line in lines if line.text]
    if "from user code:" not in texts[1:_MOST_LINES_OF_AN_ERROR]:
        return []
    first, *rest = "\n".join(line.text for line in lines[:_MOST_LINES]).strip().split("\n")
    return [Message(Topic.TRACEBACK, NO_HEAD, lines[0].rank, [f"{_ANY_ERROR}: {first}", *rest])]


def _is_torchs(message: Message) -> bool:
    if message.topic is not Topic.TRACEBACK:
        return True
    if "Call stack:" in message.lines:  # Python's logging could not write a record, and the program went on
        return False
    return any(
        TORCHS_EXCEPTION.match(line) or (FRAME.match(line) and _OF_COMPILING.search(line)) for line in message.lines
    )


def scan(chunk: Stretch, notes: Notes) -> list[Message]:
    lines = list(lines_in(bytes_of(chunk).decode(errors="replace")))
    messages = [one.message for one in list(_joined(lines)) if _is_torchs(one.message)] or _a_bare_error(lines)
    notes.records = len(messages)
    notes.ranks = list(dict.fromkeys(message.rank for message in messages if message.rank is not None))
    return messages


def excerpt(chunk: Stretch) -> str:
    """The lines of torch's messages, as they were printed."""
    begun = list(_joined(list(lines_in(bytes_of(chunk).decode(errors="replace")))))
    kept = (one.raw[: _length_of(one)] for one in begun if _is_torchs(one.message))
    return "".join(f"{line}\n" for lines in kept for line in lines)


def _length_of(whole: _Open) -> int | None:
    """Without the program's own output, which follows a message that has no prefix."""
    lines = whole.message.lines
    if whole.head != NO_HEAD:
        return None
    if closings := [position for position, line in enumerate(lines) if _CLOSES.match(line)]:
        return closings[-1] + 1
    last_raised = max((position for position, line in enumerate(lines) if EXCEPTION.match(line)), default=0)
    for position in range(last_raised + 1, len(lines)):
        is_indented = whole.raw[position].removesuffix(lines[position]).endswith("  ")
        if lines[position] and not (is_indented or lines[position].endswith(":") or lines[position - 1].endswith(":")):
            return position
    return None
