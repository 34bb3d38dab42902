"""The words for the findings of a PyTorch/XLA run."""

from tracepage.diagnosis.phrases import Wording, advice_of, as_code, lines
from tracepage.diagnosis.xla.evidence import Differs, FirstChange, HostRead, NewGraphs, RanOnCpu
from tracepage.formats.xla.model import NAME
from tracepage.model.finding import Finding
from tracepage.model.stack import Origin, Stack
from tracepage.spelling import clip, plural, some, times
from tracepage.urls import Link, diff_page, graph_page

_CHANGES = {
    Differs.INPUT_SHAPE: "First change: the shape of input {input} went from {before} to {after}.",
    Differs.INPUT_DTYPE: "First change: the dtype of input {input} went from {before} to {after}.",
    Differs.OPERATION: "First change: where {before} was, there is {after}.",
    Differs.SHAPE: "First change: the shape of `{operation}` went from {before} to {after}.",
    Differs.CONSTANT: "First change: {before} became {after}.",
    Differs.WIRING: "The operations and shapes are the same; their attributes, wiring or aliasing differ.",
    Differs.NOT_DUMPED: "The logs never say what changed. With `XLA_SAVE_TENSORS_FILE` set, this report compares the "
    "graphs.",
}


def _graph_link(graph_hash: str) -> Link:
    return Link(f"Graph {graph_hash[:8]}", graph_page(NAME, graph_hash))


def _inside(stack: Stack) -> str:
    return f" in `{stack[-1].function}` ({stack[-1].where})" if stack and stack[-1].origin is not Origin.USER else ""


def _change(change: FirstChange) -> str:
    sides = (change.before, change.after)
    before, after = ("the end of the graph" if side is None else f"`{clip(side)}`" for side in sides)
    return _CHANGES[change.differs].format(input=change.input, operation=change.operation, before=before, after=after)


def recompile(finding: Finding[NewGraphs]) -> Wording:
    evidence = finding.evidence
    where = f" at {finding.place.where}" if finding.place else ""
    runs = f" in {evidence.runs:,} runs" if evidence.runs else ""
    change = _change(evidence.change) if evidence.change else None
    if evidence.change and len(evidence.shapes) > 2:
        change = f"Input {evidence.change.input} keeps changing: {some(as_code(evidence.shapes), 8)}."
    how_often = times(round(finding.count / max(len(finding.ranks), 1)))
    where = f" in the backward of the call{where}" if evidence.is_a_backward else where
    links = list(map(_graph_link, evidence.first_two))
    texts = list(filter(None, evidence.first_two.values()))
    if len(texts) == 2:
        links.append(Link("Diff of the two graphs", diff_page(texts[0], texts[1])))
    return Wording(
        title=f"XLA recompiled {how_often}{where}",
        detail=lines(f"XLA compiled {plural(evidence.graphs, 'graph')}{runs}.", change),
        advice=advice_of(finding),
        stacks=[("Cut at", evidence.stack)],
        links=links,
    )


def host_read(finding: Finding[HostRead]) -> Wording:
    evidence = finding.evidence
    where = f", at {finding.place.where}" if finding.place else ""
    effect = "The step was cut there and the host waited"
    if evidence.was_refused:
        effect = "`full_graph=True` refused the cut and raised an error"
    return Wording(
        title=f"A tensor's value is read in the middle of a step{where}",
        detail=f"{effect}, {times(finding.count)}{_inside(evidence.stack)}. The read comes from an `.item()`, a "
        "`print`, a branch on a tensor or an operator that ran on the CPU.",
        advice=advice_of(finding),
        stacks=[("Cut at", evidence.stack)],
        links=list(map(_graph_link, evidence.graphs)),
    )


def fallback(finding: Finding[RanOnCpu]) -> Wording:
    evidence, operators = finding.evidence, as_code(finding.evidence.unlowered)
    is_known = evidence.is_sure and len(operators) == 1
    told = [
        "The log does not say where the operator is called. The summary that `PT_XLA_DEBUG=1` prints at exit would "
        "show the line."
    ]
    if evidence.stack:
        told = [f"It happened {times(finding.count)}{_inside(evidence.stack)}."]
    if operators:
        told.append(f"Operators that XLA could not lower in this run: {some(operators)}.")
    if not evidence.is_sure:
        told.append("It may also be a plain read, such as `.item()`: the log does not tell the two apart.")
    return Wording(
        title=f"{operators[0]} ran on the CPU" if is_known else f"An operator ran on the CPU{_inside(evidence.stack)}",
        detail=lines(*told),
        advice=advice_of(finding),
        stacks=[("Called from", evidence.stack)],
    )
