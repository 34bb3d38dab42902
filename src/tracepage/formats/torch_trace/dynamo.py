"""The records of tracing: its start, its reasons, its breaks, its graph and its guards."""

import re
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from tracepage.formats.torch_trace.context import Handler, Logged, Target
from tracepage.formats.torch_trace.decoding import as_text, decode_or_none
from tracepage.formats.torch_trace.schemas import LinkFields, typed
from tracepage.formats.torch_trace.strings import LoggedStack, parse_stack
from tracepage.formats.torch_words.graph_breaks import parse_break
from tracepage.formats.torch_words.guard_failures import parse_guard_failure
from tracepage.model.compile import Compile, LoggedLink
from tracepage.model.reasons import GraphBreak
from tracepage.model.stack import Frame, Stack, quoted_frame

_MOST_GUARD_FAILURES = 64
_CLASS = re.compile(rb"[^\n]*?type=<class '((?:[^'\n]*\.)?)([^'.\n]{1,200})'>")
_NOT_A_RECEIVER = (b"", b"torch.", b"torch.nn.parameter.", b"numpy.", b"functools.")
_QUOTE = re.compile(rb" File: .*")


def _add_start(target: Target, logged: LoggedStack) -> None:
    target.compile.started = True
    compile = target.owner
    if isinstance(compile, Compile):
        compile.stack = target.writer.strings.stack(logged)
        # Up to torch 2.4 the stack ends inside Dynamo, not with the compiled function.
        if compile.stack and not compile.stack[-1].file.endswith("convert_frame.py"):
            compile.place = compile.stack[-1].without_source


def _parse_link(record: Logged) -> LoggedLink:
    fields = typed(LinkFields, record.metadata)
    return LoggedLink(fields.get("name", "link"), fields.get("url", ""))


def _parse_reasons(record: Logged) -> list[str]:
    reasons = decode_or_none(record.payload)
    if not isinstance(reasons, list):
        reasons = [record.text]
    # The most recently used compiles come first. A function that recompiles often repeats all the older ones each time.
    texts = (as_text(reason) for reason in reasons[:_MOST_GUARD_FAILURES] if reason)
    return [record.shared(text) for text in texts if text.strip()]


def _add_reasons(target: Target, reasons: list[str]) -> None:
    seen = target.writer.common.seen
    for reason in reasons:
        key = "guard failure", reason
        if key not in seen:
            seen[key] = parse_guard_failure(reason, target.writer.strings.file_ending)
        target.owner.guard_failures.append(seen[key])


def _add_break(target: Target, graph_break: GraphBreak) -> None:
    target.owner.breaks.append(target.writer.common.shared(graph_break._replace(attempt=target.header.attempt or 0)))


def _class_of(source: bytes, guards: bytes) -> re.Match[bytes] | None:
    start = guards.find(b"GuardManager: source=%b, " % source)
    return _CLASS.match(guards, start) if start >= 0 else None


def _parse_classes(record: Logged) -> tuple[str | None, str | None]:
    """The class of `self`, or else of what a wrapper was called with.

    Only the guards name these, from about torch 2.8.
    """
    if own := _class_of(b"L['self']", record.payload):
        return own[2].decode(errors="replace"), None
    for source in (b"L['fn']", b"L['args'][0]"):
        wrapped = _class_of(source, record.payload)
        if wrapped and wrapped[1] not in _NOT_A_RECEIVER:
            return None, wrapped[2].decode(errors="replace")
    return None, None


def _add_classes(target: Target, classes: tuple[str | None, str | None]) -> None:
    if isinstance(target.owner, Compile):
        target.owner.self_class, target.owner.wrapped_class = classes


class _Quotes(NamedTuple):
    lines: Stack
    counts: tuple[int, ...]


def _parse_quotes(record: Logged) -> _Quotes:
    """A graph repeats its few comments in every layer, so they are made distinct before they are parsed."""
    comments = Counter(_QUOTE.findall(record.payload))
    quoted = [(line, count) for comment, count in comments.items() if (line := _quoted(comment))]
    return _Quotes(record.shared(tuple(line for line, _ in quoted)), tuple(count for _, count in quoted))


@lru_cache(maxsize=4096)
def _quoted(comment: bytes) -> Frame | None:
    return quoted_frame("#" + comment.decode(errors="replace"))


def _add_quotes(target: Target, quotes: _Quotes) -> None:
    target.owner.quotes[target.header.name] = target.writer.common.shared(quotes.lines)
    if target.header.name == "dynamo_output_graph":
        target.owner.quote_counts = target.writer.common.shared(quotes.counts)


def _add_program(target: Target, quotes: _Quotes) -> None:
    _add_quotes(target, quotes)
    if exports := target.writer.process.loose.exports:
        exports[-1].gave_program = True


def _parse_piece(record: Logged) -> str:
    fields = decode_or_none(record.payload)
    if not isinstance(fields, dict):
        fields = {}
    name = as_text(fields.get("submod_name") or f"piece {as_text(fields.get('piecewise_index'))}")
    first, last = fields.get("compile_range_start"), fields.get("compile_range_end")
    if first is None:
        return name
    return f"{name}, size {as_text(first)}" if first == last else f"{name}, sizes {as_text(first)} to {as_text(last)}"


def _parse_caller(record: Logged) -> LoggedStack:
    return () if "frame_id" in record.envelope else record.shared(parse_stack(record.envelope, "stack"))


def _add_caller(target: Target, logged: LoggedStack) -> None:
    target.compile.stack = target.writer.strings.stack(logged)


def _add_piece(target: Target, parsed: tuple[str, LoggedStack]) -> None:
    # Pieces are compiled with or without a compile id, and own all the records after them.
    piece, caller = parsed
    target.compile.piece = target.writer.loose.piece = piece
    _add_caller(target, caller)


START = Handler(lambda record: record.shared(parse_stack(record.metadata, "stack")), _add_start)
LINK = Handler(_parse_link, lambda target, link: target.owner.links.append(link))
RECOMPILE_REASONS = Handler(_parse_reasons, _add_reasons)
GRAPH_BREAK = Handler(lambda record: record.shared(parse_break(record.text)), _add_break)
GUARDS = Handler(_parse_classes, _add_classes)
PROGRAM = Handler(_parse_quotes, _add_program)
GRAPH = Handler(_parse_quotes, _add_quotes)
CALLER = Handler(_parse_caller, _add_caller)
VLLM_PIECE = Handler(lambda record: (_parse_piece(record), _parse_caller(record)), _add_piece)
