"""How records fold into compiles."""

import json
import re

import pytest
from made_up_logs import SCRIPT, artifact, compiled, event, metrics, record, start
from reports import page_text
from support import log_text, logs

import tracepage


def outcomes(run):
    return [(compile.id, compile.function, compile.status) for compile in run.compiles]


def test_attempts_and_backward_fold_into_one_compile():
    run = tracepage.load(logs("threads"))
    assert outcomes(run) == [
        ("0/0", "right", "ok"),
        ("1/0", "left", "graph-break"),
        ("0/1", "right", "ok"),
        ("2/0", "torch_dynamo_resume_in_left_at_9", "ok"),
    ]
    logged = re.findall(rb'compilation_metrics": .*?"duration_us": (\d+)', log_text("threads"))
    assert run.totals.compile_seconds == pytest.approx(sum(map(int, logged)) / 1e6, abs=1e-5)


def test_an_id_that_comes_again_has_its_own_page(built):
    run = tracepage.load(logs("reset"))
    assert outcomes(run) == [("0/0", "before", "ok"), ("0/0", "after", "ok"), ("0/0", "after", "ok")]
    assert len({compile.page for compile in run.compiles}) == 3
    assert run.totals.recompiles == 0
    assert all("Entire backward" in page_text(built("reset") / compile.page) for compile in run.compiles)


@pytest.mark.parametrize("version", ["2.4.1", "2.13.0"])
def test_a_fork_keeps_both_compiles_and_its_parents_strings(version, built):
    run = tracepage.load(logs("fork", version))
    assert sorted(outcomes(run)) == [("0/0", "shared", "ok"), ("1/0", "in_child", "ok"), ("1/0", "in_parent", "ok")]
    assert "<unknown>" not in page_text(built("fork", version) / "index.html")


def test_strings_belong_to_their_process(load):
    def begin(pid):
        return record("dynamo_start", {"stack": [{"line": 1, "name": "f", "filename": 0}]}, id=(0, 0), pid=pid)

    run = load(record("str", ["/a.py", 0], pid=1), record("str", ["/b.py", 0], pid=2), begin(1), begin(2))
    assert [compile.file for compile in run.compiles] == ["/a.py", "/b.py"]


def test_compiled_autograd_ids():
    run = tracepage.load(logs("compiled_autograd"))
    statuses = {compile.id: compile.status for compile in run.compiles}
    assert (statuses["!0"], statuses["!0/1/0"], statuses["!0/5/0"]) == ("ok", "graph-break", "empty")


@pytest.mark.parametrize("version", ["2.5.1", "2.8.0", "2.13.0", "2.16.0"])
def test_the_compile_at_the_limit_has_no_start_and_is_no_failure(version):
    run = tracepage.load(logs("recompiles", version))
    assert outcomes(run)[8] == ("0/8", "forward", "fallback")
    assert (run.totals.recompiles, run.totals.failures, run.totals.graph_breaks) == (12, 0, 0)


@pytest.mark.parametrize(
    ("version", "suppressed"), [("2.4.1", "failed"), ("2.5.1", "failed"), ("2.8.0", "fallback"), ("2.16.0", "fallback")]
)
def test_failures(version, suppressed):
    run = tracepage.load(logs("failures", version))
    assert [compile.status for compile in run.compiles] == ["failed", "failed", "failed", suppressed, "ok"]
    assert (run.totals.failures, run.totals.graph_breaks) == (4, 0)


@pytest.mark.parametrize("version", ["2.8.0", "2.13.0"])
def test_a_break_in_a_loop_is_a_fallback(version):
    run = tracepage.load(logs("loop_break", version))
    assert [compile.status for compile in run.compiles] == ["fallback", "empty"]
    assert (run.totals.failures, run.totals.graph_breaks) == (0, 1)


