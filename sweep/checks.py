"""Holds a report against what the witness saw in the running program. Each check gives what is wrong, if anything."""

import json
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pytest
from chromium import launch
from graph_truth import check_the_drawing, check_the_provenance, read_in
from playwright.sync_api import sync_playwright

from tracepage import build
from tracepage.model.compile import Status
from tracepage.model.pieces import EntryPoint, Segment
from tracepage.options import Options
from tracepage.reporting.data_files.summary_model import Summary

Truth = dict[str, Any]
_RECOMPILE_LIMIT = 8


def truths_in(folder: Path) -> list[Truth]:
    """Of the first rank of each run, in the order of the runs."""
    truths = (json.loads(file.read_bytes()) for file in folder.glob("witness/*.json"))
    return sorted((truth for truth in truths if truth["rank"] == 0), key=lambda truth: truth["started"])


def _most_compiles(truth: Truth) -> int:
    return max((int(one.rpartition("/")[2]) + 1 for one in truth["compiles"]), default=0)


def is_healthy(truth: Truth) -> bool:
    """It ran graphs and had no break. A function may compile three times: for a first size, any size and evaluation."""
    return bool(truth["calls"]) and not truth["breaks"] and _most_compiles(truth) <= 3


def has_a_problem(truth: Truth, *, is_an_export: bool) -> bool:
    """Between this and health lie the few more compiles that a program such as `generate` needs."""
    has_run_graphs = is_an_export or truth["calls"]
    return bool(
        truth["breaks"] or not truth["results"] or not has_run_graphs or _most_compiles(truth) > _RECOMPILE_LIMIT
    )


def agree(results: list[float], others: list[float]) -> bool:
    return results == pytest.approx(others, rel=1e-3, abs=1e-5)


def _frames_of(segments: Iterable[Segment]) -> list[str]:
    return [str(segment.compiles[0].id.frame) for segment in segments]


def _certain_in(segments: list[Segment]) -> Iterator[Segment]:
    """Those that have a graph in every call. No log tells whether an uncompiled function always calls the same."""
    depth_of_the_uncompiled = math.inf
    for segment in segments:
        if segment.course.depth > depth_of_the_uncompiled:
            continue
        is_uncompiled = any(compile.status is Status.FALLBACK for compile in segment.compiles)
        depth_of_the_uncompiled = segment.course.depth if is_uncompiled else math.inf
        has_a_graph = segment.operations and all(compile.graph for compile in segment.compiles)
        if has_a_graph and not segment.hit_limit and segment.course.is_placed and not segment.course.is_one_path:
            yield segment


def _fits(entry: EntryPoint, call: list[str]) -> bool:
    """All that ran is on the map, and all that the map says must run did so, in its order."""
    segments = [piece for piece in entry.pieces if isinstance(piece, Segment)]
    certain = _certain_in(segments)
    remaining = iter(call)
    return set(call) <= set(_frames_of(segments)) and all(frame in remaining for frame in _frames_of(certain))


def faults_of_the_map(logs: Path, truth: Truth) -> Iterator[str]:
    entries = build.load([str(logs)], Options()).ranks[0].details.open().entries
    for call in {tuple(graph.partition("/")[0] for graph in call) for call in truth["calls"]}:
        if not any(_fits(entry, list(call)) for entry in entries):
            yield f"map: no entry fits a call that ran the frames {' '.join(call)}"


def faults_of_the_graphs(report: Path, truth: Truth) -> Iterator[str]:
    with sync_playwright() as playwright:
        page = launch(playwright).new_page()
        page.goto((report / "index.html").as_uri())
        drawn = read_in(page, [printed["text"] for printed in truth["graphs"]])
    for number, (printed, graphs) in enumerate(zip(truth["graphs"], drawn, strict=True)):
        try:
            check_the_drawing(printed, graphs)
            check_the_provenance(printed)
        except (AssertionError, KeyError, ValueError) as error:
            yield f"graphs: number {number} is not read as torch has it: {error!r}"


def faults_of_the_costs(summary: Summary, truth: Truth) -> Iterator[str]:
    own = [compile for compile in summary.compiles if not compile.rank]
    if missing := set(truth["compiles"]) - {compile.id for compile in own}:
        yield f"costs: the compiles {sorted(missing)} are missing"
    reported, clock = sum(compile.seconds or 0 for compile in own), truth["compile_seconds"]
    if truth["calls"] and reported != pytest.approx(clock, rel=0.1, abs=0.5):
        yield f"costs: compiling took {clock:.1f} s by the clock, and {reported:.1f} s by the report"
    charged = sum(finding.seconds or 0 for finding in summary.findings if not finding.caused_by)
    profiled = summary.profile.seconds if summary.profile else 0
    if charged > (summary.totals.compile_seconds or 0) + profiled + 0.01:
        yield f"costs: the roots are charged {charged:.1f} s, which is more than there was"
