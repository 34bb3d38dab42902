"""Wrong results and uncompiled work show only in a run that was measured."""

import json

import pytest
from measured import files_of, run_of


@pytest.fixture
def log_alone(write):
    return lambda name: write(*(data for file, data in files_of(name).items() if file.endswith(".log")))


@pytest.mark.parametrize(("name", "kind"), [("undeclared-alias", "wrong-result"), ("never-compiled", "uncompiled")])
def test_against_the_same_runs_log_they_are_neither_fixed_nor_new(name, kind, log_alone, cli, out):
    for sides in ((run_of(name), log_alone(name)), (log_alone(name), run_of(name))):
        _, printed = cli("diff", *sides, "-o", out, "--overwrite")
        changes = json.loads((out / "diff.json").read_bytes())
        assert (changes["new"], changes["fixed"]) == ([], [])
        assert [finding["kind"] for finding in changes["not_compared"]] == [kind]
        assert "was not measured in the" in printed


@pytest.mark.parametrize(("name", "code"), [("undeclared-alias", 1), ("never-compiled", 0)])
def test_against_a_baseline_that_was_not_measured_only_wrong_results_fail(name, code, log_alone, cli, out):
    cli(log_alone(name), "-o", out)
    assert cli("check", run_of(name), "--baseline", out / "summary.json")[0] == code


def test_uncompiled_work_fails_a_baseline_that_was_measured(cli, out):
    cli(run_of("healthy"), "-o", out)
    assert cli("check", run_of("never-compiled"), "--baseline", out / "summary.json")[0] == 1
