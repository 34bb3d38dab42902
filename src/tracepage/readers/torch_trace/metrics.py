"""Metrics records and errors."""

import re
from typing import Any

from tracepage.model.causes import Failure
from tracepage.model.compile import Compile, Metrics
from tracepage.model.stack import Frame
from tracepage.model.words import clip
from tracepage.readers.torch_trace.context import Record
from tracepage.readers.torch_trace.decoding import CONFIGS, as_text, decode_or_none
from tracepage.readers.torch_trace.guard_failures import parse_guard_failure
from tracepage.readers.torch_trace.schemas import MetricsFields, typed
from tracepage.readers.torch_trace.tracebacks import frames_after, frames_in

_SHOWN_ELSEWHERE = frozenset((*CONFIGS, "restart_reasons", "fail_reason", "graph_node_shapes", "stack_trace"))
_VERSIONS = {"pytorch_version": "torch", "python_version": "Python", "cuda_version": "CUDA", "triton_version": "Triton"}
_EXCEPTION = re.compile(r"^(?:[A-Za-z_][\w.]*\.)?([A-Z]\w*): ", re.MULTILINE)
_LONGEST_FIELD = 400


def _seconds(fields: Any, *names: str) -> float | None:
    for name in names:
        if name in fields:
            return float(fields[name]) / (1e6 if name.endswith("_us") else 1)
    return None


def _metrics(record: Record, fields: MetricsFields, *total: str) -> Metrics:
    logged = record.metadata if isinstance(record.metadata, dict) else {}
    interned = record.writer.shared.interned
    for name in CONFIGS:
        if isinstance(config := logged.get(name), str):
            record.owner.configs.setdefault(name.removesuffix("_config"), interned.setdefault(config, config))
    for field, product in _VERSIONS.items():
        if version := fields.get(field):
            record.writer.shared.recording.versions.setdefault(product, str(version).partition(" ")[0])
    return Metrics(
        seconds=_seconds(fields, *total),
        backend=_seconds(fields, "backend_compile_time_s", "aot_autograd_cumulative_compile_time_us"),
        inductor=_seconds(fields, "inductor_compile_time_s", "inductor_cumulative_compile_time_us"),
        codegen=_seconds(fields, "code_gen_time_s", "inductor_code_gen_cumulative_compile_time_us"),
        before_restart=_seconds(fields, "dynamo_time_before_restart_s", "dynamo_compile_time_before_restart_us"),
        cuda_graphs=_seconds(fields, "runtime_cudagraphify_time_us"),
        start=fields["start_time"] if fields.get("start_time", 1e10) < 9e9 else None,
        ops=fields.get("graph_op_count"),
        shape_guards=fields.get("shape_env_guard_count"),
        restart_reasons=tuple(interned.setdefault(text, text) for text in sorted(fields.get("restart_reasons", ()))),
        compliant_ops=tuple(fields["compliant_custom_ops"]) if "compliant_custom_ops" in fields else None,
        non_compliant_ops=tuple(fields["non_compliant_ops"]) if "non_compliant_ops" in fields else None,
        fields={
            name: value if isinstance(value, int | float) else clip(as_text(value), _LONGEST_FIELD)
            for name, value in logged.items()
            if value is not None and value != [] and name not in _SHOWN_ELSEWHERE
        },
    )


def _note_failure(record: Record, fields: MetricsFields) -> None:
    if "fail_type" not in fields and "fail_reason" not in fields:
        return
    failures = record.owner.failures
    if not (failures and isinstance(record.owner, Compile)):
        failures.append(Failure())
    failure = failures[-1]
    if logged_type := fields.get("fail_type"):
        failure.type = logged_type.removesuffix("'>").rpartition(".")[2].removeprefix("<class '")
    failure.message = fields.get("fail_reason") or failure.message
    failure.suppressed = fields.get("config_suppress_errors", False)
    failure.backward = record.name.startswith("bwd_")
    told = (frames_after(heading, failure.message or "") for heading in ("from user code:", "User stack:"))
    failure.stack = failure.stack or next(filter(None, told), ())
    if not failure.stack and "fail_user_frame_filename" in fields:
        failure.stack = (Frame(fields["fail_user_frame_filename"], fields.get("fail_user_frame_lineno"), "?"),)


def forward_metrics(record: Record) -> None:
    fields = typed(MetricsFields, record.metadata)
    owner = record.owner
    total = ("entire_frame_compile_time_s", "dynamo_cumulative_compile_time_us", "duration_us")
    owner.forward.append(_metrics(record, fields, *total))
    _note_failure(record, fields)
    if not isinstance(owner, Compile):
        return
    record.progress.closed, record.progress.in_backward = record.writer.count, True
    record.progress.described.clear()
    record.writer.has_metrics = True
    if "co_name" in fields and "co_filename" in fields:
        owner.place = Frame(fields["co_filename"], fields.get("co_firstlineno"), fields["co_name"])
    if not owner.guard_failures and (reason := fields.get("recompile_reason", ""))[:1].isdigit():
        owner.guard_failures.append(parse_guard_failure(reason, record.writer.strings.file_ending))


def backward_metrics(record: Record) -> None:
    fields = typed(MetricsFields, record.metadata)
    total = ("duration_us", "backward_cumulative_compile_time_us", "inductor_compile_time_s")
    metrics = _metrics(record, fields, *total)
    if record.progress.started and not record.progress.closed:
        metrics.seconds = None  # compiled ahead of time, so the forward's time includes it
    record.owner.backward.append(metrics)
    _note_failure(record, fields)


def runtime_metrics(record: Record) -> None:
    record.owner.runtime.append(_metrics(record, typed(MetricsFields, record.metadata), "duration_us"))


def error(record: Record) -> None:
    text = record.text
    last = text.rpartition("Traceback (most recent call last):")[2]
    raised = _EXCEPTION.search(last)
    traceback = frames_in(last[: raised.start()] if raised else last)
    failure = Failure(
        type=raised[1] if raised else None,
        message=last[raised.end() :].partition("\n\nSet TORCH")[0].strip() if raised else None,
        stack=frames_after("from user code:", text),
        traceback=record.writer.strings.intern(traceback),
    )
    record.owner.failures.append(failure)


def torch_version(record: Record) -> None:
    if version := typed(MetricsFields, decode_or_none(record.payload)).get("pytorch_version"):
        record.writer.shared.recording.versions.setdefault("torch", version)
