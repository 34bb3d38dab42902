"""`check --baseline`: the findings that a stored `summary.json` accepts."""

import json
from pathlib import Path

from pydantic import BaseModel, ValidationError

from tracepage.model.errors import TracepageError, explained
from tracepage.model.finding import Severity
from tracepage.reporting.exports.summary import SCHEMA_VERSION


class _Accepted(BaseModel):
    fingerprint: str
    severity: str


class _Baseline(BaseModel):
    """Only what is needed, so that a summary from any release opens."""

    schema_version: int
    findings: list[_Accepted]


def accepted_fingerprints(path: Path) -> set[str]:
    file = path / "summary.json" if path.is_dir() else path
    with explained(f"read the baseline {file}"):
        data = file.read_bytes()
    try:
        baseline = _Baseline.model_validate_json(data.decode(json.detect_encoding(data), "replace"))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        fault = f"{where}: {first['msg']}" if where else first["msg"]
        raise TracepageError(f"{file} is not a tracepage summary.json ({fault}).") from None
    if baseline.schema_version > SCHEMA_VERSION:
        raise TracepageError(f"{file} has schema version {baseline.schema_version}; upgrade tracepage to read it.")
    return {finding.fingerprint for finding in baseline.findings if finding.severity != Severity.INFO}
