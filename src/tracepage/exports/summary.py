"""`summary.json`. Later versions only add to it."""

import json
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from tracepage.model.digest import Result
from tracepage.model.finding import Finding as Found

SCHEMA_VERSION = 1


class _Entry(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Problem(_Entry):
    line: int | None
    message: str


class Input(_Entry):
    path: str
    format: str = Field(description="torch-trace, xla-debug, xla-graphs or dispatch")
    rank: int | None
    records: int
    problems: list[Problem]
    repairs: list[str] = Field([], description="What was undone so that it could be read")


class Skipped(_Entry):
    path: str
    reason: str


class Totals(_Entry):
    compiles: int
    recompiles: int = Field(description="The one that hit the limit too")
    graph_breaks: int = Field(description="Distinct sites")
    failures: int = Field(description="Suppressed errors too, but no break or limit")
    compile_seconds: float | None


class Compile(_Entry):
    key: str = Field(description="Unique in the report")
    id: str = Field(description="As torch spells it, without the attempt")
    rank: int | None
    status: Literal["ok", "graph-break", "empty", "fallback", "failed", "unfinished"]
    function: str | None
    file: str | None
    line: int | None
    seconds: float | None = Field(description="The backward and run-time autotuning included")
    page: str = Field(description="Relative to index.html")


class Finding(_Entry):
    kind: str
    severity: Literal["error", "warning", "info"]
    fingerprint: str = Field(description="Survives moved lines, other checkout paths and reworded titles")
    title: str
    detail: str
    advice: str
    file: str | None
    line: int | None
    source: str | None = Field(None, description="The text of that line")
    count: int
    seconds: float | None
    compiles: list[str] = Field(description="Their keys")
    ranks: list[int]
    page: str


class XlaGraph(_Entry):
    hash: str
    instructions: int | None
    page: str


class Xla(_Entry):
    compilations: int | None
    executions: int | None
    graphs: list[XlaGraph]


class Dispatch(_Entry):
    events: int
    calls: int


class Summary(_Entry):
    """What tracepage found in one run. A value that the log does not give is null."""

    schema_version: int
    versions: dict[str, str] = Field({}, description="Of torch, Python, CUDA and Triton, as far as logged")
    inputs: list[Input]
    skipped: list[Skipped] = Field([], description="Files that hold no log, and logs of other runs")
    totals: Totals
    compiles: list[Compile]
    findings: list[Finding] = Field(description="Most important first")
    xla: Xla | None = None
    dispatch: Dispatch | None = None


def _sum(counts: list[int | None]) -> int | None:
    return None if all(count is None for count in counts) else sum(filter(None, counts))


def finding_entries(findings: list[Found]) -> list[dict[str, object]]:
    return [
        {
            "kind": finding.kind.value,
            "severity": finding.severity.value,
            "fingerprint": finding.fingerprint,
            "title": finding.title,
            "detail": finding.detail,
            "advice": finding.advice,
            "file": finding.place and finding.place.file,
            "line": finding.place and finding.place.line,
            "source": finding.place and finding.place.source,
            "count": finding.count,
            "seconds": finding.seconds,
            "compiles": finding.compiles,
            "ranks": finding.ranks,
            "page": finding.home + finding.page,
        }
        for finding in findings
    ]


def summary_fields(result: Result) -> dict[str, object]:
    """The fields of a `Summary`."""
    xla = [(digest.home, digest.xla) for digest in result.digests if digest.xla]
    dispatch = [digest.dispatch for digest in result.digests if digest.dispatch]
    other_runs = [(path, "it is the log of another run") for path in result.left_out]
    return {
        "schema_version": SCHEMA_VERSION,
        "versions": result.versions,
        "inputs": [
            {
                "path": source.path,
                "format": source.format.value,
                "rank": source.rank,
                "records": source.records,
                "problems": [problem._asdict() for problem in source.problems],
                "repairs": source.repairs,
            }
            for source in result.inputs
        ],
        "skipped": [{"path": path, "reason": reason} for path, reason in result.skipped + other_runs],
        "totals": result.totals._asdict(),
        "compiles": [
            {
                "key": brief.key,
                "id": brief.id,
                "rank": digest.rank,
                "status": brief.status.value,
                "function": brief.place and brief.place.function,
                "file": brief.place and brief.place.file,
                "line": brief.place and brief.place.line,
                "seconds": brief.seconds,
                "page": digest.home + brief.page,
            }
            for digest in result.digests
            for brief in digest.compiles
        ],
        "findings": finding_entries(result.findings),
        "xla": {
            "compilations": _sum([part.compilations for _, part in xla]),
            "executions": _sum([part.executions for _, part in xla]),
            "graphs": [
                {"hash": graph.hash, "instructions": graph.instructions, "page": home + graph.page}
                for home, part in xla
                for graph in part.graphs
            ],
        }
        if xla
        else None,
        "dispatch": dict(zip(("events", "calls"), map(sum, zip(*dispatch, strict=True)), strict=True))
        if dispatch
        else None,
    }


def summary_json(result: Result) -> bytes:
    return Summary.model_validate(summary_fields(result)).model_dump_json(indent=1).encode() + b"\n"


def schema_json() -> str:
    schema = Summary.model_json_schema()
    return json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}, indent=1)


if __name__ == "__main__":
    print(schema_json())
