"""Reads a stored `summary.json`. Few fields are required, so that the file of any release can be read."""

import json
from pathlib import Path

from pydantic import BaseModel, ValidationError

from tracepage.comparison.baseline import Baseline
from tracepage.comparison.sightings import GIVEN_UP, Name, Side, Sighting, Witness
from tracepage.compiles.common import named
from tracepage.model.analysis import Amount
from tracepage.model.errors import TracepageError, explained
from tracepage.model.finding import Kind, Severity
from tracepage.model.recording import CONSOLE, release_of
from tracepage.model.stack import Frame, classify
from tracepage.reporting.data_files.summary import SCHEMA_VERSION
from tracepage.reporting.data_files.summary_model import Compiled


class _Input(BaseModel):
    format: str = ""


class _Compile(BaseModel):
    key: str = ""
    status: str = ""
    function: str | None = None
    file: str | None = None

    @property
    def name(self) -> Name:
        return named(Frame(self.file, None, self.function) if self.file and self.function else None)


class _Finding(BaseModel):
    fingerprint: str
    severity: str
    kind: str = ""
    cause: str | None = None
    title: str = ""
    file: str | None = None
    line: int | None = None
    source: str | None = None
    count: int = 0
    compiles: list[str] = []


class _Measured(BaseModel):
    compiled_share: float | None = None


class _Summary(BaseModel):
    schema_version: int
    findings: list[_Finding]
    versions: dict[str, str] = {}
    torch_release: str | None = None
    inputs: list[_Input] = []
    compiled: Compiled | None = None
    measured: _Measured | None = None
    compiles: list[_Compile] = []


def read_baseline(path: Path) -> Baseline:
    summary = _summary_in(path / "summary.json" if path.is_dir() else path)
    compiles = {compile.key: compile for compile in summary.compiles}
    stored = {_sighting(finding, compiles): finding for finding in summary.findings}
    witness = Witness(
        torch=release_of(summary.torch_release or summary.versions.get("torch", "")),
        is_console={source.format for source in summary.inputs} == {CONSOLE},
        is_an_earlier_release="compiled" not in summary.model_fields_set,
    )
    return Baseline(
        side=Side(
            witness=witness,
            sightings=list(stored),
            functions={compile.name for compile in summary.compiles},
            has_a_profile=False,
            knows_its_results=True,  # so that wrong results fail a check, unless the baseline accepts them
            knows_its_compiled_share=bool(summary.measured and summary.measured.compiled_share is not None),
        ),
        by_fingerprint={finding.fingerprint: sighting for sighting, finding in stored.items()},
        titles={sighting: finding.title for sighting, finding in stored.items()},
        compiles={key: (compile.name, compile.status) for key, compile in compiles.items()},
        amount=Amount(summary.compiled.operations, summary.compiled.lines) if summary.compiled else None,
    )


def _summary_in(file: Path) -> _Summary:
    with explained(f"read the baseline {file}"):
        data = file.read_bytes()
    try:
        summary = _Summary.model_validate_json(data.decode(json.detect_encoding(data), "replace"))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        fault = f"{where}: {first['msg']}" if where else first["msg"]
        raise TracepageError(f"{file} is not a tracepage summary.json ({fault}).") from None
    if summary.schema_version > SCHEMA_VERSION:
        raise TracepageError(f"{file} has schema version {summary.schema_version}; upgrade tracepage to read it.")
    return summary


def _sighting(finding: _Finding, compiles: dict[str, _Compile]) -> Sighting:
    own = [compiles[key] for key in finding.compiles if key in compiles]
    return Sighting(
        kind=next((kind for kind in Kind if kind == finding.kind), None),
        severity=next((severity for severity in Severity if severity == finding.severity), Severity.WARNING),
        cause=finding.cause,
        function=own[0].name if own else (),
        file=classify(finding.file)[1] if finding.file else None,
        line=finding.line,
        source=(finding.source or "").strip(),
        count=finding.count,
        is_given_up=any(compile.status in GIVEN_UP for compile in own),
    )
