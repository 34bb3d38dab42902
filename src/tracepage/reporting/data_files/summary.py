"""`summary.json`. `summary_model.py` declares its fields, and later versions only add to them.

The entries are plain dicts, since importing pydantic would take a fifth of the time that a small log needs.
"""

from tracepage.compiles.amount import hashed
from tracepage.diagnosis.phrases import filled
from tracepage.diagnosis.wording import wording_of
from tracepage.inputs.discover import why_skipped
from tracepage.model import recording
from tracepage.model.analysis import Amount, Analysis
from tracepage.model.compile import CompileSummary
from tracepage.model.finding import AnyFinding, Offer
from tracepage.model.kernels import Kernel
from tracepage.model.profile import RunTime
from tracepage.model.sections import GraphOutline
from tracepage.model.stack import user_frame
from tracepage.output.sink import Sink
from tracepage.reporting.data_files.json_stream import JsonObject, json_pieces
from tracepage.reporting.data_files.summary_measured import measured_entry, patch_entry, trial_entries
from tracepage.urls import KERNELS, Folders, compile_page, graph_page, viewer_page

SCHEMA_VERSION = 1


def _input_entry(source: recording.Input) -> JsonObject:
    return {
        "path": source.path,
        "format": source.format,
        "rank": source.rank,
        "records": source.records,
        "problems": [{"line": problem.line, "message": problem.message} for problem in source.problems],
        "repairs": list(source.repairs),
    }


def _compile_entry(compile: CompileSummary, rank: int | None, folders: Folders) -> JsonObject:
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
        "calls": compile.calls,
        "run_seconds": compile.run_seconds,
        "page": folders.of_rank(rank) + compile_page(compile),
    }


def _compiled_entry(amount: Amount) -> JsonObject:
    return {"operations": amount.operations, "lines": dict(hashed(amount).lines)}


def _cure_entry(cure: Offer, finding: AnyFinding) -> JsonObject:
    return {
        "name": cure.name,
        "text": filled(cure.text, finding),
        "safe": cure.is_safe,
        "action": None if cure.action is None else cure.action.value,
        "tried": cure.tried,
    }


def finding_entry(finding: AnyFinding, folders: Folders) -> JsonObject:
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
        "cures": [_cure_entry(cure, finding) for cure in finding.diagnosis.cures],
        "file": place.file if place else None,
        "line": place.line if place else None,
        "source": place.source if place else None,
        "count": finding.count,
        "seconds": _cost_of(finding),
        "compiles": list(finding.compiles),
        "ranks": finding.ranks,
        "page": folders.finding_page(finding),
    }


def _cost_of(finding: AnyFinding) -> float | None:
    if finding.run_seconds is not None:
        return _rounded(finding.run_seconds)
    return None if finding.seconds is None else float(finding.seconds)


def _rounded(seconds: float) -> float:
    return round(float(seconds), 9)


def _kernel_entry(kernel: Kernel, folder: str) -> JsonObject:
    """A kernel may hold lines of several files. Only those of the user's file are listed."""
    place = user_frame(kernel.frames[::-1])
    return {
        "name": kernel.name,
        "kind": kernel.kind.value,
        "compile": kernel.compile,
        "backward": kernel.backward,
        "file": place.file if place else None,
        "lines": sorted({frame.line for frame in kernel.frames if place and frame.file == place.file and frame.line}),
        "calls": kernel.calls,
        "seconds": None if kernel.seconds is None else _rounded(kernel.seconds),
        "page": folder + (viewer_page(kernel.code, kernel.line) if kernel.code else KERNELS),
    }


def _profile_entry(run_time: RunTime) -> JsonObject:
    return {
        "seconds": _rounded(run_time.seconds),
        "compiled_seconds": _rounded(run_time.compiled_seconds),
        "eager": [{"name": name, "calls": calls, "seconds": _rounded(time)} for name, calls, time in run_time.eager],
    }


def _section_fields(analysis: Analysis, name: str, folders: Folders) -> JsonObject | None:
    """The counts of one format's section, each summed over the ranks, and its graphs."""
    outlines = [(rank, outline) for rank in analysis.ranks for outline in rank.outlines if outline.name == name]
    fields: JsonObject = {}
    for field, _, value in (count for _, outline in outlines for count in outline.counts):
        fields[field] = fields.get(field) if value is None else (fields.get(field) or 0) + value
    if any(outline.graphs is not None for _, outline in outlines):
        fields["graphs"] = (
            _graph_entry(graph, name, folders.of_rank(rank.number))
            for rank, outline in outlines
            for graph in outline.graphs or ()
        )
    return fields if outlines else None


def _graph_entry(graph: GraphOutline, section: str, folder: str) -> JsonObject:
    return {"hash": graph.hash, "instructions": graph.instructions, "page": folder + graph_page(section, graph.hash)}


def summary_of(analysis: Analysis) -> JsonObject:
    """The lists that grow with the log are iterators, so that they need never be in memory."""
    folders = Folders(analysis.is_job)
    skipped = [{"path": file.path, "reason": why_skipped(file)} for file in analysis.skipped]
    left_out = [{"path": path, "reason": "it is the log of another run"} for path in analysis.left_out]
    command = analysis.verdict.command
    return {
        "schema_version": SCHEMA_VERSION,
        "versions": dict(analysis.versions.items()),
        "torch_release": "{}.{}".format(*analysis.release) if any(analysis.release) else None,
        "inputs": map(_input_entry, analysis.inputs),
        "skipped": skipped + left_out,
        "command": {"exit_code": command.exit_code} if command else None,
        "totals": analysis.totals._asdict(),
        "compiled": _compiled_entry(analysis.amount) if analysis.amount else None,
        "measured": measured_entry(analysis.measurement) if analysis.measurement else None,
        "trials": trial_entries(analysis.fix),
        "patch": patch_entry(analysis.fix),
        "compiles": (
            _compile_entry(compile, rank.number, folders) for rank in analysis.ranks for compile in rank.compiles
        ),
        "findings": (finding_entry(finding, folders) for finding in analysis.findings),
        "kernels": (
            _kernel_entry(kernel, folders.of_rank(rank.number)) for rank in analysis.ranks for kernel in rank.kernels
        ),
        "profile": _profile_entry(analysis.run_time) if analysis.run_time else None,
        "xla": _section_fields(analysis, "xla", folders),
        "dispatch": _section_fields(analysis, "dispatch", folders),
    }


def write_summary(sink: Sink, analysis: Analysis) -> None:
    with sink.open("summary.json") as file:
        file.writelines(json_pieces(summary_of(analysis)))
        file.write(b"\n")
