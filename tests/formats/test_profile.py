"""Profiles, against what the profiler itself counted."""

import json
import random
import shutil

import pytest
from causes_page import PROFILED
from made_up_logs import profile, span
from reports import dead_links, files_in, page_text, summary
from scenarios import patch_of_the_profiled
from support import FIXTURES, content

import tracepage

PROGRAMS = FIXTURES / "profiled"
REGION = "Torch-Compiled Region: "


def counted(recording):
    return json.loads((PROGRAMS / f"{recording}.json").read_bytes())["averages"]


def profile_of(recording):
    return content(PROGRAMS / recording / "profile.json.gz")


def log_of(recording):
    return next((PROGRAMS / recording).glob("*.log.gz"))


def about(seconds):
    return pytest.approx(seconds, rel=0.001)


def test_inference():
    run, truth = tracepage.load(PROGRAMS / "inference/slow"), counted("inference/slow.truth")
    for compile in run.compiles:
        region = truth[REGION + compile.id]
        assert (compile.calls, compile.run_seconds) == (region["calls"], about(region["seconds"]))
    names = ["aten::mm", "graph_0_cpp_fused_mul_sigmoid_0", "aten::sort", "graph_0_cpp_fused_add_exp_slice_1"]
    for kernel, name in zip(run.kernels, [*names, "graph_1_cpp_fused_mul_sigmoid_0"], strict=True):
        assert (kernel.calls, kernel.seconds) == (6, about(truth[name]["seconds"]))
    assert [(one.name, one.calls, one.seconds) for one in run.profile.eager] == [
        ("aten::mean", 6, about(truth["aten::mean"]["seconds"]))
    ]
    assert run.profile.compiled_seconds == about(sum(compile.run_seconds for compile in run.compiles))


@pytest.mark.parametrize("variant", ["cold", "warm"])
def test_training_has_the_backward_and_no_compiling(variant):
    run, truth = tracepage.load(PROGRAMS / "training" / variant), counted(f"training/{variant}.truth")
    compiling = truth.get("entire_backward_compile", {"seconds": 0})["seconds"]
    ran = truth[REGION + "0/0"]["seconds"] + truth["CompiledFunctionBackward"]["seconds"] - compiling
    assert (run.compiles[0].calls, run.compiles[0].run_seconds) == (6, about(ran))
    assert ran < run.profile.seconds < 1.2 * ran and run.findings == []
    assert {kernel.calls for kernel in run.kernels} == {6}


def test_a_backend_without_kernels_has_its_backward_too():
    run, truth = tracepage.load(PROGRAMS / "optimizer/slow"), counted("optimizer/slow.truth")
    assert run.compiles[0].run_seconds == about(
        sum(truth[name]["seconds"] for name in (REGION + "0/0", "CompiledFunctionBackward"))
    )


@pytest.mark.parametrize(("cause", "program"), PROFILED.items())
def test_each_cause_is_found_and_its_cure_ends_it(cause, program):
    slow, cured = (tracepage.load(PROGRAMS / program / variant) for variant in ("slow", "cured"))
    [finding] = [finding for finding in slow.findings if finding.cause == cause]
    assert finding.kind == "slow-run" and finding.file.startswith("/home/user/project/")
    left = {one.cause for one in cured.findings if one.severity != "info" or one.cause == cause}
    assert left <= {"backend-without-kernels"} - {cause}  # some programs use such a backend, to be quick to record


def test_the_cure_with_an_action_was_run_as_its_patch(write, tmp_path):
    write((PROGRAMS / "backend.py").read_bytes(), name="program.py")
    patch = patch_of_the_profiled("backend", "use-inductor", tmp_path)
    assert patch.unified(tmp_path) == (PROGRAMS / "backend/use-inductor.patch").read_text()


def test_a_function_past_the_limit_is_charged_to_what_kept_changing():
    root, *consequences = tracepage.load(PROGRAMS / "abandoned/slow").findings
    [slow] = (one for one in consequences if one.kind == "slow-run")
    assert (root.kind, root.seconds, slow.caused_by) == ("recompile", slow.seconds, root.fingerprint)


