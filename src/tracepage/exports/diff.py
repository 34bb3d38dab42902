"""`diff.json`"""

import json

from tracepage.analysis.changes import Changes
from tracepage.exports.summary import SCHEMA_VERSION, finding_entries
from tracepage.model.digest import Result


def _value(logged: list[str]) -> object:
    """A setting that had several values in one run gives them as a list."""
    values = []
    for text in logged:
        try:
            values.append(json.loads(text, parse_constant=str))
        except ValueError:
            values.append(text)
    return values[0] if len(values) == 1 else values


def diff_json(changes: Changes, before: Result, after: Result) -> bytes:
    fields = {
        "schema_version": SCHEMA_VERSION,
        "totals": {"before": before.totals._asdict(), "after": after.totals._asdict()},
        "new": finding_entries(changes.new),
        "fixed": finding_entries(changes.fixed),
        "versions": [{"name": name, "before": old[0], "after": new[0]} for name, old, new in changes.versions],
        "config": [{"name": name, "before": _value(old), "after": _value(new)} for name, old, new in changes.config],
        "graphs": [
            {"function": title, "before": ids[0], "after": ids[1], "page": page} for title, ids, page in changes.graphs
        ],
        "cache_misses": [
            {"compile": title, "cache": cache, "reasons": reasons, "page": page}
            for title, page, cache, reasons in changes.lost_entries
        ],
    }
    return json.dumps(fields, indent=1).encode() + b"\n"