def test_a_log_that_ends_inside_the_backward(load, findings):
    data = log_text("reset")
    cut = data[: data.index(b"\nV", data.index(b'"entire_backward_compile"')) + 1]
    run = load(cut)
    assert outcomes(run) == [("0/0", "before", "unfinished")]
    assert [finding.evidence.backward for finding in findings(cut)] == [True]


def test_a_compile_inside_another_is_not_counted_twice(load):
    run = load(compiled((0, 0), compiled((1, 0), function="inner"), fields={"duration_us": 3_000_000}))
    assert [compile.seconds for compile in run.compiles] == [3, 1]
    assert run.totals.compile_seconds == 3


def test_runtime_records_are_no_compiles(load):
    tuning = record("compilation_metrics_runtime", {"duration_us": 500_000}, frame_id=0, frame_compile_id=0)
    run = load(compiled((0, 0)), tuning)
    assert [(compile.id, compile.seconds) for compile in run.compiles] == [("0/0", 1.5)]


def test_a_log_without_metrics_gives_compiles_and_findings(load):
    lines = re.split(rb"\n(?!\t)", log_text("graph_breaks"))
    run = load(b"\n".join(line for line in lines if b'] {"compilation_metrics' not in line))
    assert "unfinished" not in {compile.status for compile in run.compiles}
    assert (run.totals.compiles, run.totals.graph_breaks, len(run.findings)) == (21, 5, 5)
    assert run.totals.compile_seconds > 1


def test_vllm_artifacts_are_grouped_by_piece(write, out):
    def piece(index):
        fields = {
            "piecewise_index": index,
            "submod_name": f"submod_{index}",
            "compile_range_start": 1,
            "compile_range_end": 8,
        }
        opening = artifact("vllm_piecewise_compile_start", json.dumps(fields), "json", id=(0, 0))
        return opening + record("inductor_output_code", payload=f"code {index}", id=(0, 0))

    run = tracepage.report(write(start((0, 0)), piece(0), piece(2)), out)
    assert outcomes(run) == [("0/0", "f", "ok")]
    assert run.totals.compile_seconds is None
    groups = re.findall(
        r"vLLM: (submod_\d), sizes 1 to 8 vllm_piecewise_compile_start .*? inductor_output_code",
        page_text(out / run.compiles[0].page),
    )
    assert groups == ["submod_0", "submod_2"]


def test_a_rank_that_comes_and_goes_is_one_rank(load):
    run = load(compiled((0, 0)), start((1, 0)), metrics((1, 0), rank=3), compiled((2, 0)))
    assert [compile.rank for compile in run.compiles] == [3, 3, 3]


def test_nan_huge_integers_and_lone_surrogates(write, out):
    fields = {"entire_frame_compile_time_s": float("nan"), "guard_count": 2**70 + 1, "co_name": "f\ud800"}
    run = tracepage.report(write(event("dynamo", "B", 0, (0, 0)), compiled((0, 0), fields=fields)), out)
    assert (run.compiles[0].function, run.compiles[0].seconds, run.inputs[0].problems) == ("f\ufffd", 1, [])
    assert str(2**70 + 1) in page_text(out / run.compiles[0].page)
    for line in (out / "raw.jsonl").read_text().splitlines():
        json.loads(line, parse_constant=pytest.fail)


def test_unknown_kinds_are_kept_and_shown(write, out):
    run = tracepage.report(
        write(compiled((0, 0), record("novel", {"a": 1}, id=(0, 0))), record("stray", payload="text")), out
    )
    assert "novel" in page_text(out / run.compiles[0].page)
    assert json.loads(next(out.glob("-_0_0_0/novel_*.json")).read_bytes())["novel"] == {"a": 1}
    assert "stray" in page_text(out / "other_records.html")


def test_old_stacks_end_with_the_function():
    assert {(compile.file, compile.line) for compile in tracepage.load(logs("recompiles", "2.4.1")).compiles} == {
        (SCRIPT, line) for line in (12, 16, 20, 24, 28)
    }
