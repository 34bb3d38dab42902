"""Each cause is found in its scenario, and is gone with each cure. `make prove` records them anew with real torch."""

import json
import os
import re
from pathlib import Path

import pytest
from causes_page import NOTHING_TO_CURE, PROFILED, WITHOUT_A_SCENARIO
from support import FIXTURES, findings_in

from tracepage.catalogue import CAUSES
from tracepage.model.finding import Severity, folded

SCENARIOS = FIXTURES / "causes"
RECORDINGS = Path(os.environ.get("TRACEPAGE_PROOFS", SCENARIOS))
NAMES = sorted(proof.parent.name for proof in RECORDINGS.glob("*/proof.json"))
# Their cures leave what the finding that they follow from is about.
CONSEQUENCES = {"recompile-limit", "accumulated-limit", "recompile-forbidden", "cache-new-graph"}
# The program is wrong uncompiled too, or is an export, so there is no result without the cure.
WITHOUT_A_RESULT = re.compile(r"error-in-the-program|own-exception|cond-branches|missing-backward|export-.*")


def cause_of(name):
    return name.partition(".")[0]


def finding_in(folder, name, cure=0):
    findings = findings_in([folder / name / f"{cure}.log.xz"])
    return next((finding for finding in findings if finding.cause == cause_of(name)), None), findings


@pytest.mark.parametrize("name", NAMES)
def test_the_cause_is_found_and_is_the_root(name):
    finding, findings = finding_in(RECORDINGS, name)
    assert finding, [other.cause for other in findings]
    assert (finding.root is not None) == (name in CONSEQUENCES)
    grave = [root.cause for root in folded(findings) if root.severity is not Severity.INFO]
    assert name in CONSEQUENCES or set(grave) <= {finding.cause, "custom-pass"}


@pytest.mark.parametrize("name", NAMES)
def test_each_cure_that_is_offered_ends_it_and_keeps_the_results(name):
    proof = json.loads((RECORDINGS / name / "proof.json").read_bytes())
    finding, _ = finding_in(RECORDINGS, name)
    offered = len(finding.diagnosis.cures)
    # An older torch may lack the last ones.
    assert offered == len(proof["same_results"]) or (
        0 < offered < len(proof["same_results"]) and proof["torch"] != "2.13.0"
    )
    for cure, same_results in enumerate(proof["same_results"][:offered], 1):
        left, findings = finding_in(RECORDINGS, name, cure)
        assert left is None
        assert proof["exit_codes"][cure] == 0
        assert same_results or (same_results is None and WITHOUT_A_RESULT.fullmatch(name))
        # With `fullgraph` dropped, the error is a break.
        if name not in {*CONSEQUENCES, "break-not-allowed"}:
            assert [other.cause for other in findings if other.severity is not Severity.INFO] == []


def test_every_cure_has_a_scenario():
    proven = {}
    for scenario in SCENARIOS.glob("*/scenario.py"):
        finding, _ = finding_in(SCENARIOS, scenario.parent.name)
        proven.setdefault(finding.cause, set()).update(finding.diagnosis.cures)
    elsewhere = {*WITHOUT_A_SCENARIO, *PROFILED, *NOTHING_TO_CURE}
    expected = {name: set(range(len(cause.cures))) for name, cause in CAUSES.items() if name not in elsewhere}
    assert proven == expected
