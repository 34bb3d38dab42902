"""Once all is read: what became of each compile, and how long it took."""

import re
from enum import IntEnum

from msgspec.structs import fields

from tracepage.formats.torch_trace.context import OpenCompile, Writer
from tracepage.formats.torch_trace.events import close_open_spans
from tracepage.formats.torch_trace.graph_breaks import parse_reason
from tracepage.formats.torch_trace.inferred_breaks import infer_breaks
from tracepage.model.compile import Compile, Records, Status
from tracepage.model.payload import Read
from tracepage.model.reasons import Failure
from tracepage.model.recording import Gap, Recording
from tracepage.model.spans import Phase, Span, nested
from tracepage.model.stack import Frame

_LIMIT = re.compile(r"LimitExceeded|LimitHit|(?:recompile|cache_size)[_ ]limit (?:reached|exceeded)")
_SKIPPED_FRAME = re.compile(r"graph break in loop|falling back to eager|[Ss]kipping the (?:frame|function)")
_DEFAULT_LIMIT = 8
_EXPORT_ARTIFACTS = ("exported_program", "make_fx_fail_partial")


class Stage(IntEnum):
    """How far a compile has come."""

    NONE = 0
    OPENED = 1
    REASONS = 2
    STARTED = 3
    MEASURED = 4


def conclude(recording: Recording, writers: list[Writer], read: Read) -> None:
    places: dict[int | None, Frame] = {}
    for writer in writers:
        for state in (*writer.compiles, writer.loose):
            close_open_spans(writer, state)
        compiles: dict[Compile, OpenCompile] = {}
        for state in writer.compiles:
            if isinstance(state.records, Compile) and _compiled_something(state):
                compiles[state.records] = state
            else:
                _move(state.records, writer.process.loose)
        for compile, state in compiles.items():
            _locate(compile, places)
            compile.inputs = list({tensor.source: tensor for tensor in compile.inputs}.values())
            compile.status = _status(writer, state, compile)
            _time(compile)
        _mark_nested(compiles)
        writer.process.compiles = list(compiles)
        infer_breaks(writer.process.compiles, read)
        recording.processes.append(writer.process)
        recording.compiles += compiles
    recording.gaps += _gaps(recording.compiles)


def _gaps(compiles: list[Compile]) -> list[Gap]:
    if all(compile.status is Status.UNFINISHED for compile in compiles):
        return []
    if not any(compile.forward for compile in compiles):
        return [Gap.NO_METRICS]
    if any(metrics.in_microseconds for compile in compiles for metrics in compile.forward):
        return []
    return [Gap.BEFORE_2_6 if any(compile.spans for compile in compiles) else Gap.BEFORE_2_5]


def _compiled_something(state: OpenCompile) -> bool:
    """Export logs under an id though it compiles nothing."""
    records = state.records
    has_output = any(artifact.name not in _EXPORT_ARTIFACTS for artifact in records.artifacts)
    return bool(state.stage or has_output or records.backward or any(span.phase for span in records.spans))


def _move(records: Records, loose: Records) -> None:
    for part in fields(Records):
        values = getattr(records, part.name)
        if isinstance(values, list):
            getattr(loose, part.name).extend(values)
    loose.quotes |= records.quotes


def _locate(compile: Compile, places: dict[int | None, Frame]) -> None:
    """A compile that never started is of the function that last had its frame id."""
    if compile.place:
        places[compile.id.frame] = compile.place
    elif compile.id.number:
        compile.place = places.get(compile.id.frame)
    if compile.place and (not compile.stack or compile.stack[-1].without_source != compile.place):
        compile.stack += (compile.place,)


def _is_finished(writer: Writer, state: OpenCompile, compile: Compile) -> bool:
    cut = [span for span in compile.spans if span.cut_off]
    if any(span.phase is Phase.BACKWARD for span in cut):
        begun = sum(span.name == cut[0].name for span in compile.spans if span.backward)
        return 0 < begun <= len(compile.backward)
    if state.closed:
        return True
    roots = [span for span in compile.spans if span.phase is Phase.DYNAMO]
    if roots:
        return not all(span.cut_off for span in roots)
    # Some logs have neither metrics nor events, and some begin in mid-compile.
    moved_on = state is not writer.compiles[-1] and not writer.has_metrics
    is_vllm = any(artifact.name.startswith("vllm_") for artifact in compile.artifacts)
    return bool(not state.stage or compile.guards or compile.failures or moved_on or is_vllm)


def _status(writer: Writer, state: OpenCompile, compile: Compile) -> Status:
    failure = compile.failures[-1] if compile.failures else None
    error = f"{failure.type} {failure.message[:200]}" if failure else ""
    # torch 2.5 logs the reasons at the limit, and nothing more.
    only_reasons = state.stage == Stage.REASONS and len(compile.artifacts) <= 1 and not compile.spans
    went_on = writer.records_seen > state.opened or (compile.id.number or 0) >= _DEFAULT_LIMIT
    if _LIMIT.search(error) or (only_reasons and went_on):
        compile.hit_limit = True
        if "LimitHit" in error:
            return Status.FAILED
        compile.failures.clear()
        return Status.FALLBACK
    if not _is_finished(writer, state, compile):
        return Status.UNFINISHED
    if failure:
        return _status_after(failure, compile)
    metrics = compile.metrics
    if compile.breaks:
        gave_up = metrics and metrics.ops is None and not (compile.graph or compile.guards)
        return Status.FALLBACK if gave_up else Status.GRAPH_BREAK
    return Status.EMPTY if metrics and not metrics.ops and not compile.graph else Status.OK


def _status_after(failure: Failure, compile: Compile) -> Status:
    """A break that torch cannot resume from is logged as a failure, though the frame just runs uncompiled."""
    broke = any(graph_break.attempt == compile.attempt for graph_break in compile.breaks)
    if failure.type == "Unsupported" and (broke or _SKIPPED_FRAME.search(failure.message)):
        if not compile.breaks:
            site = failure.stack[-1] if failure.stack else None
            compile.breaks.append(parse_reason(failure.message)._replace(site=site, stack=failure.stack))
        compile.failures.clear()
        return Status.FALLBACK
    return Status.FALLBACK if failure.suppressed and not compile.backward else Status.FAILED


def _extent(spans: list[Span]) -> float | None:
    return (max(span.last for span in spans) - min(span.start for span in spans)) / 1e6 if spans else None


def _time(compile: Compile) -> None:
    metrics = compile.metrics
    compile.forward_seconds = metrics.seconds if metrics else None
    if compile.forward_seconds is None:
        compile.forward_seconds = _extent([span for span in compile.spans if span.phase is Phase.DYNAMO])
    parts = [compile.forward_seconds, *(later.seconds for later in compile.backward + compile.runtime)]
    if not compile.backward and compile.status is Status.UNFINISHED:
        parts.append(_extent([span for span in compile.spans if span.backward and span.cut_off]))
    known = [seconds for seconds in parts if seconds is not None]
    compile.seconds = round(sum(known), 6) if known else None


def _mark_nested(compiles: dict[Compile, OpenCompile]) -> None:
    """The count of records is the clock here, since old logs have no other."""
    lives = {Span("", state.opened, state.closed): compile for compile, state in compiles.items() if state.closed}
    for life, around in nested(lives):
        lives[life].nested = any(outer.holds(life) and lives[outer].forward_seconds for outer in around)
