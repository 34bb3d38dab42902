"""Distributed jobs."""

import itertools
import json
import re

import pytest
from distributed import Client, LocalCluster
from support import artifact, compiled, content, crawl, files_in, logs, page_text, record, rewritten, summary

import tracepage
from tracepage.pipeline import ranks

DDP = logs("ddp_diverge")


def divergences(run):
    return [finding for finding in run.findings if finding.kind == "rank-divergence"]


@pytest.fixture
def job(write, tmp_path):
    def job(logs_by_rank):
        for rank, data in logs_by_rank.items():
            write(data, name=f"job/dedicated_log_torch_trace_rank_{rank}_x.log")
        return tmp_path / "job"

    return job


def test_names_the_rank_the_compile_and_the_cause(built):
    run = tracepage.load(DDP[0].parent)
    [finding] = divergences(run)
    assert finding is run.findings[0] and (finding.ranks, finding.line) == ([1], 15)
    assert "[0/1]" in finding.title and "x, dimension 0: 8 to 5" in finding.detail
    assert [finding.ranks for finding in run.findings if finding.kind == "graph-break"] == [[0, 1, 2]] * 2
    text = page_text(built("ddp_diverge") / "index.html")
    assert (
        "ranks 0, 2" in text and text.count("not logged") == 6 and "the same" not in text.partition("Checks Compile")[2]
    )
    assert summary(built("ddp_diverge") / "rank_1")["totals"]["recompiles"] == 2


def test_ranks_that_agree_raise_no_alarm(out):
    run = tracepage.report([DDP[0], DDP[2]], out)
    assert {finding.severity for finding in run.findings} == {"info"}
    assert "no readable log for rank 1" in page_text(out / "index.html")


def test_in_a_tie_the_lowest_rank_is_the_norm():
    [finding] = divergences(tracepage.load(DDP[1:]))
    assert finding.ranks == [2]


@pytest.mark.parametrize(
    ("name", "rank", "evidence"),
    [
        ("ranks_collectives", 2, "operation 3 is `all_gather_into_tensor`; on ranks 0-1 it is `all_reduce_`"),
        ("ranks_tensor_meta", 1, "float32[4, 6]"),
        ("ranks_order", 0, "graph run 3 is `[1/0] second`; on ranks 1-2 it is `[0/0] first`"),
    ],
)
def test_each_check(name, rank, evidence):
    found = divergences(tracepage.load(logs(name)))
    assert evidence in found[0].detail and {tuple(finding.ranks) for finding in found} == {(rank,)}


def test_a_missing_wait_and_a_slow_estimate(job, out):
    def estimating(nanoseconds):
        return lambda text: text.replace('"estimated_runtime_ns": 0', f'"estimated_runtime_ns": {nanoseconds}')

    data = content(logs("ranks_collectives")[0])
    usual = rewritten(data, estimating(100))
    unwaited = rewritten(
        usual, lambda text: text.replace("torch.ops._c10d_functional.wait_tensor.default(buf5)", "pass")
    )
    run = tracepage.report(job({0: usual, 1: unwaited, 2: rewritten(data, estimating(200))}), out)
    assert {finding.title for finding in divergences(run)} == {
        "Rank 1 differs in collectives and their waits",
        "Rank 2 differs in runtime estimates",
    }
    parity = json.loads((out / "rank_1/collectives_parity.json").read_bytes())
    assert parity["graphs"] == [{"graph": "-_0_0_0", "compile_id": "[0/0]", "offset": 0, "missing_waits": 1}]


def test_a_cache_hit_differs_but_its_unlogged_schedule_does_not(job):
    def rank(outcome, *logged):
        code = record("inductor_output_code", payload="code", id=(0, 0))
        return compiled((0, 0), code, *logged, artifact(f"fx_graph_cache_{outcome}", "{}", id=(0, 0)))

    missed = rank("miss", artifact("inductor_collective_schedule", '["all_reduce", "wait_tensor"]', id=(0, 0)))
    run = tracepage.load(job({0: missed, 1: missed, 2: rank("hit")}))
    assert [finding.title for finding in divergences(run)] == ["Rank 2 differs in cache hits and misses"]


def test_ids_are_not_compared_and_groups_are_ranges(job, out):
    def rank(number):
        slow = {"duration_us": 9_000_000} if number == 5 else {}
        return compiled((number, 0), fields=slow) + compiled((number + 1, 0), function="g") * (number != 3)

    [finding] = divergences(tracepage.report(job({number: rank(number) for number in range(7)}), out))
    assert finding.ranks == [3] and "stopped before" in finding.title
    text = page_text(out / "index.html")
    assert all(part in text for part in ("ranks 0-2, 4-6", "ends early on rank 3", "Stragglers: rank 5"))


