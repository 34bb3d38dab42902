"""Records about input tensors, symbolic shapes and export."""

import re
from functools import lru_cache, partial
from itertools import takewhile
from typing import Any

from msgspec import Struct

from tracepage.formats.torch_trace.context import Handler, Logged, Target
from tracepage.formats.torch_trace.decoding import as_text
from tracepage.formats.torch_trace.schemas import Description, SymbolicFields, typed
from tracepage.formats.torch_trace.strings import LoggedStack, parse_stack
from tracepage.model.shapes import Export, ExportIssue, Expression, Obstacle, ShapeGuard, Specialization, Symbol, Tensor
from tracepage.model.stack import Stack, quoted_frame, without_tracers_lambda

_DEVICE = re.compile(r"device\(type='(\w+)'(?:, index=(\d+))?\)")
_PARAMETER = re.compile(r"Parameter object at 0x([0-9a-fA-F]{1,16})")
_DEEPEST_EXPRESSION = 12
_LARGEST_EXPRESSION = 200

# An input is told in three records, which are joined by these ids: its storage, its tensor and its source.
Described = tuple[int | None, int | None, Any]
"""The describer's id, the thing's id, and what is said of it."""
_UNDESCRIBED = None, None, (None, None, None, None, False, False)


def _parse_storage(record: Logged) -> Described:
    fields = typed(Description, record.metadata)
    size = fields.get("size")
    return fields.get("describer_id"), fields.get("id"), None if isinstance(size, tuple) else size


@lru_cache(maxsize=64)
def _device(logged: str | None) -> str | None:
    match = _DEVICE.fullmatch(logged or "")
    if not match:
        return logged
    return f"{match[1]}:{match[2]}" if match[2] else match[1]


def _parse_tensor(record: Logged) -> Described:
    fields = typed(Description, record.metadata)
    shape = fields.get("size")
    properties = (
        shape if isinstance(shape, tuple) else None,
        fields.get("stride"),
        fields.get("dtype", "").removeprefix("torch.") or None,
        _device(fields.get("device")),
        fields.get("requires_grad", False),
        fields.get("is_parameter", False),
    )
    parameter = _PARAMETER.search(fields.get("view_func", ""))
    address = int(parameter[1], 16) if parameter else None
    return fields.get("describer_id"), fields.get("id"), (fields.get("storage"), address, record.shared(properties))


def _parse_source(record: Logged) -> Described:
    """Only a record without a compile id has a stack."""
    fields, stack = typed(Description, record.metadata), parse_stack(record.envelope, "stack")
    return fields.get("describer_id"), fields.get("id"), record.shared((fields.get("source", "?"), stack))


def _keep_until_named(target: Target, description: Described) -> None:
    describer, id, content = description
    target.compile.described[target.header.name, describer, id] = content


def _add_input(target: Target, description: Described) -> None:
    describer, id, (source, stack) = description
    described = target.compile.described
    storage, address, properties = described.get(("describe_tensor", describer, id), _UNDESCRIBED)
    target.owner.parameter_address = target.owner.parameter_address or address
    tensor = Tensor._make((source, *properties, described.get(("describe_storage", describer, storage))))
    target.owner.inputs.append(target.writer.common.shared(tensor))
    if stack and (call := _call_of_export(target.writer.strings.stack(stack))):
        exports = target.owner.exports
        if not exports or exports[-1].gave_program or exports[-1].stack != call:
            exports.append(Export(call))
        exports[-1].inputs.append(tensor)


def _call_of_export(stack: Stack) -> Stack:
    """The frames up to a default export, if it is under one."""
    if not any(frame.function == "_non_strict_export" for frame in stack):
        return ()
    return tuple(takewhile(lambda frame: not frame.short_file.startswith("torch/export/"), stack))


def _running_export(target: Target) -> Export | None:
    exports = target.owner.exports
    return exports[-1] if exports and not exports[-1].gave_program else None


class Symbolic(Struct, frozen=True):
    """A symbol, a specialization, a guard, an expression or a fake kernel."""

    fields: SymbolicFields
    user_stack: LoggedStack
    stack: LoggedStack


def _parse_symbolic(record: Logged) -> Symbolic:
    user_stack, stack = (record.shared(parse_stack(record.metadata, name)) for name in ("user_stack", "stack"))
    return Symbolic(typed(SymbolicFields, record.metadata), user_stack, stack)


def _add_symbol(target: Target, logged: Symbolic) -> None:
    fields, stack = logged.fields, target.writer.strings.stack(logged.user_stack)
    name = fields.get("symbol", "?")
    target.owner.symbols.append(Symbol(name, fields.get("val"), fields.get("vr"), fields.get("source"), stack))
    if export := _running_export(target):
        export.symbols.append(target.owner.symbols[-1])
    if "node_id" in fields:
        target.writer.expressions[fields["node_id"]] = Expression(name, None, stack)


