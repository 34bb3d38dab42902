"""What became of one model, as the table gives it."""

from collections.abc import Iterator
from pathlib import Path

import checks
from cases import Case
from msgspec import Struct

from tracepage.diagnosis.general_cures import MOVES
from tracepage.diagnosis.library_calls.cures import COMPILE_EACH_LAYER, COMPILE_THE_MODULES
from tracepage.diagnosis.topics import TOPICS
from tracepage.reporting.data_files.summary_model import Finding, Summary

_STOCK_ADVICE = {cure.name for topic in TOPICS for cure in topic.fallbacks} - {COMPILE_THE_MODULES.name}
_MOVES_BY_HAND = {COMPILE_THE_MODULES.name, COMPILE_EACH_LAYER.name}


class Root(Struct):
    cause: str | None
    has_a_cure: bool


class Row(Struct, kw_only=True):
    roots: list[Root] = []
    share: float | None = None
    cures: list[str] = []
    roots_left: int = 0
    share_with_the_patch: float | None = None
    faults: list[str] = []
    """Each begins with the name of the check that found it."""


def _summary_in(report: Path) -> Summary:
    return Summary.model_validate_json((report / "summary.json").read_bytes())


def _roots_of(summary: Summary) -> list[Finding]:
    return [finding for finding in summary.findings if finding.severity != "info" and not finding.caused_by]


def _has_a_cure(root: Finding) -> bool:
    """Stock advice is none, and neither is a cure that `fix` has tried in vain."""
    in_vain = {cure.name for cure in root.cures if cure.tried and "it help" not in cure.tried}
    useless = _STOCK_ADVICE | in_vain | (_MOVES_BY_HAND if in_vain & MOVES else set())
    return any(cure.name not in useless for cure in root.cures)


def _has_failed(folder: Path, summary: Summary) -> bool:
    """Also after it has written the report, or on one rank, or on one of the files that it had the program write."""
    has_crashed = (folder / "exit_code").read_text() not in ("0", "1")
    has_said_so = "tracepage itself failed" in (folder / "output.txt").read_text(errors="replace")
    return has_crashed or has_said_so or any(source.problems for source in summary.inputs)


def _share_of(summary: Summary) -> float | None:
    return summary.measured.compiled_share if summary.measured else None


def _harm_of_the_patch(case: Case, earlier: list[checks.Truth], is_called_clean: bool) -> Iterator[str]:
    """Compiled code may draw other random numbers, so the results may be those of either earlier run."""
    folder, is_an_export = case.folder / "patched", case.is_an_export
    if (folder / "exit_code").read_text() != "0":
        yield "patch: the program crashes"
        return
    [truth] = checks.truths_in(folder)
    finished = [one["results"] for one in earlier if one["results"]]
    if finished and not any(checks.agree(truth["results"], results) for results in finished):
        yield "patch: the results change"
    if is_called_clean and checks.has_a_problem(truth, is_an_export=is_an_export):
        yield "all-clear: the program still has a problem with the patch"


def row_of(case: Case) -> Row:
    folder = case.folder / "original"
    report, logs = folder / "tl_out", folder / "tl_logs/run_1"
    if not (report / "summary.json").exists():
        return Row(faults=["failure: tracepage wrote no report"])
    summary, truths = _summary_in(report), checks.truths_in(folder)
    roots = [Root(finding.cause, _has_a_cure(finding)) for finding in _roots_of(summary)]
    row = Row(roots=roots, share=_share_of(summary), roots_left=len(roots))
    # A program that calls no `torch.compile` runs only once.
    truth = truths[:2][-1]
    if roots and checks.is_healthy(truth) and len(truth["results"]) == len(truths[0]["results"]):
        row.faults.append("warning: the model is healthy")
    if _has_failed(folder, summary):
        row.faults.append("failure: tracepage crashed, or could not read all of its own run")
    if not roots and checks.has_a_problem(truth, is_an_export=case.is_an_export):
        row.faults.append("all-clear: the running program has a problem")
    row.faults += checks.faults_of_the_map(logs, truth)
    row.faults += checks.faults_of_the_graphs(report, truth)
    row.faults += checks.faults_of_the_costs(summary, truth)
    if summary.patch:
        patched = _summary_in(report / "with_the_patch")
        row.cures, row.roots_left = summary.patch.cures, len(_roots_of(patched))
        row.share_with_the_patch = _share_of(patched)
        row.faults += _harm_of_the_patch(case, truths[:2], is_called_clean=not row.roots_left)
    return row
