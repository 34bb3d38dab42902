"""The files for other programs: `trace.json`, `summary.json`, tlparse's files and bundles."""
