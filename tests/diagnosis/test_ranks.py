"""Distributed jobs."""

import json

import pytest
from made_up_logs import artifact, compiled, record, rewritten
from reports import dead_links, page_text, summary
from support import content, findings_in, logs

import tracepage
from tracepage import build
from tracepage.diagnosis.ranks.words import step_in_words

DDP = logs("ddp_diverge")


def divergences(run):
    return [finding for finding in run.findings if finding.kind == "rank-divergence"]


@pytest.fixture
def job(write, tmp_path):
    def job(logs_by_rank):
        for rank, data in logs_by_rank.items():
            own = data.replace(b'"rank": 0,', b'"rank": %d,' % rank)
            write(own, name=f"job/dedicated_log_torch_trace_rank_{rank}_x.log")
        return tmp_path / "job"

    return job


def test_names_the_rank_the_compile_and_the_cause(built):
    run = tracepage.load(DDP[0].parent)
    [finding] = divergences(run)
    assert finding is run.findings[0] and (finding.ranks, finding.line) == ([1], 15)
    [difference] = findings_in(DDP)[0].evidence.sequences
    [guard] = difference.reason.evidence.guards
    assert (str(difference.own.id), guard.subject, guard.old, guard.new) == ("0/1", "x", "8", "5")
    assert [finding.ranks for finding in run.findings if finding.kind == "graph-break"] == [[0, 1, 2]] * 2
    text = page_text(built("ddp_diverge") / "index.html")
    assert (
        "ranks 0, 2" in text and text.count("not logged") == 6 and "the same" not in text.partition("Checks Compile")[2]
    )
    assert summary(built("ddp_diverge") / "rank_1")["totals"]["recompiles"] == 2


def test_ranks_that_agree_raise_no_alarm(out):
    run = tracepage.report([DDP[0], DDP[2]], out)
    assert {finding.severity for finding in run.findings} == {"info"}
    assert "no readable log of rank 1" in page_text(out / "index.html")


@pytest.mark.parametrize(
    ("name", "rank", "check", "position", "own"),
    [
        ("ranks_collectives", 2, "Collective schedules", 2, "all_gather_into_tensor"),
        ("ranks_tensor_meta", 1, "Tensor metadata", 0, "float32[4, 6]"),
        ("ranks_order", 0, "Graph execution order", 2, "[1/0] second"),
    ],
)
def test_each_check(name, rank, check, position, own):
    findings = findings_in(logs(name), "rank-divergence")
    [difference] = findings[0].evidence.steps
    assert (findings[0].evidence.check, difference.position) == (check, position)
    assert own in step_in_words(difference.own) and {tuple(finding.ranks) for finding in findings} == {(rank,)}


def test_a_missing_wait_and_a_slow_estimate(job, out):
    def estimating(nanoseconds):
        return lambda text: text.replace('"estimated_runtime_ns": 0', f'"estimated_runtime_ns": {nanoseconds}')

    data = content(logs("ranks_collectives")[0])
    usual = rewritten(data, estimating(100))
    unwaited = rewritten(
        usual, lambda text: text.replace("torch.ops._c10d_functional.wait_tensor.default(buf5)", "pass")
    )
    run = tracepage.report(job({0: usual, 1: unwaited, 2: rewritten(data, estimating(200))}), out)
    assert {finding.cause: finding.ranks for finding in divergences(run)} == {
        "ranks-waits-differ": [1],
        "ranks-work-uneven": [2],
    }
    parity = json.loads((out / "rank_1/collectives_parity.json").read_bytes())
    assert parity["graphs"] == [{"graph": "-_0_0_0", "compile_id": "[0/0]", "offset": 0, "missing_waits": 1}]


def test_a_cache_hit_differs_but_its_unlogged_schedule_does_not(job):
    def rank(outcome, *logged):
        code = record("inductor_output_code", payload="code", id=(0, 0))
        return compiled((0, 0), code, *logged, artifact(f"fx_graph_cache_{outcome}", "{}", id=(0, 0)))

    missed = rank("miss", artifact("inductor_collective_schedule", '["all_reduce", "wait_tensor"]', id=(0, 0)))
    run = tracepage.load(job({0: missed, 1: missed, 2: rank("hit")}))
    assert [(finding.cause, finding.ranks) for finding in divergences(run)] == [("ranks-caches-differ", [2])]


def test_ids_are_not_compared_and_groups_are_ranges(job, out):
    def rank(number):
        slow = {"duration_us": 9_000_000} if number == 5 else {}
        return compiled((number, 0), fields=slow) + compiled((number + 1, 0), function="g") * (number != 3)

    [finding] = divergences(tracepage.report(job({number: rank(number) for number in range(7)}), out))
    assert (finding.ranks, finding.cause) == ([3], "rank-stopped")
    text = page_text(out / "index.html")
    assert all(part in text for part in ("ranks 0-2, 4-6", "ends early on rank 3", "Stragglers: rank 5"))


def test_several_logs_of_a_rank_and_a_log_with_none(write, out):
    files = [
        write(compiled((0, 0), function=name), name=f"trace_{name}.log")
        for name in ("rank_0_a", "rank_0_b", "rank_1_a", "launcher")
    ]
    run = tracepage.report(files, out)
    assert [(compile.rank, compile.function) for compile in run.compiles] == [
        (0, "rank_0_a"),
        (0, "rank_0_b"),
        (1, "rank_1_a"),
        (None, "launcher"),
    ]
    assert dead_links(out) == []


def test_all_ranks_html_takes_the_newest_log_of_every_rank(cli, write, out, tmp_path):
    for name, hour in (("0_old", 1), ("0_new", 5), ("1_only", 3)):
        write(compiled((0, 0), function=name, time=f"1225 0{hour}:00:00.000000"), name=f"job/trace_rank_{name}.log")
    cli(tmp_path / "job", "--all-ranks-html", "-o", out)
    assert [compile["function"] for compile in summary(out)["compiles"]] == ["0_new", "1_only"]


def test_an_unreadable_rank_does_not_sink_the_others(job, out, monkeypatch):
    assemble = build.assemble
    monkeypatch.setattr(
        build, "assemble", lambda rank, logs, **how: 1 / 0 if rank == 3 else assemble(rank, logs, **how)
    )
    cut = b'V1225 10:00:00.000000 7 a.py:1] {"cut'
    run = tracepage.report(
        job({0: compiled((0, 0)), 1: bytes(99), 2: cut, 3: compiled((0, 0)), 4: compiled((0, 0))}), out
    )
    assert [compile.rank for compile in run.compiles] == [0, 4] and len(run.skipped) == 1
    assert [source.rank for source in run.inputs if source.problems] == [2, 3]
    assert "no readable log of ranks 1-3" in page_text(out / "index.html") and dead_links(out) == []


def test_a_rank_that_did_not_recompile_is_not_called_dead(job, out):
    recompile = artifact("recompile_reasons", "0/0: log == False", id=(0, 1)) + compiled((0, 1))
    [finding] = divergences(tracepage.report(job({0: compiled((0, 0)) + recompile, 1: compiled((0, 0))}), out))
    assert (finding.ranks, finding.cause) == ([0], "ranks-compile-differently")
    assert "ends early" not in page_text(out / "index.html") and dead_links(out) == []


def test_an_unreadable_rank_fails_strict_and_check(cli, job):
    folder = job({0: b'V1225 10:00:00.000000 7 a.py:1] {"cut', 1: compiled((0, 0)), 2: compiled((0, 0))})
    assert [cli(*arguments, folder)[0] for arguments in ([], ["--strict"], ["check"])] == [0, 1, 1]
