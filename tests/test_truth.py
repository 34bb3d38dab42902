"""Every recording against what its program counted and what its script planted."""

import json
import re
from collections import Counter

import pytest
from made_up_logs import SCRIPT
from reports import crawl
from support import RECORDINGS, name_of

import tracepage
from tracepage import build
from tracepage.inputs.runs import Choice
from tracepage.options import Options

pytestmark = pytest.mark.parametrize("recording", RECORDINGS, ids=name_of)

KINDS = {
    **dict.fromkeys(("graph_break", "fallback"), "graph-break"),
    **dict.fromkeys(("backend_failure", "fullgraph_failure", "user_error"), "failure"),
    **dict.fromkeys(("missing_fake_kernel", "mismatched_fake_kernel", "guard_added"), "export"),
    "recompile": "recompile",
    "recompile_limit": "recompile-limit",
    "specialization": "specialization",
    "constraint_violation": "specialization",
    "killed": "unfinished",
    "cache_miss": "cache-miss",
    "rank_divergence": "rank-divergence",
}
NOT_LOGGED = {
    ("recompiles-2.4.1", "recompile_limit"),
    ("loop_break-2.4.1", "fallback"),
    ("specialization-2.4.1", "shape_guard"),
    ("specialization-2.5.1", "shape_guard"),
}


def truth_of(recording):
    return json.loads((recording / "truth.json").read_bytes())


def test_compiles_match_the_programs_own_metrics(recording):
    run = tracepage.load(recording / "logs", all_logs=True)
    processes = truth_of(recording)["processes"]
    assert {id for process in processes for id in process["compile_ids"]} <= {compile.id for compile in run.compiles}
    assert len({compile.key for compile in run.compiles}) == len(run.compiles)
    for process in processes:
        for metrics in process["compilation_metrics"]:
            if metrics.get("co_name") and metrics.get("entire_frame_compile_time_s"):
                assert any(
                    (compile.function, compile.line) == (metrics["co_name"], metrics["co_firstlineno"])
                    and compile.seconds >= metrics["entire_frame_compile_time_s"] - 1e-6
                    for compile in run.compiles
                )
    assert [bool(source.problems) for source in run.inputs] == [recording.name == "torn_write"] * len(run.inputs)


class Evidence:
    """What tracepage made of a recording. Each method checks one kind of planted thing that is no plain finding."""

    def __init__(self, recording):
        self.analysis = build.load([str(recording / "logs")], Options(choice=Choice.ALL))
        self.details = self.analysis.ranks[0].details.open()
        self.compiles = self.details.recording.compiles
        self.found = Counter()
        first_lines = {compile.key: compile.function.place for rank in self.analysis.ranks for compile in rank.compiles}
        for finding in self.analysis.findings:
            if finding.place and finding.place.file.startswith("/home/user/project/"):
                self.found[finding.kind, finding.place.line] += 1
                # The scripts plant a recompile at the function, where the log may name the line of the guard.
                if finding.kind == "recompile":
                    self.found.update(("recompile", first_lines[key].line) for key in finding.compiles)

    def clean(self, planted):
        keys = {compile.key for compile in self.compiles if compile.place[:2] == (SCRIPT, planted["line"])}
        # An export has no compile, so its function is known only by its first lines.
        in_its_body = [line for _, line in +self.found if 0 <= line - planted["line"] <= 1]
        return not in_its_body and not any(keys.intersection(finding.compiles) for finding in self.analysis.findings)

    def data_dependent_error(self, planted):
        return self.found["export", planted["line"]] or self.found["failure", planted["line"]]

    def compiled_autograd(self, planted):
        is_captured = any(compile.id.autograd is not None and compile.graph for compile in self.compiles)
        return is_captured and self.found["graph-break", planted["line"]]

    def compliant_op(self, planted):
        return any(planted["cause"] in compile.metrics.compliant_ops for compile in self.compiles)

    def non_compliant_op(self, planted):
        return any(planted["cause"] in compile.metrics.non_compliant_ops for compile in self.compiles)

    def cache(self, planted):
        outcomes = [{lookup.outcome for lookup in compile.caches} for compile in self.compiles]
        return outcomes[:2] == [{"miss"}, {"hit"}]

    def cache_bypass(self, planted):
        # The log does not say which line changed the setting, so the finding stands at the function.
        bypassed = [finding.compiles for finding in self.analysis.findings if finding.kind == "cache-bypass"]
        return bypassed == [[self.compiles[2].key]]

    def provenance(self, planted):
        operation = re.search(r"(?:extern|fused) (\w+)", planted["cause"])[1]
        kernels = (
            kernel for kernel in self.analysis.ranks[0].kernels if planted["line"] in [at.line for at in kernel.frames]
        )
        return any(operation in re.split(r"[._]", kernel.name) for kernel in kernels)

    def shape_guard(self, planted):
        guards = (guard for compile in self.compiles for guard in compile.shape_guards)
        is_shown = any(guard.user_stack[-1].line == planted["line"] for guard in guards if guard.user_stack)
        return is_shown and not self.found["specialization", planted["line"]]


def test_all_that_was_planted_is_found_at_its_place(recording):
    evidence = Evidence(recording)
    for planted in truth_of(recording)["planted"]:
        kind, line = planted["kind"], planted["line"]
        if kind in KINDS:
            # Up to 2.5 a guard has no line, so the finding stands at the function, one line up.
            # So it does for a function whose first line is its decorator's.
            line_up = kind == "recompile" and (recording.name, line) in (("recompiles", 13), ("compiled_autograd", 18))
            is_found = evidence.found[KINDS[kind], line] or (line_up and evidence.found["recompile", line - 1])
        else:
            is_found = getattr(evidence, kind)(planted)
        assert bool(is_found) != ((name_of(recording), kind) in NOT_LOGGED), planted


def test_every_file_is_reachable_and_no_link_is_dead(recording, out):
    tracepage.report(recording / "logs", out, all_logs=True)
    reached, dead = crawl(out)
    assert dead == []
    stored = {file.resolve() for pattern in ("**/*_*_*_*/*", "**/dump_file/*") for file in out.glob(pattern)}
    assert stored and stored <= reached
