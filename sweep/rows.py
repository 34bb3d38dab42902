"""What became of one model, as the table gives it."""

import re
from collections.abc import Iterator
from pathlib import Path

import checks
from cases import Case
from msgspec import Struct

from tracepage.diagnosis.library_calls.cures import COMPILE_THE_MODULES
from tracepage.diagnosis.topics import TOPICS
from tracepage.reporting.data_files.summary_model import Finding, Summary

_STOCK_ADVICE = {cure.name for topic in TOPICS for cure in topic.fallbacks} - {COMPILE_THE_MODULES.name}
_TRIED_IN_VAIN = re.compile("gained nothing|less was compiled|failed|were wrong|too long")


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
    return any(cure.name not in _STOCK_ADVICE and not _TRIED_IN_VAIN.search(cure.tried or "") for cure in root.cures)


def _share_of(summary: Summary) -> float | None:
    return summary.measured.compiled_share if summary.measured else None


def _harm_of_the_patch(folder: Path, earlier: list[checks.Truth], is_called_clean: bool) -> Iterator[str]:
    """Compiled code may draw other random numbers, so the results may be those of either earlier run."""
    if (folder / "exit_code").read_text() != "0":
        yield "patch: the program crashes"
        return
    [truth] = checks.truths_in(folder)
    finished = [one["results"] for one in earlier if one["results"]]
    if finished and not any(checks.agree(truth["results"], results) for results in finished):
        yield "patch: the results change"
    if is_called_clean and truth["breaks"]:
        yield "all-clear: torch still counts a graph break with the patch"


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
    if not roots and (truth["breaks"] or not truth["results"]):
        row.faults.append("all-clear: torch counts a graph break, or the program failed")
    row.faults += checks.faults_of_the_map(logs, truth)
    row.faults += checks.faults_of_the_graphs(report, truth)
    row.faults += checks.faults_of_the_costs(summary, truth)
    if summary.patch:
        patched = _summary_in(report / "with_the_patch")
        row.cures, row.roots_left = summary.patch.cures, len(_roots_of(patched))
        row.share_with_the_patch = _share_of(patched)
        row.faults += _harm_of_the_patch(case.folder / "patched", truths[:2], is_called_clean=not row.roots_left)
    return row