def test_time_in_python_goes_to_the_function_that_spends_it(load):
    events = [
        span("python_function", "m.py(1): step", 0, 1000),
        span("user_annotation", REGION + "0/0", 0, 200),
        span("python_function", "m.py(7): count", 200, 700),
        span("python_function", "m.py(8): <genexpr>", 210, 680),
        span("cpu_op", "aten::sin", 990, 10),
    ]
    [finding] = load(profile(events)).findings
    assert (finding.cause, finding.line) == ("python-between-operators", 7) and "with_stack" not in finding.detail


def test_a_slower_run_is_no_all_clear(cli, out):
    cli("diff", PROGRAMS / "backend/cured", PROGRAMS / "backend/slow", "-o", out)
    assert 'class="notice warning">Now' in (out / "index.html").read_text()


@pytest.mark.parametrize(("variant", "outside_is_a_root"), [("slow", True), ("stacks", False)])
def test_breaks_are_ranked_by_what_they_cost(variant, outside_is_a_root):
    run, truth = tracepage.load(PROGRAMS / "breaks" / variant), counted(f"breaks/{variant}.truth")
    sort, loop, printing = (one for one in run.findings if one.kind == "graph-break" and not one.caused_by)
    assert (sort.line, loop.line, printing.line) == (26, 19, 11)
    assert truth["aten::sort"]["seconds"] < sort.seconds < 1.1 * truth["aten::sort"]["seconds"]
    assert loop.seconds == about(truth["aten::tanh"]["seconds"] + truth["aten::mul"]["seconds"])
    [outside] = [one for one in run.findings if one.cause in ("time-outside-compile", "time-in-abandoned-function")]
    assert outside.caused_by == (None if outside_is_a_root else loop.fingerprint)


def test_one_profile_a_rank(out):
    run = tracepage.report(PROGRAMS / "ranks/job", out)
    for compile in run.compiles:
        assert compile.run_seconds == about(counted(f"ranks/job.truth_{compile.rank}")[REGION + "0/0"]["seconds"])
    assert "in collectives" in page_text(out / "index.html") and dead_links(out) == []


def test_a_profile_does_not_stand_in_for_a_missing_log(cli, tmp_path):
    job = shutil.copytree(PROGRAMS / "ranks/job", tmp_path / "job")
    next(job.glob("*rank_0*")).unlink()
    code, printed = cli("check", job)
    assert code == 1 and "no readable log of rank 0" in printed and "another run" in printed


def test_the_order_of_events_and_the_encoding_do_not_matter(write, monkeypatch):
    monkeypatch.setattr("tracepage.formats.profile.events._ROWS_SORTED_AT_ONCE", 7)
    recorded = json.loads(profile_of("training/warm"))
    random.Random(0).shuffle(recorded["traceEvents"])
    recorded["traceEvents"] += [
        None,
        {"ph": "X"},
        {"ph": "X", "cat": "cpu_op", "name": "a::b", "ts": "?", "big": 2**70},
    ]
    endless = {"ph": "X", "cat": "cpu_op", "name": "a::b", "ts": "1e999", "dur": 1, "pid": 1, "tid": 1}
    recorded["traceEvents"] += [endless, endless | {"name": "## Call CompiledFxGraph ", "ts": 0}]
    clean = tracepage.load(PROGRAMS / "training/warm")
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        run = tracepage.load([log_of("training/warm"), write(json.dumps(recorded, sort_keys=True).encode(encoding))])
        assert (run.profile, run.kernels) == (clean.profile, clean.kernels)


def test_a_profile_alone(cli, write, out):
    code, printed = cli(write(profile_of("inference/slow")), "-o", out)
    assert code == 0 and "No problems" not in printed and "`sort`" in printed
    assert summary(out)["profile"]["eager"][0]["name"] == "aten::mean" and dead_links(out) == []
    assert "[0/0] ×6" in page_text(out / "index.html")


@pytest.mark.parametrize(
    ("other", "same_pid", "why"),
    [
        ("training/cold", False, "it is of process"),
        ("training/cold", True, "before the log compiles it"),
        ("breaks/stacks", True, "other graphs"),
    ],
)
def test_one_of_another_run_is_not_joined(cli, write, out, other, same_pid, why):
    recorded = json.loads(profile_of(other))
    for event in recorded["traceEvents"] if same_pid else ():
        event["pid"] = int(content(log_of("training/warm")).split()[2])
    write(content(log_of("training/warm")), name="run/log")
    folder = write(json.dumps(recorded).encode(), name="run/profile.json").parent
    code, printed = cli(folder, "-o", out, "--strict")
    assert code == 0 and why in printed and why in page_text(out / "index.html")
    assert (summary(out)["profile"], summary(out)["compiles"][0]["calls"]) == (None, None)


