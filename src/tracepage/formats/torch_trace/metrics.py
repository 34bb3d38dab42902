"""Metrics records and errors."""

import re
import textwrap
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tracepage.formats.torch_trace.context import Handler, Logged, Target
from tracepage.formats.torch_trace.decoding import as_text, decode_or_none
from tracepage.formats.torch_trace.schemas import MetricsFields, typed
from tracepage.formats.torch_words.cudagraphs import parse_skip
from tracepage.formats.torch_words.guard_failures import parse_guard_failure
from tracepage.model.compile import Compile, Metrics
from tracepage.model.reasons import Failure
from tracepage.model.stack import Frame
from tracepage.model.text import Public
from tracepage.model.tracebacks import frames_after, frames_in
from tracepage.spelling import clip

_CONFIGS = ("dynamo_config", "inductor_config", "functorch_config", "compiler_config")
_SHOWN_ELSEWHERE = frozenset((*_CONFIGS, "restart_reasons", "fail_reason", "graph_node_shapes", "stack_trace"))
_TORCH = Public("torch")
_VERSIONS = {
    "pytorch_version": _TORCH,
    "python_version": Public("Python"),
    "cuda_version": Public("CUDA"),
    "triton_version": Public("Triton"),
}
_EXCEPTION = re.compile(r"^(?:[A-Za-z_][\w.]*\.)?([A-Z]\w*): ", re.MULTILINE)
_LONGEST_FIELD = 400
_LATEST_START = 9e9  # in seconds since the epoch


class LoggedMetrics(Struct, frozen=True):
    metrics: Metrics
    configs: dict[str, str]
    versions: dict[Public, str]
    place: Frame | None
    failure: Failure | None
    failed_at: Frame | None
    recompile_reason: str
    cudagraph_skip: str = ""


def _seconds(fields: Any, *names: str) -> float | None:
    """The time in the first of these fields that was logged."""
    for name in names:
        if name in fields:
            return float(fields[name]) / (1e6 if name.endswith("_us") else 1)
    return None


def _listing(logged: dict[str, Any]) -> str:
    lines = [
        f"{name}: {value if isinstance(value, (int, float)) else clip(as_text(value), _LONGEST_FIELD)}"
        for name, value in logged.items()
        if value != [] and name not in _SHOWN_ELSEWHERE
    ]
    return "\n".join(lines)


def _parse(record: Logged, *, total: tuple[str, ...]) -> LoggedMetrics:
    """`total` names the fields that may hold the record's whole time."""
    metadata = record.metadata if isinstance(record.metadata, dict) else {}
    logged = {name: value for name, value in metadata.items() if value is not None}
    fields = typed(MetricsFields, logged)
    start = fields.get("start_time")
    metrics = Metrics(
        seconds=_seconds(fields, *total),
        backend=_seconds(fields, "backend_compile_time_s", "aot_autograd_cumulative_compile_time_us"),
        inductor=_seconds(fields, "inductor_compile_time_s", "inductor_cumulative_compile_time_us"),
        codegen=_seconds(fields, "code_gen_time_s", "inductor_code_gen_cumulative_compile_time_us"),
        before_restart=_seconds(fields, "dynamo_time_before_restart_s", "dynamo_compile_time_before_restart_us"),
        cuda_graphs=_seconds(fields, "runtime_cudagraphify_time_us"),
        guard_seconds=_seconds(fields, "guard_latency_us"),
        start=start if start is not None and start < _LATEST_START else None,
        ops=fields.get("graph_op_count"),
        nodes=fields.get("graph_node_count"),
        inputs=fields.get("graph_input_count"),
        guards=fields.get("guard_count"),
        shape_guards=fields.get("shape_env_guard_count"),
        cache_size=fields.get("cache_size"),
        accumulated_cache_size=fields.get("accumulated_cache_size"),
        gave_code=fields.get("has_guarded_code"),
        in_microseconds="duration_us" in fields or "dynamo_cumulative_compile_time_us" in fields,
        restart_reasons=record.shared(tuple(sorted(fields.get("restart_reasons", ())))),
        compliant_ops=tuple(fields["compliant_custom_ops"]) if "compliant_custom_ops" in fields else None,
        non_compliant_ops=tuple(fields["non_compliant_ops"]) if "non_compliant_ops" in fields else None,
        listing=_listing(logged),
    )
    configs = {name: record.shared(logged[name]) for name in _CONFIGS if isinstance(logged.get(name), str)}
    versions = {product: str(fields.get(name) or "").partition(" ")[0] for name, product in _VERSIONS.items()}
    place = failed_at = None
    if "co_name" in fields and "co_filename" in fields:
        place = record.shared(Frame(fields["co_filename"], fields.get("co_firstlineno"), fields["co_name"]))
    if "fail_user_frame_filename" in fields:
        failed_at = Frame(fields["fail_user_frame_filename"], fields.get("fail_user_frame_lineno"), "?")
    return LoggedMetrics(
        metrics=metrics,
        configs=configs,
        versions={product: version for product, version in versions.items() if version},
        place=place,
        failure=_failure(fields, backward=record.name.startswith("bwd_")),
        failed_at=failed_at,
        cudagraph_skip=fields.get("cudagraph_skip_reason", ""),
        recompile_reason=fields.get("recompile_reason", ""),
    )


