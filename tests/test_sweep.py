"""The sweep's own bookkeeping. `make sweep` runs the models."""

import re

import cases
import checks
import pytest
from rows import Root, Row
from table import figures_of


def test_a_third_of_a_hundred_models_is_set_aside():
    models = cases.cases([])
    assert len(set(models)) >= 100
    assert [case.group for case in models] == ["tuned", "tuned", "aside"] * (len(models) // 3)
    assert all((cases.SWEEP / f"programs/{case.program}.py").exists() for case in models)


def test_the_table_has_every_model_and_forty_with_a_problem():
    table = (cases.SWEEP / "results.md").read_text()
    assert [case.name for case in cases.cases([]) if f"| {case.name} |" not in table] == []
    [with_a_problem] = re.findall(r"Models with a problem \| (\d+) \| (\d+) ", table)
    assert sum(map(int, with_a_problem)) >= 40


def test_a_model_counts_as_cured_only_if_it_is_clean_and_mostly_compiled():
    problem = {"roots": [Root("print", True), Root(None, True), Root("print", False)], "cures": ["a-cure"]}
    rows = [
        Row(),
        Row(**problem, share_with_the_patch=0.8),
        Row(**problem, share_with_the_patch=0.79),
        Row(**problem, share_with_the_patch=1, roots_left=1),
        Row(**problem, share_with_the_patch=1, faults=["patch: the results change"]),
    ]
    figures = figures_of({cases.Case("trainer", str(number), "aside"): row for number, row in enumerate(rows)})
    assert figures["Left clean by `fix`, with 80% or more compiled"] == "1 of 4"
    assert figures["Roots with a named cause and a cure"] == "4 of 12"
    assert figures["A patch changes results or crashes"] == 1
    assert figures["Models with a problem and no true cause on file"] == 4


@pytest.mark.parametrize(
    ("change", "is_healthy"),
    [({}, True), ({"breaks": 1}, False), ({"calls": []}, False), ({"compiles": ["0/0", "0/3"]}, False)],
)
def test_what_the_witness_calls_healthy(change, is_healthy):
    truth = {"calls": [["0/0"]], "breaks": 0, "compiles": ["0/0", "0/1", "0/2"]}
    assert checks.is_healthy(truth | change) == is_healthy
