"""`diff.json`"""

import json

from tracepage.model.changes import Changes, RunChanges
from tracepage.reporting.data_files.summary import SCHEMA_VERSION, finding_entry
from tracepage.reporting.pages.diff import folders_of, graph_rows, lone_rows, lost_rows, run_changes_view


def _value(logged: list[str]) -> object:
    """A setting that had several values in one run gives them as a list."""
    values = []
    for text in logged:
        try:
            values.append(json.loads(text, parse_constant=str))
        except ValueError:
            values.append(text)
    return values[0] if len(values) == 1 else values


def _run_time(changes: RunChanges) -> dict[str, object]:
    view, speedup = run_changes_view(changes), changes.speedup
    low, high = speedup.spread or (None, None)
    rows = {"functions": view.functions, "kernels": view.kernels}
    return {
        "per_step": changes.is_per_step,
        "seconds": dict(zip(("before", "after"), changes.seconds, strict=True)),
        "speedup": {"ratio": speedup.ratio, "low": low, "high": high, "beyond_chance": speedup.is_beyond_chance},
        **{
            field: [{"name": name, "before": row.before._asdict(), "after": row.after._asdict()} for name, row in named]
            for field, named in rows.items()
        },
    }


def diff_json(changes: Changes) -> bytes:
    before, after = folders_of(changes)
    fields = {
        "schema_version": SCHEMA_VERSION,
        "totals": {"before": changes.before.totals._asdict(), "after": changes.after.totals._asdict()},
        "new": [finding_entry(finding, after) for finding in changes.new],
        "fixed": [finding_entry(finding, before) for finding in changes.fixed],
        "not_reached": [finding_entry(finding, before) for finding in changes.not_reached],
        "no_longer_compiled": [finding_entry(finding, before) for finding in changes.no_longer_compiled],
        "not_compared": [finding_entry(one.finding, after if one.is_in_after else before) for one in changes.one_sided],
        "operations": {
            "before": changes.before.amount.operations if changes.before.amount else None,
            "after": changes.after.amount.operations if changes.after.amount else None,
            "much_less": changes.compiles_less,
        },
        "versions": [{"name": product, "before": old, "after": new} for product, old, new in changes.versions],
        "config": [{"name": name, "before": _value(old), "after": _value(new)} for name, old, new in changes.config],
        "graphs": [row._asdict() for row in graph_rows(changes)],
        **{f"graphs_{what}": [row._asdict() for row in rows] for what, rows in lone_rows(changes).items()},
        "run_time": _run_time(changes.run_time) if changes.run_time else None,
        "cache_misses": [row._asdict() for row in lost_rows(changes)],
    }
    return json.dumps(fields, indent=1).encode() + b"\n"
