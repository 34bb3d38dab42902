"""Problems inside a library have one root, whose cure names what to compile instead."""

import json

import pytest
from scenarios import SCENARIOS, Diagnosed
from support import content, findings_in

import tracepage
from tracepage.diagnosis.phrases import filled
from tracepage.model.finding import Severity, folded

PROGRAMS = SCENARIOS.parent / "library-calls"
NAMES = sorted(folder.name for folder in PROGRAMS.iterdir())
NAMING = ("compile-only-the-modules", "compile-each-layer")


def roots_of(folder, *, with_source=False):
    findings = Diagnosed(folder / "uncured.log.xz", folder if with_source else None).findings
    return [root for root in folded(findings) if root.severity is not Severity.INFO]


def cures_of(root):
    return {cure.name: filled(cure.text, root) for cure in root.diagnosis.cures}


@pytest.mark.parametrize("with_source", [True, False])
@pytest.mark.parametrize("name", NAMES)
def test_the_one_root_shows_the_code_that_was_run(name, with_source):
    proof = json.loads((PROGRAMS / name / "proof.json").read_bytes())
    (root,) = roots_of(PROGRAMS / name, with_source=with_source)
    assert f"`{proof['code']}`, with the same options" in cures_of(root)["compile-only-the-modules"]
    assert (proof["exit_code"], proof["same_results"], proof["problems"]) == (0, True, 0)
    assert proof["graphs"]


def test_a_setting_stays_first_only_if_it_cures_everything():
    (root,) = roots_of(SCENARIOS / "use-cache-with-checkpointing")
    assert list(cures_of(root)) == ["turn-off-the-cache-for-training", "compile-each-layer"]
    (root,) = roots_of(PROGRAMS / "scheduler")
    assert list(cures_of(root)) == ["compile-only-the-modules", "capture-dynamic-sizes"]


def test_a_scheduler_is_left_uncompiled_though_its_log_ends_before_it_recompiles(tmp_path):
    log = content(PROGRAMS / "scheduler/uncured.log.xz")
    second_compile = log.index(b'{"dynamo_start"', log.index(b'{"dynamo_start"') + 1)
    (tmp_path / "short.log").write_bytes(log[: log.rindex(b"\n", 0, second_compile) + 1])
    (root,) = findings_in([tmp_path / "short.log"], "graph-break")
    assert list(cures_of(root)) == ["compile-only-the-modules", "capture-dynamic-sizes"]


def test_the_consequences_keep_their_own_cures():
    findings = Diagnosed(PROGRAMS / "scheduler/uncured.log.xz").findings
    offered = {cure.name for finding in findings if finding.root for cure in finding.diagnosis.cures}
    assert "capture-scalar-outputs" in offered
    assert offered.isdisjoint(NAMING)


def test_an_error_that_is_both_logged_and_printed_is_one():
    findings = Diagnosed(PROGRAMS / "lightning/uncured.log.xz").findings
    assert [finding.kind for finding in findings if finding.severity is Severity.ERROR] == ["failure"]


@pytest.mark.parametrize(("name", "layer"), [("layer-drop", "BartEncoderLayer"), ("dynamic-rope", "LlamaDecoderLayer")])
def test_the_layers_that_traced_cleanly_are_named(name, layer):
    (root,) = roots_of(SCENARIOS / name)
    assert f"on each `{layer}`," in cures_of(root)["compile-each-layer"]


@pytest.mark.parametrize("name", ["expert-loop", "library-call"])
def test_nothing_is_named_where_the_layers_break_or_there_is_no_module(name):
    (root,) = roots_of(SCENARIOS / name)
    assert cures_of(root).keys().isdisjoint(NAMING)


def test_redaction_reaches_the_names(tmp_path):
    log = PROGRAMS / "scheduler/uncured.log.xz"
    assert "unet.compile()" in tracepage.load(log).findings[0].advice
    tracepage.report(log, tmp_path / "report", redact_code=True)
    advice = json.loads((tmp_path / "report/summary.json").read_bytes())["findings"][0]["advice"]
    assert ".compile()" in advice
    assert "unet" not in advice
