"""`tracepage check`"""

import json
import re

import pytest
from made_up_logs import compiled
from reports import summary
from support import FIXTURES, XLA, logs


@pytest.mark.parametrize(
    ("name", "limit", "code"),
    [
        ("graph_breaks", [], 0),
        ("graph_breaks", ["--max-graph-breaks", 5], 0),
        ("graph_breaks", ["--max-graph-breaks", 4], 1),
        ("recompiles", ["--max-recompiles", 12], 0),
        ("recompiles", ["--max-recompiles", 11], 1),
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
        "::error file=scenario.py,line=1,title=f failed to compile%3A a%2C 5%25%0D::E: a, 5%25%0A::error::b%0A"
    )


def test_annotations_are_of_roots_and_within_what_github_keeps(cli, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    printed = cli("check", FIXTURES / "every-guard/logs", "--max-recompiles", 0)[1]
    annotations = [line for line in printed.split("\n") if line.startswith("::warning")]
    roots = [line for line in printed.split("\n") if line.startswith(("info:", "warning:"))]
    assert len(annotations) == 10
    assert annotations[-1].endswith(f"has {len(roots) - 10} more findings.")
    printed = cli("check", FIXTURES / "public-reports/missing_header/logs")[1]
    [annotation] = [line for line in printed.split("\n") if line.startswith("::")]
    assert annotation.count("Likewise") == 2


def test_a_baseline_does_not_hold_a_slow_compile_against_a_run(cli, write):
    empty = write(b'{"schema_version": 1, "findings": []}')
    assert cli("check", FIXTURES / "public-reports/unrolled_loop/logs", "--baseline", empty)[0] == 0
    assert cli("check", FIXTURES / "public-reports/many_values/logs", "--baseline", empty)[0] == 1


def test_a_check_that_passes_says_what_it_could_not_see(cli):
    assert "cannot see errors, wrong results or slowness" in cli("check", logs("reset")[0])[1]
