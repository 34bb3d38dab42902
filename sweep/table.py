"""The table of the sweep, with the figures of each group above it."""

from collections import Counter
from collections.abc import Iterator

from cases import SWEEP, Case
from rows import Root, Row

_MOSTLY_COMPILED = 0.8
_GROUPS = {"aside": "Set aside", "tuned": "Tuned on"}


def _true_causes() -> dict[str, int]:
    lines = (SWEEP / "true_causes.txt").read_text().splitlines()
    return Counter(line.split()[0] for line in lines if line and not line.startswith("#"))


def _is_cured(case: Case, row: Row) -> bool:
    """An export is one graph, so it has no share."""
    is_compiled = case.is_an_export or (row.share_with_the_patch or 0) >= _MOSTLY_COMPILED
    is_true = not any(fault.startswith(("patch", "all-clear")) for fault in row.faults)
    return bool(row.cures) and not row.roots_left and is_compiled and is_true


def _with_a_fault(rows: dict[Case, Row], *checks: str) -> int:
    return sum(any(fault.startswith(checks) for fault in row.faults) for row in rows.values())


def figures_of(rows: dict[Case, Row]) -> dict[str, object]:
    troubled = {case: row for case, row in rows.items() if row.roots}
    roots = [root for row in rows.values() for root in row.roots]
    answered = sum(bool(root.cause and root.has_a_cure) for root in roots)
    true_causes = _true_causes()
    labelled = [case for case in troubled if true_causes[case.name]]
    labelled_roots = sum(len(rows[case].roots) for case in labelled)
    causes = sum(true_causes[case.name] for case in labelled)
    cured = sum(_is_cured(case, row) for case, row in troubled.items())
    return {
        "Models": len(rows),
        "Models with a problem": len(troubled),
        "tracepage itself fails": _with_a_fault(rows, "failure"),
        "A healthy model gets a warning": _with_a_fault(rows, "warning"),
        "A problem gets an all-clear": _with_a_fault(rows, "all-clear"),
        "Roots with a named cause and a cure": f"{answered} of {len(roots)}",
        "Roots for the true causes": f"{labelled_roots} for {causes}",
        "Models with a problem and no true cause on file": len(troubled) - len(labelled),
        "Left clean by `fix`, with 80% or more compiled": f"{cured} of {len(troubled)}",
        "A patch changes results or crashes": _with_a_fault(rows, "patch"),
        "The map, the graphs or the costs are wrong": _with_a_fault(rows, "map", "graphs", "costs"),
    }


def _percent(share: float | None) -> str:
    """To the nearest 5%, so that the clock's noise seldom changes a line."""
    return "" if share is None else f"{5 * round(20 * share)}%"


def _root(root: Root) -> str:
    return (root.cause or "unknown") + ("" if root.has_a_cure else " (no cure)")


def _outcome(row: Row) -> str:
    if not row.cures:
        return "no patch" if row.roots else ""
    state = f"{row.roots_left} left" if row.roots_left else "clean"
    return ", ".join(filter(None, (state, _percent(row.share_with_the_patch)))) + ": " + ", ".join(sorted(row.cures))


def _line(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def _lines(rows: dict[Case, Row]) -> Iterator[str]:
    groups = {title: {case: rows[case] for case in rows if case.group == group} for group, title in _GROUPS.items()}
    figures = [figures_of(own) for own in groups.values()]
    yield from ("# The sweep", "", "`make sweep` writes this file. [The method](../docs/sweep.md) explains it.", "")
    yield from (_line("", *groups), "|---" * 3 + "|")
    yield from (_line(name, *(own[name] for own in figures)) for name in figures[0])
    for title, own in groups.items():
        yield from (
            "",
            f"## {title}",
            "",
            _line("Model", "Roots", "Compiled", "`fix`", "Failed checks"),
            "|---" * 5 + "|",
        )
        for case, row in own.items():
            checks = sorted({fault.partition(":")[0] for fault in row.faults})
            roots = ", ".join(sorted(map(_root, row.roots)))
            yield _line(case.name, roots, _percent(row.share), _outcome(row), ", ".join(checks))


def table_of(rows: dict[Case, Row]) -> str:
    return "".join(f"{line}\n" for line in _lines(rows))