def _add_specialization(target: Target, logged: Symbolic) -> None:
    fields, strings = logged.fields, target.writer.strings
    specialization = Specialization(
        symbol=fields.get("symbol", "?"),
        sources=tuple(fields.get("sources", ())),
        value=fields.get("value", "?"),
        reason=fields.get("reason"),
        user_stack=strings.stack(logged.user_stack),
        stack=without_tracers_lambda(strings.stack(logged.stack)),
    )
    target.owner.specializations.append(specialization)


def _add_shape_guard(target: Target, logged: Symbolic) -> None:
    strings = target.writer.strings
    stack = without_tracers_lambda(strings.stack(logged.stack))
    guard = ShapeGuard(logged.fields.get("expr", "?"), strings.stack(logged.user_stack), stack)
    target.owner.shape_guards.append(guard)
    if export := _running_export(target):
        export.guards.append(guard)


def _pruned(root: Expression) -> Expression:
    """Expressions share their parts, so a tree drawn in full can be exponentially large."""
    room = _LARGEST_EXPRESSION

    def prune(expression: Expression, depth: int) -> Expression:
        nonlocal room
        room -= 1
        kept = expression.arguments if depth < _DEEPEST_EXPRESSION and room > 0 else ()
        return expression._replace(arguments=tuple(prune(argument, depth + 1) for argument in kept))

    return prune(root, 0)


def _add_expression(target: Target, logged: Symbolic) -> None:
    fields, known = logged.fields, target.writer.expressions
    if "result_id" not in fields:
        return
    # Ids are addresses, which are used again, so arguments are looked up now and checked by their text.
    candidates = (known[id] for id in fields.get("argument_ids", ()) if id in known)
    expression = Expression(
        text=fields.get("result", "?"),
        method=fields.get("method"),
        user_stack=target.writer.strings.stack(logged.user_stack),
        arguments=tuple(argument for argument in candidates if argument.text in fields.get("arguments", ())),
    )
    known[fields["result_id"]] = _pruned(expression)


def _locals(fields: SymbolicFields) -> tuple[tuple[str, str], ...]:
    values = fields.get("frame_locals", {}).get("locals")
    if not isinstance(values, dict):
        return ()
    return tuple(
        (name, ", ".join(map(as_text, value)) if isinstance(value, list) else as_text(value))
        for name, value in values.items()
        if value is not None
    )


def _add_export_issue(target: Target, logged: Symbolic, *, obstacle: Obstacle) -> None:
    fields, writer = logged.fields, target.writer
    issue = ExportIssue(
        obstacle=obstacle,
        subject=fields.get("expr") or fields.get("op", "?"),
        note=fields.get("result") or fields.get("reason"),
        user_stack=writer.strings.stack(logged.user_stack),
        stack=writer.strings.stack(logged.stack),
        locals=_locals(fields),
        sources=tuple((name, as_text(source)) for name, source in fields.get("symbol_to_sources", {}).items()),
        origin=writer.expressions.get(fields.get("expr_node_id") or fields.get("expr_id", -1)),
    )
    target.owner.export_issues.append(issue)


def _add_detailed_guard(target: Target, logged: Symbolic) -> None:
    _add_shape_guard(target, logged)
    if logged.fields.get("prefix") == "eval":
        _add_export_issue(target, logged, obstacle=Obstacle.GUARD_ADDED)


def _parse_partial_graph(record: Logged) -> ExportIssue:
    """The graph so far when tracing raised. Its last comment is where."""
    frame = quoted_frame(record.text)
    symbolic = re.findall(r'"Sym\(([^"\n]*)\)" = ', record.text.rpartition("# File: ")[2])
    undecided = [text for text in symbolic if re.search(r"\bu\d", text)]
    return ExportIssue(Obstacle.TRACE_STOPPED, undecided[-1] if undecided else "", user_stack=(frame,) if frame else ())


STORAGE = Handler(_parse_storage, _keep_until_named)
TENSOR = Handler(_parse_tensor, _keep_until_named)
SOURCE = Handler(_parse_source, _add_input)
SYMBOL = Handler(_parse_symbolic, _add_symbol)
SPECIALIZATION = Handler(_parse_symbolic, _add_specialization)
SHAPE_GUARD = Handler(_parse_symbolic, _add_shape_guard)
GUARD_ADDED = Handler(_parse_symbolic, _add_detailed_guard)
EXPRESSION = Handler(_parse_symbolic, _add_expression)
DATA_DEPENDENT = Handler(_parse_symbolic, partial(_add_export_issue, obstacle=Obstacle.DATA_DEPENDENT))
MISSING_FAKE = Handler(_parse_symbolic, partial(_add_export_issue, obstacle=Obstacle.MISSING_FAKE))
MISMATCHED_FAKE = Handler(_parse_symbolic, partial(_add_export_issue, obstacle=Obstacle.MISMATCHED_FAKE))
PARTIAL_GRAPH = Handler(_parse_partial_graph, lambda target, issue: target.owner.export_issues.append(issue))