def test_interleaved_ranks_in_one_log(write, out):
    records = [re.split(rb"(?m)^(?=V\d{4} )", content(log)) for log in DDP]
    mixed = b"".join(itertools.chain(*itertools.zip_longest(*records, fillvalue=b"")))
    run = tracepage.report(write(mixed, b"junk\n", name="dedicated_log_torch_trace_rank_0_x.log"), out)
    separate = tracepage.load(DDP)
    assert (run.compiles, run.findings) == (separate.compiles, separate.findings)
    assert [problem.line for source in run.inputs for problem in source.problems] == [mixed.count(b"\n") + 1]
    assert crawl(out)[1] == []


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
    assert crawl(out)[1] == []


def test_all_ranks_html_takes_the_newest_log_of_every_rank(cli, write, out, tmp_path):
    for name, hour in (("0_old", 1), ("0_new", 5), ("1_only", 3)):
        write(compiled((0, 0), function=name, time=f"1225 0{hour}:00:00.000000"), name=f"job/trace_rank_{name}.log")
    cli(tmp_path / "job", "--all-ranks-html", "-o", out)
    assert [compile["function"] for compile in summary(out)["compiles"]] == ["0_new", "1_only"]


def test_an_unreadable_rank_does_not_sink_the_others(job, out, monkeypatch):
    build = ranks.build_part
    monkeypatch.setattr(ranks, "build_part", lambda job: 1 / 0 if job.rank == 3 else build(job))
    cut = b'V1225 10:00:00.000000 7 a.py:1] {"cut'
    run = tracepage.report(
        job({0: compiled((0, 0)), 1: bytes(99), 2: cut, 3: compiled((0, 0)), 4: compiled((0, 0))}), out
    )
    assert [compile.rank for compile in run.compiles] == [0, 4] and len(run.skipped) == 1
    assert [source.rank for source in run.inputs if source.problems] == [2, 3]
    assert "no readable log for rank 1-3" in page_text(out / "index.html") and crawl(out)[1] == []


def test_tlparses_files(built):
    def read(name):
        return json.loads((built("ranks_collectives") / name).read_bytes())

    events = read("chromium_events.json")
    assert [sum(event["pid"] == rank for event in events) for rank in range(3)] == [
        len(read(f"rank_{rank}/chromium_events.json")) for rank in range(3)
    ]
    assert [(entry["rank"], entry["graph"], len(entry["ops"])) for entry in read("collective_schedules.json")] == [
        (rank, "-_0_0_0", 4) for rank in range(3)
    ]
    assert read("runtime_estimations.json")[0]["ops"][0] == {"name": "op0", "estimated_runtime_ns": 0}
    assert {event["pid"] for event in read("chromium_trace_with_runtime.json") if event["ph"] == "X"} == {0, 1, 2}
    names = [event["args"]["name"] for event in read("trace.json")["traceEvents"] if event["name"] == "process_name"]
    assert names == ["rank 0", "rank 1", "rank 2"]


def test_a_dask_cluster_gives_the_same_report(built, out):
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**settings) as cluster, Client(cluster) as client:
        tracepage.report(DDP, out, executor=client.get_executor(pure=False))
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) == 3
    assert files_in(out) == files_in(built("ddp_diverge"))


def test_a_rank_that_did_not_recompile_is_not_called_dead(job, out):
    recompile = artifact("recompile_reasons", "0/0: log == False", id=(0, 1)) + compiled((0, 1))
    [finding] = divergences(tracepage.report(job({0: compiled((0, 0)) + recompile, 1: compiled((0, 0))}), out))
    assert finding.ranks == [1] and "`log` changed" in finding.title and "died" not in finding.advice
    assert "ends early" not in page_text(out / "index.html") and crawl(out)[1] == []


def test_an_unreadable_rank_fails_strict_and_check(cli, job):
    folder = job({0: b'V1225 10:00:00.000000 7 a.py:1] {"cut', 1: compiled((0, 0)), 2: compiled((0, 0))})
    assert [cli(*arguments, folder)[0] for arguments in ([], ["--strict"], ["check"])] == [0, 1, 1]


def test_interleaved_ranks_with_unlike_prefixes(load):
    prefixes = (b"(Trainer pid=11, ip=10.0.0.1) ", b"node-b: ", b"Jan  1 00:00:01 node-c ")
    run = load(*(re.sub(rb"(?m)^(?=.)", prefix, content(log)) for prefix, log in zip(prefixes, DDP, strict=True)))
    assert run.findings == tracepage.load(DDP).findings and not any(source.problems for source in run.inputs)
