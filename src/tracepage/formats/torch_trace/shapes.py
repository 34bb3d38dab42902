"""Records about symbolic shapes and export."""

import re
from functools import partial

from msgspec import Struct

from tracepage.formats.torch_trace.context import Handler, Logged, Target
from tracepage.formats.torch_trace.decoding import as_text
from tracepage.formats.torch_trace.schemas import SymbolicFields, typed
from tracepage.formats.torch_trace.strings import LoggedStack, parse_stack
from tracepage.model.shapes import Export, ExportIssue, Expression, Obstacle, ShapeGuard, Specialization, Symbol
from tracepage.model.stack import quoted_frame, without_tracers_lambda

_DEEPEST_EXPRESSION = 12
_LARGEST_EXPRESSION = 200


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
    """Torch logs the graph so far when tracing raises. The graph's last comment gives the line."""
    frame = quoted_frame(record.text)
    symbolic = re.findall(r'"Sym\(([^"\n]*)\)" = ', record.text.rpartition("# File: ")[2])
    undecided = [text for text in symbolic if re.search(r"\bu\d", text)]
    return ExportIssue(Obstacle.TRACE_STOPPED, undecided[-1] if undecided else "", user_stack=(frame,) if frame else ())


SYMBOL = Handler(_parse_symbolic, _add_symbol)
SPECIALIZATION = Handler(_parse_symbolic, _add_specialization)
SHAPE_GUARD = Handler(_parse_symbolic, _add_shape_guard)
GUARD_ADDED = Handler(_parse_symbolic, _add_detailed_guard)
EXPRESSION = Handler(_parse_symbolic, _add_expression)
DATA_DEPENDENT = Handler(_parse_symbolic, partial(_add_export_issue, obstacle=Obstacle.DATA_DEPENDENT))
MISSING_FAKE = Handler(_parse_symbolic, partial(_add_export_issue, obstacle=Obstacle.MISSING_FAKE))
MISMATCHED_FAKE = Handler(_parse_symbolic, partial(_add_export_issue, obstacle=Obstacle.MISMATCHED_FAKE))
PARTIAL_GRAPH = Handler(_parse_partial_graph, lambda target, issue: target.owner.export_issues.append(issue))
