"""`summary.json`. `summary_model.py` declares its fields, and later versions only add to them."""

from typing import Any

from pydantic_core import to_json

from tracepage.inputs.discover import why_skipped
from tracepage.model import recording
from tracepage.model.analysis import Analysis
from tracepage.model.compile import CompileSummary
from tracepage.model.finding import AnyFinding
from tracepage.model.sections import GraphOutline
from tracepage.reporting.urls import Folders, compile_page, graph_page
from tracepage.reporting.wording import wording_of

SCHEMA_VERSION = 1


def _input_entry(source: recording.Input) -> dict[str, object]:
    return {
        "path": source.path,
        "format": source.format,
        "rank": source.rank,
        "records": source.records,
        "problems": [{"line": problem.line, "message": problem.message} for problem in source.problems],
        "repairs": source.repairs,
    }


def _compile_entry(compile: CompileSummary, rank: int | None, folders: Folders) -> dict[str, object]:
    place = compile.function.place
    return {
        "key": compile.key,
        "id": str(compile.id),
        "rank": rank,
        "status": compile.status.value,
        "function": place.function if place else None,
        "file": place.file if place else None,
        "line": place.line if place else None,
        "seconds": compile.seconds,
        "page": folders.of_rank(rank) + compile_page(compile),
    }


def finding_entry(finding: AnyFinding, folders: Folders) -> dict[str, object]:
    wording, place = wording_of(finding), finding.place
    return {
        "kind": finding.kind.value,
        "severity": finding.severity.value,
        "fingerprint": finding.fingerprint,
        "cause": finding.cause,
        "caused_by": finding.caused_by,
        "title": wording.title,
        "detail": wording.detail,
        "advice": wording.advice,
        "file": place.file if place else None,
        "line": place.line if place else None,
        "source": place.source if place else None,
        "count": finding.count,
        "seconds": finding.seconds,
        "compiles": finding.compiles,
        "ranks": finding.ranks,
        "page": folders.finding_page(finding),
    }


def _section_entries(analysis: Analysis, folders: Folders) -> dict[str, dict[str, Any]]:
    """Each summed over the ranks."""
    entries: dict[str, dict[str, Any]] = {}
    for rank in analysis.ranks:
        for name, _, counts, graphs in rank.outlines:
            entry, folder = entries.setdefault(name, {}), folders.of_rank(rank.number)
            for field, _, value in counts:
                entry[field] = entry.get(field) if value is None else (entry.get(field) or 0) + value
            if graphs is not None:
                entry.setdefault("graphs", []).extend(_graph_entry(graph, name, folder) for graph in graphs)
    return entries


def _graph_entry(graph: GraphOutline, section: str, folder: str) -> dict[str, object]:
    return {"hash": graph.hash, "instructions": graph.instructions, "page": folder + graph_page(section, graph.hash)}


def summary_fields(analysis: Analysis) -> dict[str, object]:
    """The fields of a `Summary`."""
    folders = Folders(analysis.is_job)
    skipped = [{"path": file.path, "reason": why_skipped(file)} for file in analysis.skipped]
    left_out = [{"path": path, "reason": "it is the log of another run"} for path in analysis.left_out]
    return {
        "schema_version": SCHEMA_VERSION,
        "versions": analysis.versions,
        "inputs": list(map(_input_entry, analysis.inputs)),
        "skipped": skipped + left_out,
        "totals": analysis.totals._asdict(),
        "compiles": [
            _compile_entry(compile, rank.number, folders) for rank in analysis.ranks for compile in rank.compiles
        ],
        "findings": [finding_entry(finding, folders) for finding in analysis.findings],
        "xla": None,
        "dispatch": None,
        **_section_entries(analysis, folders),
    }


def summary_json(analysis: Analysis) -> bytes:
    return to_json(summary_fields(analysis), indent=1) + b"\n"
