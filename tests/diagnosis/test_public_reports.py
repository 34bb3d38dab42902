"""Programs from public reports, each with the cause and the cure that its `expected.json` gives."""

import json
import re

import pytest
from support import FIXTURES

import tracepage

CASES = sorted(
    case.parent for case in FIXTURES.glob("public-reports/*/expected.json") if case.parent.name != "ranks_branch"
)
SWEEP = FIXTURES / "every-guard"
TORCHS_SPELLING = re.compile(r"___|\._modules|\._parameters|flat_args|__defaults__|__dict__|_hooks|mode_stack|[LG]\['")


def has_one_of(words, text):
    return any(word.lower() in text.lower() for word in words)


def grave_roots(run):
    return [finding for finding in run.findings if finding.severity != "info" and not finding.caused_by]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_first_finding_is_the_cause_with_its_cure(case):
    expected = json.loads((case / "expected.json").read_bytes())
    logs = list(case.glob("logs"))
    run = tracepage.load([*logs, case / "console.txt"] if expected.get("with_console") or not logs else logs)
    assert len(grave_roots(run)) <= expected.get("causes", 1)
    if not expected["kinds"]:
        assert {finding.severity for finding in run.findings} == {"info"}
        return
    first = run.findings[0]
    assert first.kind in expected["kinds"]
    assert first.line in expected.get("lines", [first.line])
    assert first.severity in expected.get("severities", ["error", "warning"])
    for words in expected["names"]:
        assert has_one_of(words, f"{first.title} {first.detail}"), words
    assert "cure" not in expected or has_one_of(expected["cure"], first.advice)
    assert not has_one_of(expected.get("harmful", []), " ".join(finding.advice for finding in run.findings))
    if (case / "fixed").exists():
        assert grave_roots(tracepage.load(case / "fixed")) == []


@pytest.fixture(scope="module")
def sweep():
    return tracepage.load(SWEEP / "logs").findings


@pytest.mark.parametrize("truth", json.loads((SWEEP / "truth.json").read_bytes()), ids=lambda truth: truth["function"])
def test_every_guard_is_told_in_a_users_words(sweep, truth):
    finding = next(one for one in sweep if one.kind == "recompile" and f"`{truth['function']}`" in one.title)
    told = f"{finding.title} {finding.detail}"
    variables = [truth["variable"]] if isinstance(truth["variable"], str) else truth["variable"]
    assert has_one_of(variables, told)
    assert has_one_of(truth["what"], told)
    assert finding.cause
    assert not TORCHS_SPELLING.search(f"{told} {finding.advice}")


@pytest.mark.parametrize(("name", "assumed"), [("batch_one", "`x.shape[0]` is always 1"), ("range_guard", "[0] > 4")])
def test_a_default_export_shows_what_it_assumed(name, assumed):
    (finding,) = tracepage.load(FIXTURES / "non-strict-exports" / name / "logs").findings
    assert (finding.kind, finding.severity) == ("export", "warning")
    assert assumed in finding.title
    assert "does not show whether that happened" in finding.detail
    assert tracepage.load(FIXTURES / "non-strict-exports" / name / "fixed").findings == []
