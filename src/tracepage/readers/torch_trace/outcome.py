"""Once all is read: what became of each compile, and how long it took."""

import re
from dataclasses import fields

from tracepage.model.compile import Compile, Phase, Records, Span, Status
from tracepage.model.recording import Recording
from tracepage.model.stack import Frame
from tracepage.readers.torch_trace.context import Progress, Writer
from tracepage.readers.torch_trace.events import close_open_spans
from tracepage.readers.torch_trace.graph_breaks import parse_reason
from tracepage.readers.torch_trace.inferred_breaks import infer_breaks
from tracepage.store.artifacts import Store

_LIMIT = re.compile(r"LimitExceeded|LimitHit|(?:recompile|cache_size)[_ ]limit (?:reached|exceeded)")
_SKIPPED_FRAME = re.compile(r"graph break in loop|falling back to eager|[Ss]kipping the (?:frame|function)")
_DEFAULT_LIMIT = 8
_EXPORT_ARTIFACTS = ("exported_program", "make_fx_fail_partial")


def conclude(recording: Recording, writers: list[Writer], store: Store) -> None:
    places: dict[int | None, Frame] = {}
    for writer in writers:
        for progress in (*writer.all, writer.loose):
            close_open_spans(writer, progress)
        compiles = [(progress, compile) for progress in writer.all if (compile := _as_compile(writer, progress))]
        for progress, compile in compiles:
            _locate(compile, places)
            compile.inputs = list({tensor.source: tensor for tensor in compile.inputs}.values())
            compile.status = _status(writer, progress, compile)
            _time(compile)
            writer.process.compiles.append(compile)
        _mark_nested(compiles)
        infer_breaks(writer.process.compiles, store)
        recording.processes.append(writer.process)
        recording.compiles += writer.process.compiles
    recording.gaps += _gaps(recording.compiles)


def _gaps(compiles: list[Compile]) -> list[str]:
    if all(compile.status is Status.UNFINISHED for compile in compiles):
        return []
    if not any(compile.forward for compile in compiles):
        return ["This log has no metrics records, so it gives no counts, and times only where it has events."]
    if any(
        metrics.fields.keys() & {"duration_us", "dynamo_cumulative_compile_time_us"}
        for compile in compiles
        for metrics in compile.forward
    ):
        return []
    more = "" if any(compile.spans for compile in compiles) else ", the reason of a recompile, the recompile limit"
    return [f"This torch is older than 2.6: it does not log the line of a graph break{more} or a break inside a loop."]


def _as_compile(writer: Writer, progress: Progress) -> Compile | None:
    """Export logs under an id though it compiles nothing. Such records join those without an id."""
    records = progress.records
    has_output = any(artifact.name not in _EXPORT_ARTIFACTS for artifact in records.artifacts)
    if progress.stage or has_output or records.backward or any(span.phase for span in records.spans):
        return records if isinstance(records, Compile) else None
    for part in fields(Records):
        if isinstance(values := getattr(records, part.name), list):
            getattr(writer.process.loose, part.name).extend(values)
    return None


def _locate(compile: Compile, places: dict[int | None, Frame]) -> None:
    """A compile that never started is of the function that last had its frame id."""
    if compile.place:
        places[compile.id.frame] = compile.place
    elif compile.id.number:
        compile.place = places.get(compile.id.frame)
    if compile.place and (not compile.stack or compile.stack[-1][:3] != compile.place[:3]):
        compile.stack += (compile.place,)


def _is_finished(writer: Writer, progress: Progress, compile: Compile) -> bool:
    cut = [span for span in compile.spans if span.cut_off]
    if any(span.phase is Phase.BACKWARD for span in cut):
        return len(compile.backward) >= sum(span.name == cut[0].name for span in compile.spans if span.backward) > 0
    if progress.closed:
        return True
    roots = [span for span in compile.spans if span.phase is Phase.DYNAMO]
    if roots:
        return not all(span.cut_off for span in roots)
    # Some logs have neither metrics nor events, and some begin in mid-compile.
    moved_on = progress is not writer.all[-1] and not writer.has_metrics
    is_vllm = any(artifact.name.startswith("vllm_") for artifact in compile.artifacts)
    return bool(not progress.stage or compile.guards or compile.failures or moved_on or is_vllm)


def _status(writer: Writer, progress: Progress, compile: Compile) -> Status:
    failure = compile.failures[-1] if compile.failures else None
    error = f"{failure.type} {(failure.message or '')[:200]}" if failure else ""
    # torch 2.5 logs the reasons at the limit, and nothing more.
    only_reasons = progress.stage == 2 and len(compile.artifacts) <= 1 and not compile.spans
    went_on = writer.count > progress.opened or (compile.id.number or 0) >= _DEFAULT_LIMIT
    if _LIMIT.search(error) or (only_reasons and went_on):
        compile.hit_limit = True
        if "LimitHit" in error:
            return Status.FAILED
        compile.failures.clear()
        return Status.FALLBACK
    if not _is_finished(writer, progress, compile):
        return Status.UNFINISHED
    if failure:
        broke = any(found.attempt == compile.attempt for found in compile.breaks)
        if failure.type == "Unsupported" and (broke or _SKIPPED_FRAME.search(failure.message or "")):
            if not compile.breaks:
                site = failure.stack[-1] if failure.stack else None
                compile.breaks.append(parse_reason(failure.message or "")._replace(site=site, stack=failure.stack))
            compile.failures.clear()
            return Status.FALLBACK
        return Status.FALLBACK if failure.suppressed and not compile.backward else Status.FAILED
    metrics = compile.metrics
    if compile.breaks:
        gave_up = metrics and metrics.ops is None and not (compile.graph or compile.guards)
        return Status.FALLBACK if gave_up else Status.GRAPH_BREAK
    return Status.EMPTY if metrics and not metrics.ops and not compile.graph else Status.OK


def _extent(spans: list[Span]) -> float | None:
    return (max(span.end or span.start for span in spans) - min(span.start for span in spans)) / 1e6 if spans else None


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


def _mark_nested(compiles: list[tuple[Progress, Compile]]) -> None:
    outer_end = 0
    for progress, compile in compiles:
        if progress.closed:
            compile.nested = progress.closed < outer_end
            if compile.forward_seconds:
                outer_end = max(outer_end, progress.closed)