def _failure(fields: MetricsFields, *, backward: bool) -> Failure | None:
    if "fail_type" not in fields and "fail_reason" not in fields:
        return None
    # Up to torch 2.4 the type is logged as "<class 'a.b.Name'>".
    name = fields.get("fail_type", "").removesuffix("'>").rpartition(".")[2].removeprefix("<class '")
    return Failure(
        type=name or None,
        message=fields.get("fail_reason", ""),
        suppressed=fields.get("config_suppress_errors", False),
        backward=backward,
    )


def _add_common(target: Target, logged: LoggedMetrics) -> None:
    if logged.cudagraph_skip:
        target.owner.cudagraph_skips.append(parse_skip(logged.cudagraph_skip))
    common = target.writer.common
    logged.metrics.restart_reasons = common.shared(logged.metrics.restart_reasons)
    for name, config in logged.configs.items():
        if name not in target.owner.configs:
            target.owner.configs[common.shared(name)] = common.shared(config)
    for product, version in logged.versions.items():
        common.recording.versions.setdefault(product, version)


def _add_failure(target: Target, logged: LoggedMetrics) -> None:
    """A compile's `dynamo_error` record and its metrics tell of the same failure."""
    failure, failures = logged.failure, target.owner.failures
    if failure is None:
        return
    if failures and isinstance(target.owner, Compile):
        raised = failures.pop()
        failure.type, failure.message = failure.type or raised.type, failure.message or raised.message
        failure.stack, failure.traceback = raised.stack, raised.traceback
    failure.stack = (
        failure.stack
        or frames_after("from user code:", failure.message)
        or frames_after("User stack:", failure.message)
    )
    if not failure.stack and logged.failed_at:
        failure.stack = (logged.failed_at,)
    failures.append(failure)


def _to_the_capture(target: Target) -> Target:
    """A strict export and `aot_compile` trace under an id, and then log their metrics under none."""
    last = target.writer.compiles[-1] if target.writer.compiles else None
    if target.compile is not target.writer.loose or last is None or last.stage or last.closed:
        return target
    has_traced = any(span.name == "bytecode_tracing" for span in last.records.spans)
    return replace(target, compile=last) if has_traced else target


def _add_forward(target: Target, logged: LoggedMetrics) -> None:
    target = _to_the_capture(target)
    owner, writer = target.owner, target.writer
    _add_common(target, logged)
    _add_failure(target, logged)
    owner.forward.append(logged.metrics)
    if not isinstance(owner, Compile):
        return
    target.compile.closed, target.compile.in_backward = writer.records_seen, True
    target.compile.storages.clear()
    target.compile.tensors.clear()
    writer.has_metrics = True
    if logged.place:
        owner.place = writer.common.shared(logged.place)
    if not owner.guard_failures:
        owner.guard_failures += (parse_guard_failure(text, writer.strings.file_ending) for text in _reasons(logged))


def _reasons(logged: LoggedMetrics) -> list[str]:
    """`error_on_recompile` raises before the reasons get a record of their own."""
    if logged.failure and logged.failure.type == "RecompileError":
        return textwrap.dedent(logged.failure.message.partition("failure(s):\n")[2]).removeprefix("- ").split("\n- ")
    return [logged.recompile_reason] if logged.recompile_reason[:1].isdigit() else []


def _add_backward(target: Target, logged: LoggedMetrics) -> None:
    _add_common(target, logged)
    _add_failure(target, logged)
    if target.compile.started and not target.compile.closed:
        logged.metrics.seconds = None  # compiled ahead of time, so the forward's time includes it
    target.owner.backward.append(logged.metrics)


def _add_runtime(target: Target, logged: LoggedMetrics) -> None:
    _add_common(target, logged)
    target.owner.runtime.append(logged.metrics)


def _parse_error(record: Logged) -> Failure:
    text = record.text
    last = text.rpartition("Traceback (most recent call last):")[2]
    raised = _EXCEPTION.search(last)
    return Failure(
        type=raised[1] if raised else None,
        message=last[raised.end() :].partition("\n\nSet TORCH")[0].strip() if raised else "",
        stack=frames_after("from user code:", text),
        traceback=record.shared(frames_in(last[: raised.start()] if raised else last)),
    )


def _add_error(target: Target, failure: Failure) -> None:
    failure.traceback = target.writer.common.shared(failure.traceback)
    target.owner.failures.append(failure)


def _parse_backward_error(record: Logged) -> Failure:
    """Torch goes on, in case the backward is never needed."""
    return replace(_parse_error(record), suppressed=True, backward=True)


def _parse_torch_version(record: Logged) -> str | None:
    return typed(MetricsFields, decode_or_none(record.payload)).get("pytorch_version")


def _add_torch_version(target: Target, version: str | None) -> None:
    if version:
        target.writer.common.recording.versions.setdefault(_TORCH, version)


_FORWARD_TOTAL = ("entire_frame_compile_time_s", "dynamo_cumulative_compile_time_us", "duration_us")
_BACKWARD_TOTAL = ("duration_us", "backward_cumulative_compile_time_us", "inductor_compile_time_s")

FORWARD = Handler(partial(_parse, total=_FORWARD_TOTAL), _add_forward)
BACKWARD = Handler(partial(_parse, total=_BACKWARD_TOTAL), _add_backward)
RUNTIME = Handler(partial(_parse, total=("duration_us",)), _add_runtime)
ERROR = Handler(_parse_error, _add_error)
BACKWARD_ERROR = Handler(_parse_backward_error, _add_error)
TORCH_VERSION = Handler(_parse_torch_version, _add_torch_version)
