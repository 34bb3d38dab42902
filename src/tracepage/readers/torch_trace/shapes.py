"""Records about input tensors, symbolic shapes and export."""

import re
from contextlib import suppress

from tracepage.model.shapes import (
    ExportIssue,
    Expression,
    Obstacle,
    ShapeGuard,
    Specialization,
    Symbol,
    Tensor,
)
from tracepage.model.stack import Stack, quoted_frame
from tracepage.readers.torch_trace.context import Record
from tracepage.readers.torch_trace.decoding import as_text
from tracepage.readers.torch_trace.schemas import Description, Symbolic, typed

_DEVICE = re.compile(r"device\(type='(\w+)'(?:, index=(\d+))?\)")
_DEEPEST_EXPRESSION = 12


def describe(record: Record) -> None:
    """Keeps a storage or a tensor until a source names it."""
    logged = record.metadata
    with suppress(AttributeError, TypeError):
        record.progress.described[record.name, logged.get("describer_id"), logged.get("id")] = logged


def describe_source(record: Record) -> None:
    source, described = typed(Description, record.metadata), record.progress.described
    describer = source.get("describer_id")
    tensor = typed(Description, described.get(("describe_tensor", describer, source.get("id"))))
    storage = described.get(("describe_storage", describer, tensor.get("storage")), {}).get("size")
    shape, stride, device = tensor.get("size"), tensor.get("stride"), tensor.get("device")
    if device and (parts := _DEVICE.fullmatch(device)):
        device = f"{parts[1]}:{parts[2]}" if parts[2] else parts[1]
    joined = Tensor(
        source.get("source", "?"),
        tuple(shape) if isinstance(shape, list) else None,
        None if stride is None else tuple(stride),
        tensor.get("dtype", "").removeprefix("torch.") or None,
        device,
        tensor.get("requires_grad", False),
        tensor.get("is_parameter", False),
        storage if isinstance(storage, int | str) else None,
    )
    record.owner.inputs.append(record.writer.shared.interned.setdefault(joined, joined))


def _stack(record: Record, name: str) -> Stack:
    return record.writer.strings.stack(record.metadata.get(name)) if isinstance(record.metadata, dict) else ()


def symbol(record: Record) -> None:
    fields = typed(Symbolic, record.metadata)
    name, stack = fields.get("symbol", "?"), _stack(record, "user_stack")
    record.owner.symbols.append(Symbol(name, fields.get("val"), fields.get("vr"), fields.get("source"), stack))
    if "node_id" in fields:
        record.writer.expressions[fields["node_id"]] = Expression(name, None, stack)


def specialization(record: Record) -> None:
    fields = typed(Symbolic, record.metadata)
    record.owner.specializations.append(
        Specialization(
            fields.get("symbol", "?"),
            tuple(fields.get("sources", ())),
            fields.get("value", "?"),
            fields.get("reason"),
            _stack(record, "user_stack"),
            _stack(record, "stack"),
        )
    )


def shape_guard(record: Record) -> None:
    expression = typed(Symbolic, record.metadata).get("expr", "?")
    record.owner.shape_guards.append(ShapeGuard(expression, _stack(record, "user_stack"), _stack(record, "stack")))


def _pruned(expression: Expression, depth: int, room: list[int]) -> Expression:
    """Expressions share their parts, so a tree drawn in full can be exponentially large."""
    room[0] -= 1
    kept = expression.arguments if depth and room[0] > 0 else ()
    return expression._replace(arguments=tuple(_pruned(part, depth - 1, room) for part in kept))


def expression(record: Record) -> None:
    fields, known = typed(Symbolic, record.metadata), record.writer.expressions
    # Ids are addresses, which are used again, so arguments are looked up now and checked by their text.
    parts = (known.get(number) for number in fields.get("argument_ids", ()))
    arguments = tuple(part for part in parts if part and part.text in fields.get("arguments", ()))
    created = Expression(fields.get("result", "?"), fields.get("method"), _stack(record, "user_stack"), arguments)
    if "result_id" in fields:
        known[fields["result_id"]] = _pruned(created, _DEEPEST_EXPRESSION, [200])


def _export_issue(record: Record, obstacle: Obstacle) -> None:
    fields = typed(Symbolic, record.metadata)
    local_values = fields.get("frame_locals", {}).get("locals")
    issue = ExportIssue(
        obstacle,
        fields.get("expr") or fields.get("op", "?"),
        fields.get("result") or fields.get("reason"),
        _stack(record, "user_stack"),
        _stack(record, "stack"),
        tuple(
            (name, ", ".join(map(as_text, value)) if isinstance(value, list) else as_text(value))
            for name, value in (local_values.items() if isinstance(local_values, dict) else ())
            if value is not None
        ),
        tuple((name, as_text(source)) for name, source in fields.get("symbol_to_sources", {}).items()),
        record.writer.expressions.get(fields.get("expr_node_id") or fields.get("expr_id", -1)),
    )
    record.owner.export_issues.append(issue)


def guard_added(record: Record) -> None:
    shape_guard(record)
    if typed(Symbolic, record.metadata).get("prefix") == "eval":
        _export_issue(record, Obstacle.GUARD_ADDED)


def data_dependent(record: Record) -> None:
    _export_issue(record, Obstacle.DATA_DEPENDENT)


def missing_fake_kernel(record: Record) -> None:
    _export_issue(record, Obstacle.MISSING_FAKE)


def mismatched_fake_kernel(record: Record) -> None:
    _export_issue(record, Obstacle.MISMATCHED_FAKE)


def partial_graph(record: Record) -> None:
    """The graph so far when tracing raised. Its last comment is where."""
    stack = (frame,) if (frame := quoted_frame(record.text)) else ()
    symbolic = re.findall(r'"Sym\(([^"\n]*)\)" = ', record.text.rpartition("# File: ")[2])
    undecided = [text for text in symbolic if re.search(r"\bu\d", text)]
    record.owner.export_issues.append(ExportIssue(Obstacle.TRACE_STOPPED, "".join(undecided[-1:]), None, stack))
