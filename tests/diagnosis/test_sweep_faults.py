"""Wrong answers that real models brought to light, each on a small program of its own."""

from scenarios import SCENARIOS, Diagnosed
from support import analysis_of

from tracepage.model.finding import Kind, Severity, folded

PROGRAMS = SCENARIOS.parent / "sweep-faults"


def problems_in(name):
    findings = Diagnosed(PROGRAMS / name / "uncured.log.xz", PROGRAMS / name).findings
    return {root: led_to for root, led_to in folded(findings).items() if root.severity is not Severity.INFO}


def test_a_value_that_may_be_none_is_not_blamed_for_another_length():
    assert [root.cause for root in problems_in("optional-state")] == ["loop-count"]


def test_the_breaks_in_one_helper_of_a_library_are_one_root():
    [(root, led_to)] = problems_in("one-helper").items()
    breaks = [finding for finding in (root, *led_to) if finding.kind is Kind.GRAPH_BREAK]
    assert len({finding.cause for finding in breaks}) > 1


def test_a_head_is_not_offered_as_the_layers_of_a_model():
    [root] = problems_in("head-named-layer")
    assert [cure.name for cure in root.diagnosis.cures] == ["capture-scalar-outputs"]


def test_the_limit_of_a_decorator_follows_from_the_break_that_led_to_it():
    [(root, led_to)] = problems_in("shared-decorator").items()
    assert root.cause == "print"
    assert Kind.RECOMPILE_LIMIT in {finding.kind for finding in led_to}


def test_the_map_marks_what_only_the_first_call_runs():
    [entry] = analysis_of([PROGRAMS / "first-call-only/uncured.log.xz"]).ranks[0].details.open().entries
    courses = {(one.compiles[0].function.place.plain_function, one.course.is_one_path) for one in entry.segments}
    assert {("denoise", False), ("step", False), ("look_up", True)} <= courses
    assert ("look_up", False) not in courses


def test_a_number_that_is_fixed_at_zero_and_at_one_other_value_is_harmless():
    findings = Diagnosed(PROGRAMS / "fixed-at-zero/uncured.log.xz").findings
    [fixed] = [finding for finding in findings if finding.kind is Kind.SPECIALIZATION]
    assert (fixed.evidence.values, fixed.severity) == (["6", "0"], Severity.INFO)