def test_a_cut_profile_fails_check_only_if_it_was_named(cli, write):
    log = write(content(log_of("training/warm")), name="run/log")
    cut = write(profile_of("training/warm")[:20_000], name="run/profile.json")
    for paths, expected in (([log.parent], 0), ([log, cut], 1), ([cut], 1)):
        code, printed = cli("check", *paths)
        assert code == expected and "the profile is cut off" in printed


@pytest.mark.parametrize(
    ("damage", "calls"),
    [
        pytest.param('"ts": ' + "1" * 5000, None, id="overlong"),
        ('"ts": 1e999999999999999999999', None),
        ('"name": "\\udc00"', None),
        ('"ts": -1e308', 1),
        ('"dur": 99999999999999999999', 1),
        ('"args": {"correlation": 1e999999999}', 1),
        ('"args": {"correlation": 18446744073709551615}', 2),
    ],
)
def test_an_absurd_value_costs_its_event_or_is_complained_of(cli, write, out, damage, calls):
    event = '"ph": "X", "cat": "cpu_op", "name": "Torch-Compiled Region: 0/0", "pid": 1, "tid": 1, "dur": 3'
    events = f'{{{event}, "ts": 5}}, {{{event}, "ts": 9, {damage}}}'
    code, printed = cli(write(f'{{"schemaVersion": 1, "traceEvents": [{events}]}}'.encode()), "-o", out)
    if calls:
        assert (code, summary(out)["inputs"][0]["records"]) == (0, calls)
    else:
        assert "is no valid JSON" in printed


def test_the_trace_marks_compiled_calls_on_the_logs_clock(out):
    tracepage.report(PROGRAMS / "training/cold", out)
    events = json.loads((out / "trace.json").read_bytes())["traceEvents"]
    calls = [event for event in events if event.get("cat") == "call"]
    compile = next(event for event in events if event["name"] == "[0/0] Net.forward")
    assert len(calls) == 12 and 0 <= calls[0]["ts"] - (compile["ts"] + compile["dur"]) < 100_000
    assert not any("aten::" in event["name"] for event in events)
    assert b"traceEvents" not in (out / "raw.log").read_bytes()


def test_a_diff_against_an_eager_profile_is_by_the_step(cli, out):
    code, printed = cli("diff", PROGRAMS / "training/eager", PROGRAMS / "training/warm", "-o", out)
    changes = json.loads((out / "diff.json").read_bytes())["run_time"]
    eager, warm = counted("training/eager.truth"), counted("training/warm.truth")
    assert code == 0 and "Compiled, a step is" in printed and dead_links(out) == []
    assert changes["seconds"]["before"] == pytest.approx(eager["ProfilerStep*"]["seconds"] / 3, rel=0.02)
    assert changes["seconds"]["after"] == pytest.approx(warm["ProfilerStep*"]["seconds"] / 6, rel=0.02)
    [matmuls] = [row for row in changes["kernels"] if row["name"] == "aten::mm" or row["name"].endswith(".mm")]
    assert (matmuls["before"]["calls"], matmuls["after"]["calls"]) == (3, 3)


def test_a_diff_by_function(cli, out):
    cli("diff", PROGRAMS / "inference/slow", PROGRAMS / "inference/cured", "-o", out)
    first = json.loads((out / "diff.json").read_bytes())["run_time"]["functions"][0]
    assert first["name"] == "best" and first["before"]["seconds"] > 5 * first["after"]["seconds"]


@pytest.mark.parametrize(
    ("options", "secret"), [({"redact_code": True}, b"soften"), ({"redact_words": ["soften"]}, b"soften")]
)
def test_redaction_covers_it(out, options, secret):
    plain, hidden = tracepage.load(PROGRAMS / "custom/slow"), tracepage.report(PROGRAMS / "custom/slow", out, **options)
    assert [name for name, data in files_in(out).items() if secret in data] == []
    assert [(one.cause, one.seconds) for one in hidden.findings] == [(one.cause, one.seconds) for one in plain.findings]
    assert [one.seconds for one in hidden.kernels] == [one.seconds for one in plain.kernels] and dead_links(out) == []
