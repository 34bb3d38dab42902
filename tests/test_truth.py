"""Every recording against what its program counted and what its script planted."""

import json
from collections import Counter

import pytest
from support import RECORDINGS, SCRIPT, crawl, name_of

import tracepage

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


def test_planted_problems_are_found_at_their_place(recording):
    run = tracepage.load(recording / "logs", all_logs=True)
    first_lines = {compile.key: compile.line for compile in run.compiles}
    found = Counter()
    for finding in run.findings:
        assert finding.title and finding.detail and finding.advice
        if finding.file and finding.file.startswith("/home/user/project/"):
            found[finding.kind, finding.line] += 1
            # The scripts plant a recompile at the function, where the log may name the line of the guard.
            found.update(("recompile", first_lines[key]) for key in finding.compiles if finding.kind == "recompile")
    for planted in truth_of(recording)["planted"]:
        kind, line = planted["kind"], planted["line"]
        if kind == "clean":
            clean = {compile.key for compile in run.compiles if (compile.file, compile.line) == (SCRIPT, line)}
            assert not [finding.title for finding in run.findings if clean & set(finding.compiles)]
        elif kind == "data_dependent_error":
            assert found["export", line] + found["failure", line]
        elif kind in KINDS and (name_of(recording), kind) not in NOT_LOGGED:
            # Up to 2.5 a guard has no line, so the finding stands at the function, one line up.
            # So it does for a function whose first line is its decorator's.
            line_up = kind == "recompile" and (recording.name, line) in (("recompiles", 13), ("compiled_autograd", 18))
            assert found[KINDS[kind], line] or (line_up and found["recompile", line - 1]), planted


def test_every_file_is_reachable_and_no_link_is_dead(recording, out):
    tracepage.report(recording / "logs", out, all_logs=True)
    reached, dead = crawl(out)
    assert dead == []
    stored = {file.resolve() for pattern in ("**/*_*_*_*/*", "**/dump_file/*") for file in out.glob(pattern)}
    assert stored and stored <= reached
