"""`run`, `diff` and `check`."""

import json
import re
import signal
import subprocess
import sys

import pytest
from support import COMMAND, XLA, cache_run, command, compiled, crawl, log_text, logs, page_text, rewritten, summary

# Stands in for a program that compiles: it puts a real log where TORCH_TRACE says.
PROGRAM = f"""
import os, shutil, sys, time
shutil.copy({str(logs("loop_break")[0])!r}, os.environ["TORCH_TRACE"])
print("out", os.environ.get("INDUCTOR_PROVENANCE"), sys.argv[1:], flush=True)
print("err", file=sys.stderr)
"""


@pytest.mark.parametrize(("ending", "code"), [("", 0), ("sys.exit(3)", 3), ("os.kill(os.getpid(), 9)", 137)])
def test_run_reports_and_exits_as_the_program_did(tmp_path, ending, code):
    for number in (1, 2):
        done = command("run", "--detailed", "--", sys.executable, "-c", PROGRAM + ending, "-o", "--", cwd=tmp_path)
        assert (
            done.returncode == code
            and done.stdout.startswith(b"out 1 ['-o', '--']\n")
            and done.stderr.startswith(b"err\n")
        )
        assert summary(tmp_path / "tl_out")["totals"]["compiles"] == 2
        assert len(list(tmp_path.glob("tl_logs/run_*/*"))) == number


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_run_passes_signals_on_and_still_reports(tmp_path, number):
    arguments = [*COMMAND, "run", "--", sys.executable, "-c", PROGRAM + "time.sleep(60)"]
    options = {"start_new_session": True, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(
        arguments, cwd=tmp_path, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, **options
    ) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait() == 128 + number
    assert summary(tmp_path / "tl_out")["totals"]["compiles"] == 2


def test_run_without_a_compile_or_a_program(cli, write, tmp_path):
    code, printed = cli("run", "--", sys.executable, "-c", "pass")
    assert code == 0 and "nothing was compiled" in printed
    assert cli("run", "--", "no-such-program")[0] == 127
    write(b"mine", name="taken/file")
    assert cli("run", "-o", "taken", "--", "touch", "ran")[0] == 1 and not (tmp_path / "ran").exists()


@pytest.fixture
def diff(cli, tmp_path):
    def diff(before, after):
        assert cli("diff", before, after)[0] == 0
        assert crawl(tmp_path / "tl_diff")[1] == []
        found = json.loads((tmp_path / "tl_diff/diff.json").read_bytes())
        return {name: items for name, items in found.items() if isinstance(items, list) and items}

    return diff


@pytest.mark.parametrize("path", [logs("cache_near_miss")[0], logs("ddp_diverge")[0].parent, XLA / "dynamo-joined"])
def test_a_run_against_itself_shows_nothing(diff, tmp_path, path):
    assert diff(path, path) == {} and "No changes" in page_text(tmp_path / "tl_diff/index.html")


def test_cold_against_warm_is_no_change_and_the_reverse_is_a_lost_entry(diff):
    assert diff(cache_run("1cold"), cache_run("2warm")) == {}
    found = diff(cache_run("2warm"), cache_run("1cold"))
    assert list(found) == ["cache_misses"] and "key is the same" in found["cache_misses"][0]["reasons"][0]


def test_new_and_fixed_findings_and_changed_settings(diff):
    found = diff(cache_run("1cold"), cache_run("3bypass"))
    assert [finding["kind"] for finding in found["new"]] == ["cache-bypass"]
    assert [(setting["name"], setting["before"]) for setting in found["config"]] == [
        ("inductor.post_grad_custom_post_pass", None)
    ]
    assert [finding["kind"] for finding in diff(cache_run("3bypass"), cache_run("1cold"))["fixed"]] == ["cache-bypass"]


def test_why_after_missed_an_entry_that_before_had(diff, write):
    resets = re.split(
        rb'(?m)^(?=V.*"chromium_event".*\n\t\{\n\t"name": "dynamo",\n.*\n.*\n.*\n.*\n\t"ph": "B")',
        log_text("cache_near_miss"),
    )
    strings = b"".join(re.findall(rb'(?m)^V.*\{"str".*\n', log_text("cache_near_miss")))
    first, _, changed, wider, _ = (write(strings, part) for part in resets[1:])
    found = diff(first, changed)
    assert found["config"] == [{"name": "inductor.max_fusion_size", "before": 64, "after": 7}]
    assert ["`inductor_config[max_fusion_size]`: 64 to 7"] in [miss["reasons"] for miss in found["cache_misses"]]
    assert [graph["function"] for graph in diff(first, wider)["graphs"]] == ["blend"]


def test_functions_match_across_lines_paths_and_ids(diff, write):
    def move(text):
        places = r'((?:scenario\.py(?::|\\?", line )|"line": |_at_|lineno": |"frame_id": ))(\d+)'
        return re.sub(places, lambda found: f"{found[1]}{int(found[2]) + 40}", text).replace("user/project", "ci/build")

    assert diff(logs("graph_breaks")[0], write(rewritten(log_text("graph_breaks"), move))) == {}


def test_versions_that_changed(diff):
    assert diff(logs("recompiles")[0], logs("recompiles", "2.16.0")[0])["versions"][-1]["before"] == "2.13.0+cpu"


@pytest.mark.parametrize(
    ("name", "limit", "code"),
    [
        ("graph_breaks", [], 0),
        ("graph_breaks", ["--max-graph-breaks", 5], 0),
        ("graph_breaks", ["--max-graph-breaks", 4], 1),
        ("recompiles", ["--max-recompiles", 13], 0),
        ("recompiles", ["--max-recompiles", 12], 1),
        ("recompiles", ["--max-compile-seconds", 3], 0),
        ("recompiles", ["--max-compile-seconds", 2.9], 1),
        ("failures", [], 1),
        ("sigkill", [], 1),
    ],
)
def test_check_holds_limits_and_writes_nothing(cli, tmp_path, name, limit, code):
    exit_code, printed = cli("check", logs(name)[0], *limit)
    assert (exit_code, "scenario.py:" in printed, list(tmp_path.iterdir())) == (code, bool(code), [])


def test_check_covers_xla(cli):
    assert [cli("check", XLA / "loop-hlo-plain", "--max-recompiles", limit)[0] for limit in (2, 3)] == [1, 0]


def test_check_against_a_baseline(cli, built, write):
    log, baseline = logs("graph_breaks")[0], summary(built("graph_breaks"))
    assert cli("check", log, "--baseline", built("graph_breaks") / "summary.json")[0] == 0
    dropped = baseline["findings"].pop()
    code, printed = cli("check", log, "--baseline", write(json.dumps(baseline | {"later_field": 1}).encode()))
    assert code == 1 and re.findall(r"scenario\.py:(\d+)", printed) == [str(dropped["line"])]
    for text, cause in ((b"[", "not a tracepage summary"), (b'{"schema_version": 9, "findings": []}', "upgrade")):
        code, printed = cli("check", log, "--baseline", write(text))
        assert code == 1 and cause in printed


def test_annotations_are_escaped_and_relative(cli, write, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_WORKSPACE", "/home/user/project")
    printed = cli("check", write(compiled((0, 0), fields={"fail_type": "E", "fail_reason": "a, 5%\r\n::error::b"})))[1]
    [line] = [line for line in printed.split("\n") if line.lstrip().startswith("::")]
    assert line.startswith(
        "::error file=scenario.py,line=1,title=f failed to compile%3A a%2C 5%25%0D::E: a, 5%25%0D%0A::error::b"
    )
