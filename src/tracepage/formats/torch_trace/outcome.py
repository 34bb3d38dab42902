"""Once all is read: where each compile belongs, how long it took, and which torch wrote the log."""

from msgspec.structs import fields

from tracepage.formats.torch_trace.context import OpenCompile, Writer
from tracepage.formats.torch_trace.events import close_open_spans
from tracepage.formats.torch_trace.inferred_breaks import infer_breaks
from tracepage.formats.torch_trace.status import occasion_of, status_of
from tracepage.formats.torch_trace.without_id import work_without_id
from tracepage.model.compile import OF_AN_EXPORT, Compile, Records, Status
from tracepage.model.payload import Read
from tracepage.model.recording import Gap, Recording, Release, release_of
from tracepage.model.spans import Phase, Span, nested
from tracepage.model.stack import Frame
from tracepage.model.text import Public

_NEW_SETTINGS = {"caching_precompile": (2, 9), "recompile_limit": (2, 7)}
_EXPORT_ARTIFACTS = ("exported_program", "make_fx_fail_partial")


def conclude(recording: Recording, writers: list[Writer], read: Read) -> None:
    places: dict[int | None, Frame] = {}
    for writer in writers:
        for state in (*writer.compiles, writer.loose):
            close_open_spans(writer, state)
        writer.process.without_id = work_without_id(writer)
        compiles: dict[Compile, OpenCompile] = {}
        latest: dict[int | None, Compile] = {}
        for state in writer.compiles:
            if isinstance(state.records, Compile) and _compiled_something(state):
                compiles[state.records] = state
            else:
                _move(state.records, writer.process.loose)
        for compile, state in compiles.items():
            _locate(compile, places)
            compile.inputs = list({tensor.source: tensor for tensor in compile.inputs}.values())
            # When tracing starts again, torch logs the same symbols and guards again.
            compile.symbols = list(dict.fromkeys(compile.symbols))
            compile.shape_guards = list(dict.fromkeys(compile.shape_guards))
            compile.status = status_of(writer, state, compile)
            compile.occasion = occasion_of(state, compile, latest.get(compile.id.frame))
            latest[compile.id.frame] = compile
            _name_the_backend(compile)
            _time(compile)
        _mark_nested(compiles)
        writer.process.compiles = list(compiles)
        infer_breaks(writer.process.compiles, read)
        recording.processes.append(writer.process)
        recording.compiles += compiles
    compiling = [process for process in recording.processes if process.compiles]
    if len(compiling) > 1:
        for process in compiling:
            for compile in process.compiles:
                compile.pid = process.pid
    recording.gaps += _gaps(recording.compiles)
    recording.release = _release(recording)


def _release(recording: Recording) -> Release:
    if logged := release_of(recording.versions.get(Public("torch"), "")):
        return logged
    if Gap.BEFORE_2_5 in recording.gaps:
        return 2, 4
    if Gap.BEFORE_2_6 in recording.gaps:
        return 2, 5
    config = next((config for owner in recording.owners() if (config := owner.configs.get("dynamo_config"))), "")
    return next((release for setting, release in _NEW_SETTINGS.items() if f'"{setting}"' in config), (2, 6))


def _name_the_backend(compile: Compile) -> None:
    """What a backend does around AOTAutograd's or Inductor's own steps counts as AOTAutograd."""
    if any(span.phase in (Phase.AOT_AUTOGRAD, Phase.INDUCTOR) for span in compile.spans):
        for span in compile.spans:
            if span.phase is Phase.BACKEND:
                span.phase = Phase.AOT_AUTOGRAD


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


def _extent(spans: list[Span]) -> float | None:
    return (max(span.last for span in spans) - min(span.start for span in spans)) / 1e6 if spans else None


def _time(compile: Compile) -> None:
    metrics = compile.metrics
    compile.forward_seconds = metrics.seconds if metrics else None
    if compile.occasion in OF_AN_EXPORT:  # their metrics time only the backend
        compile.forward_seconds = _extent(compile.spans)
    if compile.forward_seconds is None:
        compile.forward_seconds = _extent([span for span in compile.spans if span.phase is Phase.DYNAMO])
    parts = [compile.forward_seconds, *(later.seconds for later in compile.backward + compile.runtime)]
    if not compile.backward and compile.status is Status.UNFINISHED:
        parts.append(_extent([span for span in compile.spans if span.backward and span.cut_off]))
    known = [seconds for seconds in parts if seconds is not None]
    compile.seconds = round(sum(known), 6) if known else None


def _mark_nested(compiles: dict[Compile, OpenCompile]) -> None:
    """Marks the compiles that ran inside others.

    Old logs have no events, so the order of the records stands in for time.
    """
    lives = {Span("", state.opened, state.closed): compile for compile, state in compiles.items() if state.closed}
    for life, around in nested(lives):
        lives[life].nested = any(outer.holds(life) and lives[outer].forward_seconds for outer in around)
