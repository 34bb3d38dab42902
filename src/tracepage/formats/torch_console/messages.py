"""Joins lines into messages. Nothing marks the end of one, so each is known by its first line."""

import re
from collections.abc import Iterator

from msgspec import Struct

from tracepage.formats.chunks import bytes_of
from tracepage.formats.interface import Notes
from tracepage.formats.torch_console.lines import NO_HEAD, Head, Line, lines_in
from tracepage.inputs.log import Marker
from tracepage.model.payload import Stretch
from tracepage.model.text import Term


class Topic(Term):
    RECOMPILE = r"\(?'?Recompiling function \S+ in "
    BREAK = r"Graph break(?: \(user stack[^)]*\))? in user code at |Graph break(?::| from `)|Backend compiler exception"
    BUILTIN = r".*UserWarning: (?:Dynamo does not know how to trace the |Graph break due to unsupported )"
    LIMIT = r"torch\._dynamo hit config\.\w+"
    SUPPRESSED = r"WON'T CONVERT \S+ "
    CUDA_GRAPHS = r"(?:skipping|disabling) cudagraphs? (?:for backward )?due to "
    SYMBOL = r"create_(?:unbacked_)?sym\w+ [su]\d+|(?:eval|runtime_assert) .*\[guard added\]"
    TRACEBACK = r"Traceback \(most recent call last\)"


EXCEPTION = re.compile(r"((?:[a-z_]\w*\.)+[A-Z]\w*|[A-Z]\w*(?:Error|Exception)|KeyboardInterrupt)(?::(?: |$)|$)")
TORCHS_EXCEPTION = re.compile(
    r"torch\.(?:_dynamo|_inductor|_export|export|_subclasses|fx\.experimental)\.[\w.]*[A-Z]\w*:"
)
FRAME = re.compile(r'File "[^"\n]+", line \d+')
CHAINED = re.compile(r"During handling of the above exception|The above exception was the direct cause")

_FIRST_LINES = [(topic, re.compile(topic.value)) for topic in Topic]
_BY_TAG = {"recompiles": Topic.RECOMPILE, "recompiles_verbose": Topic.RECOMPILE, "graph_breaks": Topic.BREAK}
_A_REASON = re.compile(r"triggered by the following guard failure|- \d+/\d+: ")
_CLOSES = re.compile(r"Set TORCH(?:DYNAMO_VERBOSE|_LOGS)=|The error above occurred when calling")
_OF_COMPILING = re.compile(r"torch[/\\](?:_dynamo[/\\](?!eval_frame|external_utils)|_inductor|export|_export)")
_MOST_LINES = 3000

_HINTS = (
    *(b"Recompiling f", b"triggered by the", b"[__", b"raph break", b"WON'T", b"cudagraph", b"create_symbol"),
    *(b"torch._", b"torch.export", b"torch.fx", b"Dynamo does", b"Backend compiler", b"_dynamo", b"_trace.py"),
)
MARKER = Marker(
    re.compile(
        rb"^(?=[^\n]{0,1500}?(?:Recompiling function \S+ in |triggered by the following guard|\[__recompiles"
        rb"|Graph break(?: \(user[^)]*\))? in user code at |Graph break:[^\n]*from user code|Graph break from `"
        rb"|\[__graph_breaks\]|torch\._dynamo hit config|WON'T CONVERT \S+ |cudagraphs? (?:for backward )?due to "
        rb"|UserWarning: (?:Dynamo does not know|Graph break due)|\] create_symbol s\d|Backend compiler exception"
        rb"|torch\.(?:_dynamo|_inductor|_export|export|_subclasses|fx\.experimental)\.[\w.]*[A-Z]\w*:"
        rb"|File \"[^\"\n]*torch[/\\]"
        rb"(?:_dynamo[/\\](?:convert_frame|symbolic_convert)|export[/\\]_trace)\.py\", line))",
        re.MULTILINE,
    ),
    _HINTS,
    is_a_last_resort=True,
)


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
    raw: list[str]
    has_raised: bool = False
    is_chained: bool = False
    is_closed: bool = False


def _continues(current: _Open, topic: Topic, line: Line) -> bool:
    """Some first lines also stand inside other messages."""
    message = current.message
    if current.is_closed or line.head != message.head:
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
    if line.head != NO_HEAD:
        return _BY_TAG.get(line.head.tag) if not (current and current.message.head == line.head) else None
    is_open = current is not None and not current.is_closed
    if TORCHS_EXCEPTION.match(line.text):
        expects_one = current and (current.message.topic is not Topic.RECOMPILE) and not current.has_raised
        return None if is_open and (expects_one or (current and current.is_chained)) else Topic.TRACEBACK
    if not is_open and _A_REASON.match(line.text):
        return Topic.RECOMPILE
    return Topic.TRACEBACK if not is_open and FRAME.match(line.text) else None


def _joined(text: str) -> Iterator[_Open]:
    """Each as it begins; it is whole once all are taken."""
    streams: dict[tuple[int | None, int | None, bool], _Open] = {}
    for line in lines_in(text):
        stream = line.rank, line.head.pid, line.head == NO_HEAD
        current = streams.get(stream)
        topic = next((topic for topic, first in _FIRST_LINES if first.match(line.text)), None)
        if topic and current and _continues(current, topic, line):
            topic = None
        elif topic is Topic.TRACEBACK and line.head != NO_HEAD:
            topic = None  # torch logs those of errors that it then raises
        elif topic is None:
            topic = _topic_of_a_cut_message(line, current)
        if topic:
            current = streams[stream] = _Open(Message(topic, line.head, line.rank, []), [])
            yield current
        if current and not current.is_closed:
            _add(current, line)


def _add(current: _Open, line: Line) -> None:
    message = current.message
    if line.head != message.head:
        current.is_closed = True
        return
    message.lines.append(line.text)
    current.raw.append(line.raw)
    if EXCEPTION.match(line.text):
        current.has_raised, current.is_chained = True, False
    current.is_chained |= bool(CHAINED.match(line.text))
    is_one_line = message.topic in (Topic.SYMBOL, Topic.BUILTIN)
    current.is_closed = is_one_line or len(message.lines) >= _MOST_LINES


def _is_torchs(message: Message) -> bool:
    if message.topic is not Topic.TRACEBACK:
        return True
    return any(
        TORCHS_EXCEPTION.match(line) or (FRAME.match(line) and _OF_COMPILING.search(line)) for line in message.lines
    )


def scan(chunk: Stretch, notes: Notes) -> list[Message]:
    begun = list(_joined(bytes_of(chunk).decode(errors="replace")))
    messages = [one.message for one in begun if _is_torchs(one.message)]
    notes.records = len(messages)
    notes.ranks = list(dict.fromkeys(message.rank for message in messages if message.rank is not None))
    return messages


def excerpt(chunk: Stretch) -> str:
    """The lines of torch's messages, as they were printed."""
    begun = list(_joined(bytes_of(chunk).decode(errors="replace")))
    kept = (one.raw[: _length_of(one.message)] for one in begun if _is_torchs(one.message))
    return "".join(f"{line}\n" for lines in kept for line in lines)


def _length_of(message: Message) -> int | None:
    """Without the program's own output after torch's closing line."""
    closings = [position for position, line in enumerate(message.lines) if _CLOSES.match(line)]
    return closings[-1] + 1 if closings and message.head == NO_HEAD else None
