"""The answers for each recording under fixtures/measured, held against what its program was written to show."""

import json
import re
from functools import cache

import pytest
from causes_page import MEASURED as MEASURED_CAUSES
from measured import EXPECTED, MEASURED, cures_to_prove, files_of, finding_in, run_of

import tracepage
from tracepage.diagnosis.topics import CAUSES

HARMLESS = ("same", "rounding", "random")
PROOFS = {file.parent.name: json.loads(file.read_bytes()) for file in sorted(MEASURED.glob("*/proof.json"))}


def having(key):
    return [name for name in EXPECTED if key in EXPECTED[name]]


@cache
def loaded(name):
    return tracepage.load(run_of(name))


@pytest.mark.parametrize("name", EXPECTED)
def test_the_verdict_its_stage_and_its_step(name):
    expected, results = EXPECTED[name], loaded(name).measured.results
    assert results.verdict in (HARMLESS if expected["verdict"] == "harmless" else [expected["verdict"]])
    assert results.stage == expected.get("stage", results.stage)
    assert results.step == expected.get("step", results.step)


@pytest.mark.parametrize("name", EXPECTED)
def test_only_a_difference_or_a_lost_hook_is_a_finding_and_it_has_the_line_at_fault(name):
    expected, run = EXPECTED[name], loaded(name)
    found = [(one.cause, one.severity, one.line) for one in run.findings if one.kind == "wrong-result"]
    line = run.measured.results.line
    if expected["verdict"] == "differs":
        assert found == [(expected["cause"], "error", line)]
        assert line in (expected["lines"] or [None])
    else:
        assert found == ([(expected["cause"], "warning", expected["lost_hook"])] if "lost_hook" in expected else [])
        assert line in [*expected["lines"], None]


@pytest.mark.parametrize("name", [name for name in EXPECTED if EXPECTED[name]["verdict"] in (*HARMLESS, "harmless")])
def test_a_healthy_program_takes_at_most_three_runs(name):
    roles = set(re.findall(rb'"role":"(\w+)"', files_of(name)["probe.jsonl"]))
    assert {b"uncompiled", b"compiled"} <= roles and len(roles) <= 3


@pytest.mark.parametrize("name", ["own-generator", "clock"])
def test_a_program_that_does_not_repeat_itself_is_told_so(name):
    assert "does not repeat itself" in loaded(name).measured.results.reason


@pytest.mark.parametrize("name", having("share"))
def test_the_compiled_share_is_that_of_the_products(name):
    assert loaded(name).measured.compiled_share == pytest.approx(EXPECTED[name]["share"], abs=0.06)


@pytest.mark.parametrize("name", having("reason"))
def test_uncompiled_work_has_its_name_its_reason_and_a_warning(name):
    expected, run = EXPECTED[name], loaded(name)
    [part] = run.measured.uncompiled
    assert (part.name, part.reason) == (expected["part"], expected["reason"])
    assert part.share == pytest.approx(1 - expected["share"], abs=0.06)
    [finding] = [one for one in run.findings if one.kind == "uncompiled"]
    assert (finding.cause, finding.severity) == (expected["cause"], "warning")
    assert finding.line in (expected["lines"] or [finding.line])


def test_work_that_a_break_left_uncompiled_follows_from_that_break():
    root, consequence = loaded("uncompiled-after-a-break").findings[:2]
    assert (root.cause, consequence.caused_by) == ("print", root.fingerprint)


def test_an_endless_job_says_that_it_was_stopped_and_has_a_profile():
    run = loaded("healthy")
    assert (run.measured.stopped, run.measured.steps, run.measured.steps_since_a_compile) == (True, 12, 11)
    assert run.profile.compiled_seconds > 0
    assert [one.title for one in run.findings if one.severity != "info"] == []


@pytest.mark.parametrize(("name", "cure"), [(name, cure) for name in PROOFS for cure in PROOFS[name]])
def test_a_cure_ends_its_cause(name, cure):
    outcome = PROOFS[name][cure]
    assert (outcome["exit_code"], outcome["verdict"] in HARMLESS) == (0, True)
    assert EXPECTED[name]["cause"] not in outcome["causes"]
    assert outcome["compiled_share"] > (0.95 if "reason" in EXPECTED[name] else 0)


@pytest.mark.parametrize("name", PROOFS)
def test_each_action_still_gives_the_patch_that_was_run(name):
    cures = cures_to_prove(name)
    recorded = {file.stem: file.read_text(encoding="utf-8") for file in MEASURED.glob(f"{name}/*.patch")}
    assert {cure: patch for cure, (_, patch) in cures.items() if patch} == recorded, f"run `make measured ARGS={name}`"
    assert cures.keys() == PROOFS[name].keys()


def test_every_cure_is_proven_and_every_action_by_its_patch():
    cures = [(name, cure) for name in MEASURED_CAUSES for cure in CAUSES[name].cures]
    proven = {(finding_in(name).cause, cure) for name in PROOFS for cure in PROOFS[name]}
    patched = {(finding_in(file.parent.name).cause, file.stem) for file in MEASURED.glob("*/*.patch")}
    assert proven == {(name, cure.name) for name, cure in cures}
    assert patched == {(name, cure.name) for name, cure in cures if cure.action}


@pytest.mark.parametrize("name", EXPECTED)
def test_the_paths_are_neutral(name):
    folders = set(re.findall(rb'\["(/[^/"]*/[^/"]*)/', b"".join(files_of(name).values())))
    assert folders <= {b"/home/user", b"/opt/venv", b"/usr/lib", b"/tmp/tracepage"}
