"""What people paste when it is no whole message: an error's last line, a reason alone, or a warning of any kind."""

import re
from collections.abc import Iterable

from tracepage.formats.interface import Notes
from tracepage.formats.torch_console import explanations, marks
from tracepage.formats.torch_console.lines import NO_HEAD, Line, lines_in
from tracepage.formats.torch_console.messages import CHAINED, FRAME, Message, messages_in
from tracepage.formats.torch_console.openings import MARKER, Topic
from tracepage.formats.torch_console.passages import passages
from tracepage.inputs.identify import HEAD
from tracepage.inputs.log import blocks, head_of
from tracepage.inputs.repair import COLOUR
from tracepage.model.payload import Stretch

_WARNINGS = (Topic.NOTICE, Topic.REMARK)
_ANY_ERROR = "TorchDynamoException"
_OF_THE_COMPILER = re.compile(rf"(?:{marks.EXCEPTION})$")
_TYPE = rf"{marks.EXCEPTION}|[A-Z]\w{{0,60}}(?:Error|Exception|Failed)"
_RAISED = re.compile(rf"(?<![\w.])(?:[a-z_]\w{{0,50}}\.){{0,9}}(?P<type>{_TYPE})(?:: |:?$)")
_ENDS_AN_ERROR = re.compile(r"from user code:|Set TORCH(?:DYNAMO_VERBOSE|_LOGS)=")
_PYTHONS_WARNING = re.compile(r"\b[A-Z]\w{0,40}Warning: .+")
_A_FIELD_OF_A_BREAK = re.compile(r"Explanation: ")
_FAILED_GUARD = re.compile(marks.FAILED_GUARD)
_MOST_LINES_OF_AN_ERROR = 40
_MOST_WARNINGS = 20


def scan(text: Stretch, notes: Notes) -> list[Message]:
    messages = messages_in(blocks(text))
    if all(message.topic in _WARNINGS for message in messages):
        lines = list(lines_in([COLOUR.sub(b"", head_of(text, HEAD))]))
        messages += _problems_in(lines) or ([] if messages else _warnings_of(text, lines) or _anything_in(lines))
    notes.records = len(messages)
    notes.ranks = list(dict.fromkeys(message.rank for message in messages if message.rank is not None))
    return messages


def _message(topic: Topic, source: Line, told: list[str]) -> Message:
    printed = "".join(f"{line}\n" for line in told)
    return Message(topic, NO_HEAD, source.rank, told, printed, is_known_by_its_words=topic is Topic.TRACEBACK)


def _problems_in(lines: list[Line]) -> list[Message]:
    texts = [line.text for line in lines]
    if breaks := list(explanations.breaks_in("\n".join(texts))):
        return [_message(Topic.BREAK, lines[0], told) for told in breaks]
    # Torch logs the errors that it goes on from, so only a line without its prefix can be one that was raised.
    printed = [line.text for line in lines if line.head == NO_HEAD]
    if told := _typed_error_in(printed) or _untyped_error_in(printed):
        return [_message(Topic.TRACEBACK, lines[0], told)]
    if told := _break_in(texts):
        return [_message(Topic.BREAK, lines[0], told)]
    guards = [f"- {guard.string[guard.start() :]}" for guard in map(_FAILED_GUARD.search, texts) if guard]
    return [_message(Topic.RECOMPILE, lines[0], ["triggered by the following guard", *guards])] if guards else []


def _as_raised(type: str, words: list[str]) -> list[str]:
    """Rewrites an error as one of torch's exceptions, which can be read without a traceback."""
    return [f"torch._dynamo.exc.{type}: {words[0]}", *words[1:]]


def _typed_error_in(texts: list[str]) -> list[str]:
    """The lines of the last error that its type, its words or its frames show to be the compiler's."""
    start, told = 0, list[str]()
    for position, text in enumerate(texts):
        if text.startswith("Traceback (most") or CHAINED.match(text):
            start = position
        raised = _RAISED.search(text)
        is_source = position and FRAME.match(texts[position - 1]) and raised and raised.start()
        if not raised or is_source or _PYTHONS_WARNING.search(text):
            continue
        before, words = texts[start:position], [text[raised.end() :], *texts[position + 1 :][:_MOST_LINES_OF_AN_ERROR]]
        frames = " ".join(line for line in before if FRAME.match(line))
        is_marked = re.search(marks.WORD, "\n".join(words).partition("\n\n")[0]) or re.search(marks.PACKAGE, frames)
        if is_marked or _OF_THE_COMPILER.match(raised["type"]):
            told = [*before, *_as_raised(raised["type"], words)]
        start = position + 1
    return told


def _untyped_error_in(texts: list[str]) -> list[str]:
    """An application shows only an error's words, which end with the user's frames or with torch's last sentence."""
    said = [text for text in texts if text]
    if not any(map(_ENDS_AN_ERROR.match, said[1:_MOST_LINES_OF_AN_ERROR])):
        return []
    return _as_raised(_ANY_ERROR, "\n".join(texts).strip().split("\n"))


def _break_in(texts: list[str]) -> list[str]:
    """The lines of a graph break, which begin with its type, on the line before its explanation."""
    position = next((position for position, text in enumerate(texts) if _A_FIELD_OF_A_BREAK.match(text)), None)
    return [] if position is None else texts[max(position - 1, 0) :][:_MOST_LINES_OF_AN_ERROR]


def _warnings_of(text: Stretch, first_lines: list[Line]) -> list[Message]:
    """In a long text, Inductor may first speak far from the start."""
    return _warnings_in(first_lines) or _warnings_in(lines_in(passages(blocks(text))))


def _warnings_in(lines: Iterable[Line]) -> list[Message]:
    """The compiler's warnings, each by its first line. All the lines of a logged warning have the same head."""
    warnings: dict[object, Message] = {}
    for line in lines:
        if line.head.level in ("W", "E", "C") and line.text and re.search(marks.PACKAGE, line.head.logger):
            warnings.setdefault(line.head._replace(id=None), _message(Topic.REMARK, line, [line.text]))
        elif (warning := _PYTHONS_WARNING.search(line.text)) and re.search(marks.WORD, line.raw):
            warnings.setdefault(warning[0], _message(Topic.REMARK, line, [line.text]))
    return list(warnings.values())[:_MOST_WARNINGS]


def _anything_in(lines: list[Line]) -> list[Message]:
    """The last resort for text that mentions the compiler: its last error of any kind, or else the mention itself."""
    for line in reversed(lines):
        if line.head == NO_HEAD and (raised := _RAISED.match(line.text)):
            return [_message(Topic.TRACEBACK, line, _as_raised(raised["type"], [line.text[raised.end() :]]))]
    marked = [line for line in lines if line.text and (marks.MARK.search(line.raw) or MARKER.search(line.raw.encode()))]
    return [_message(Topic.REMARK, line, [line.text]) for line in marked[:1]]
