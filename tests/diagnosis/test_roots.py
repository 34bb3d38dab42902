"""What follows from what."""

import re

import pytest
from msgspec.structs import replace
from support import FIXTURES, findings_in, logs, uncured_log

from tracepage.diagnosis.ordering import Merger
from tracepage.diagnosis.wording import what_it_led_to
from tracepage.model.finding import folded


def tree(folder):
    return folded(findings_in([FIXTURES / folder]))


def kinds(findings):
    return sorted({finding.kind for finding in findings})


@pytest.mark.parametrize(
    ("folder", "cause", "kind", "consequences"),
    [
        ("public-reports/layer_index/logs", "python-index", "recompile", ["recompile-limit"]),
        ("public-reports/symint_schema/logs", "int-in-schema", "specialization", ["recompile"]),
        ("public-reports/missing_header/logs", "python-headers", "failure", ["failure"]),
        ("causes/expert-loop/uncured.log.xz", "expert-loop", "graph-break", ["graph-break", "recompile"]),
        ("causes/recompile-forbidden/uncured.log.xz", "dtype", "recompile", ["failure"]),
        ("causes/marked-size-fixed/uncured.log.xz", "marked-size-fixed", "failure", ["specialization"]),
    ],
)
def test_one_root_with_the_severity_and_the_cost_of_all_it_caused(folder, cause, kind, consequences):
    (root, caused), *others = tree(folder).items()
    assert (root.cause, root.kind, kinds(caused)) == (cause, kind, consequences)
    assert all(other.severity == "info" for other, _ in others)
    assert all(root.severity.order <= finding.severity.order for finding in caused)
    assert all((root.seconds or 0) >= (finding.seconds or 0) for finding in caused)


def test_all_under_a_call_into_scipy_is_one_finding_at_the_call():
    [(root, caused)] = tree("causes/library-call/uncured.log.xz").items()
    assert "minimize_scalar" in root.place.source
    assert len(caused) > 5


def test_the_costs_of_separate_compiles_add_up():
    findings = findings_in([FIXTURES / "public-reports/missing_header/logs"])
    assert findings[0].seconds > sum(finding.seconds for finding in findings[1:])


def test_one_changed_size_is_one_finding_in_all_the_fragments():
    roots = folded(findings_in(logs("hf_train")))
    [caused] = [caused for root, caused in roots.items() if root.cause == "size-became-dynamic"]
    assert len(caused) == 4


def test_functions_that_share_no_cause_stay_apart():
    assert [finding.root for finding in findings_in(logs("graph_breaks"))] == [None] * 5
    assert [finding.root for finding in findings_in(logs("guards"))] == [None] * 15


def test_a_consequence_comes_right_after_its_root():
    findings = findings_in(logs("recompiles"))
    assert [finding.caused_by for finding in findings[:3]] == [None, findings[0].fingerprint, None]


def test_ranks_add_up_the_run_time_of_a_finding_that_they_share():
    [finding] = findings_in([uncured_log("print")])
    merger = Merger()
    for seconds in (0.25, 0.5):
        merger.add([replace(finding, run_seconds=seconds)])
    assert [merged.run_seconds for merged in merger.findings] == [0.75]


def test_a_finding_does_not_lead_to_its_like():
    for root, caused in tree("same-program/whole-model/2.13.0.log.xz").items():
        told = dict(zip(caused, (what_it_led_to(root, [one], None)[0] for one in caused), strict=True))
        assert [line.startswith("Led to") for line in told.values()] == [one.cause != root.cause for one in caused]


def test_one_fallback_on_an_old_torch_hides_no_other_break():
    [print_break] = [root for root in tree("same-program/whole-model/2.5.1.log.xz") if root.cause == "print"]
    assert (print_break.place.line, print_break.count > 1) == (11, True)


@pytest.mark.parametrize("most", [None, 1, 3])
def test_every_consequence_is_told_or_counted(most):
    root, caused = next(iter(tree("library-calls/sampling-loop/uncured.log.xz").items()))
    told = what_it_led_to(root, caused, most)
    counts = [re.search(r"(\d+)(?: more)? findings?[.)]$", line) for line in told]
    assert sum(int(count[1]) if count else 1 for count in counts) == len(caused)
    assert told[-1].startswith("And ") == (most is not None)
