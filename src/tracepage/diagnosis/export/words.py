"""The words for what stands in the way of export."""

from collections.abc import Iterator

from tracepage.diagnosis.export.evidence import Assumed, ExportObstacle
from tracepage.diagnosis.phrases import Wording, advice_of, as_code, explanation_of, lines, phrase_of, viewer_links
from tracepage.diagnosis.torchs_advice import suggested_fixes
from tracepage.model.finding import Finding
from tracepage.model.shapes import ExportIssue, Expression, Obstacle, spoken
from tracepage.model.stack import user_frame
from tracepage.spelling import clip, some

_MOST_LOCALS = 4


def obstacle(finding: Finding[ExportObstacle]) -> Wording:
    evidence, issue = finding.evidence, finding.evidence.issue
    detail = lines(
        explanation_of(finding),
        _what_export_did(issue),
        *(f"`{symbol}` is `{spoken(source)}`" for symbol, source in issue.sources),
        *(f"Local `{name}` = {clip(value)}" for name, value in issue.locals[:_MOST_LOCALS]),
    )
    program = viewer_links("The exported program", evidence.program)
    return Wording(
        title=clip(phrase_of(finding), 200),
        detail=detail.strip() or issue.subject or "This is the last line that left an operator in the graph.",
        advice=advice_of(finding),
        stacks=[("Your code", issue.user_stack), ("Framework stack", issue.stack)],
        listings=[
            ("Where the expression came from", lines(*_tree(issue.origin)) if issue.origin else ""),
            ("Locals", lines(*(f"{name} = {value}" for name, value in issue.locals))),
        ],
        links=program or viewer_links("The graph so far", evidence.partial_graph),
    )


def assumed(finding: Finding[Assumed]) -> Wording:
    others = as_code(finding.evidence.assumptions[1:])
    return Wording(
        title=clip(phrase_of(finding), 200),
        detail=lines(
            "Export raises if `dynamic_shapes` allows other sizes. Without `strict=True` torch logs no failure, so "
            "the log does not show whether that happened.",
            explanation_of(finding),
            f"Export also assumed {some(others)}." if others else None,
        ),
        advice=advice_of(finding),
        stacks=[("Your code", finding.evidence.stack)],
    )


def torchs_suggestions(message: str) -> str | None:
    fixes = as_code(suggested_fixes(message))
    if "insert one of the following checks" in message:
        return f"Torch suggests {' or '.join(fixes)}, whichever always holds." if fixes else None
    return f"Torch suggests: {'; '.join(fixes)}." if fixes else None


def _what_export_did(issue: ExportIssue) -> str | None:
    if issue.obstacle is Obstacle.MISSING_FAKE:
        return "Export ran the real operator to learn the shape of its output."
    if issue.obstacle is Obstacle.TRACE_STOPPED and issue.subject:
        return f"The last thing traced was `{issue.subject}`, which depends on the data."
    if issue.obstacle is Obstacle.DATA_DEPENDENT and issue.note:
        return f"The example input gave {issue.note}, which export then assumed."
    return issue.note


def _tree(expression: Expression, indent: str = "") -> Iterator[str]:
    frame = user_frame(expression.user_stack)
    where = f" at {frame.where}" if frame else ""
    source = f"  {frame.source}" if frame and frame.source else ""
    yield f"{indent}{expression.text}  ({expression.method or 'read from a tensor'}{where}){source}"
    for argument in expression.arguments:
        yield from _tree(argument, indent + "    ")
