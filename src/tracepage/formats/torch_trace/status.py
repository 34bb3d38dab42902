"""Why each compile began, and what became of it."""

import re
from enum import IntEnum

from tracepage.compiles.common import is_a_fragment
from tracepage.formats.torch_trace.context import OpenCompile, Writer
from tracepage.formats.torch_words.graph_breaks import parse_reason
from tracepage.model.compile import Compile, Limit, Occasion, Status
from tracepage.model.reasons import Failure
from tracepage.model.spans import Phase
from tracepage.model.text import Public

_LIMIT = re.compile(r"LimitExceeded|LimitHit|(?:recompile|cache_size)[_ ]limit (?:reached|exceeded)")
_SKIPPED_FRAME = re.compile(r"graph break in loop|falling back to eager|[Ss]kipping the (?:frame|function)")
_DEFAULT_LIMIT = 8
_SOFT_ERRORS = ("Unsupported", "UserError")
_NEVER_SUPPRESSED = ("UncapturedHigherOrderOpError", "ResumePrologueTracingError")


class Stage(IntEnum):
    """How far a compile has come."""

    OPENED = 1
    REASONS = 2
    STARTED = 3
    MEASURED = 4


def _is_finished(writer: Writer, state: OpenCompile, compile: Compile) -> bool:
    cut = [span for span in compile.spans if span.cut_off]
    if any(span.phase is Phase.BACKWARD for span in cut):
        begun = sum(span.name == cut[0].name for span in compile.spans if span.backward)
        return 0 < begun <= len(compile.backward)
    if state.closed:
        # Kernels are tuned and CUDA graphs recorded at the first run, after the metrics.
        return not any(span.backward and span.phase in (Phase.AUTOTUNING, Phase.CUDA_GRAPHS) for span in cut)
    roots = [span for span in compile.spans if span.phase is Phase.DYNAMO]
    if roots:
        # Up to torch 2.5 the metrics, which tell the outcome, come after the last event.
        lacks_its_metrics = (
            state is writer.compiles[-1] and state.started and (writer.has_metrics or not compile.guards)
        )
        return not all(span.cut_off for span in roots) and not (lacks_its_metrics and not compile.failures)
    # Some logs have neither metrics nor events, and some begin in mid-compile.
    moved_on = state is not writer.compiles[-1] and not writer.has_metrics
    is_vllm = any(artifact.name.startswith("vllm_") for artifact in compile.artifacts)
    return bool(not state.stage or compile.guards or compile.failures or moved_on or is_vllm)


def _was_interrupted(compile: Compile) -> bool:
    """Ctrl-C is no `Exception`, so the metrics show neither an error nor code.

    Before torch 2.7 a function without tensor operations looked the same.
    """
    metrics = compile.metrics
    if not metrics or metrics.gave_code is not False or compile.failures:
        return False
    return '"recompile_limit"' in compile.configs.get("dynamo_config", "")


def status_of(writer: Writer, state: OpenCompile, compile: Compile) -> Status:
    failure = compile.failures[-1] if compile.failures else None
    error = f"{failure.type} {failure.message[:200]}" if failure else ""
    # torch 2.5 logs the reasons at the limit, and nothing more.
    only_reasons = state.stage == Stage.REASONS and len(compile.artifacts) <= 1 and not compile.spans
    went_on = writer.records_seen > state.opened or (compile.id.number or 0) >= _DEFAULT_LIMIT
    if _LIMIT.search(error) or (only_reasons and went_on):
        compile.limit = Limit.ACCUMULATED if failure and "accumulated_" in failure.message else Limit.OWN
        if "LimitHit" in error:
            return Status.FAILED
        compile.failures.clear()
        return Status.FALLBACK
    compile.was_interrupted = _was_interrupted(compile)
    if compile.was_interrupted or not _is_finished(writer, state, compile):
        return Status.UNFINISHED
    if failure and not (failure.backward and failure.suppressed and not compile.backward):
        return _status_after(failure, compile, logs_every_break=_logs_every_break(writer))
    metrics = compile.metrics
    if compile.breaks:
        gave_up = metrics and metrics.ops is None and not (compile.graph or compile.guards)
        return Status.FALLBACK if gave_up else Status.GRAPH_BREAK
    return Status.EMPTY if metrics and not metrics.ops and not compile.graph else Status.OK


def _logs_every_break(writer: Writer) -> bool:
    """A torch that does not log its version is too old to log every graph break."""
    version = writer.common.recording.versions.get(Public("torch"))
    return version is not None and not re.match(r"2\.\d\.", version)


def _status_after(failure: Failure, compile: Compile, *, logs_every_break: bool) -> Status:
    """A break that torch cannot resume from is logged as a failure, though the frame just runs uncompiled."""
    broke = any(graph_break.attempt == compile.attempt for graph_break in compile.breaks)
    if not logs_every_break and failure.type == "Unsupported":
        # Such a torch has no record of the last break, but `fullgraph` would have allowed no earlier one.
        broke |= bool(compile.breaks) or is_a_fragment(compile)
    if failure.type in _SOFT_ERRORS and (broke or _SKIPPED_FRAME.search(failure.message)):
        if not compile.breaks:
            site = failure.stack[-1] if failure.stack else None
            compile.breaks.append(parse_reason(failure.message)._replace(site=site, stack=failure.stack))
        compile.failures.clear()
        return Status.FALLBACK
    # Torch logs whether errors may be suppressed, and not whether this one was. If breaks have records, a break without
    # one was not allowed, and so was raised.
    logs_breaks = bool(compile.metrics and compile.metrics.in_microseconds)
    if failure.type in _NEVER_SUPPRESSED or (failure.type in _SOFT_ERRORS and logs_breaks) or compile.backward:
        failure.suppressed = False
    return Status.FALLBACK if failure.suppressed else Status.FAILED


def occasion_of(state: OpenCompile, compile: Compile, previous: Compile | None) -> Occasion:
    """`previous` is the last compile with the same frame id."""
    steps = {span.name for span in compile.spans}
    if "precompile_load_guards" in steps and "bytecode_tracing" not in steps:
        return Occasion.LOADED
    if "bytecode_tracing" in steps and not state.stage and compile.id.autograd is None:
        # Export adds its run-time assertions later, outside this compile.
        return Occasion.AHEAD_OF_TIME if "insert_deferred_runtime_asserts" in steps else Occasion.EXPORT
    if not (compile.id.number or compile.guard_failures):
        return Occasion.FIRST
    if compile.hit_limit or any(failure.type == "RecompileError" for failure in compile.failures):
        return Occasion.REFUSED
    if previous and _gave_nothing(previous) and _checks(compile) == _checks(previous):
        return Occasion.RETRY
    metrics = compile.metrics
    if not compile.guard_failures and metrics and metrics.in_microseconds and metrics.cache_size == 0:
        return Occasion.APART
    return Occasion.RECOMPILE


def _gave_nothing(compile: Compile) -> bool:
    return bool(compile.failures and not compile.failures[-1].backward) or compile.was_interrupted


def _checks(compile: Compile) -> list[str]:
    return [guard.text for guard in compile.guard_failures]
