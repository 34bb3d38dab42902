"""How much of the program was compiled?"""

from collections import Counter

from tracepage.model.analysis import Amount
from tracepage.model.compile import Compile, Status
from tracepage.model.stack import Frame
from tracepage.model.text import short_hash

_GAVE_A_GRAPH = (Status.OK, Status.GRAPH_BREAK)


def lines_of(compile: Compile) -> dict[Frame, int]:
    """The lines of source that its graph quotes, and how often."""
    lines = compile.quotes.get("dynamo_output_graph", ()) if compile.status in _GAVE_A_GRAPH else ()
    return dict(zip(lines, compile.quote_counts, strict=False))


def text_of_line(line: Frame) -> str:
    return (line.source or "").strip()


def _operations_of(compile: Compile) -> int:
    return (compile.metrics.ops or 0) if compile.metrics and compile.status in _GAVE_A_GRAPH else 0


def amount_of(compiles: list[Compile]) -> Amount | None:
    """A function counts once however often it recompiled, with its largest graph."""
    if not any(compile.metrics for compile in compiles):
        return None
    largest = {compile.function.id: compile for compile in sorted(compiles, key=_operations_of)}.values()
    lines: Counter[str] = Counter()
    for compile in largest:
        for line, count in lines_of(compile).items():
            lines[text_of_line(line)] += count
    return Amount(operations=sum(map(_operations_of, largest)), lines=dict(lines))


def hashed(amount: Amount) -> Amount:
    """The amount with its source lines hashed, since `summary.json` quotes no more source than its findings do."""
    return amount._replace(lines={short_hash(text)[:8]: count for text, count in amount.lines.items()})
