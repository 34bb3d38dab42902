"""How much of the model's work runs in compiled graphs, and which parts do not."""

from tracepage.measurements.reasons import Reasons
from tracepage.measurements.tree import tree_of
from tracepage.measurements.work import name_of_the_entry, rows_of
from tracepage.model.compile import Compile
from tracepage.model.journals import Journal
from tracepage.model.measurement import Coverage, Reason, Uncompiled
from tracepage.model.probe import Manner, Row


def coverage_of(
    uncompiled: Journal | None, compiled: Journal, compiles: list[Compile], *, has_failed: bool
) -> Coverage | None:
    rows = rows_of(compiled)
    if not (seconds := sum(row.seconds for row in rows)):
        unused = [] if has_failed or compiles else Reasons(compiled, compiles).never_called()
        return Coverage(share=0, uncompiled=unused, tree=[]) if unused else None
    in_graphs = [row for row in rows if row.manner is Manner.GRAPH]
    with_graphs = {name for row in in_graphs for name in row.modules}
    reasons, entries = Reasons(compiled, compiles), compiled.entries()
    parts: dict[tuple[str, Reason], Uncompiled] = {}
    for row in sorted((row for row in rows if row.manner is not Manner.GRAPH), key=lambda row: -row.seconds):
        part = reasons.part(row, _name_of(row, with_graphs) or name_of_the_entry(row, entries))
        parts.setdefault((part.name, part.reason), part).share += row.seconds / seconds
    return Coverage(
        share=min(sum(row.seconds for row in in_graphs) / seconds, 1),
        uncompiled=sorted(parts.values(), key=lambda part: -part.share),
        tree=tree_of(uncompiled, compiled) if uncompiled else [],
    )


def _name_of(row: Row, with_graphs: set[str]) -> str | None:
    """The largest module of which nothing is compiled. Failing that, the function that the operators are in."""
    if whole := next((name for name in row.modules if name not in with_graphs), None):
        return whole
    if row.modules and not (row.manner is Manner.EXCLUDED and row.functions):
        return row.modules[-1]
    return row.functions[-1].plain_function if row.functions else None
