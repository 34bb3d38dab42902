"""What findings are said to cost, against the times that torch measured."""

import pytest
from support import EVERY_LOG, FIXTURES, analysis_of, findings_in, uncured_log

from tracepage.model.finding import folded

LOGS = EVERY_LOG | {path.relative_to(FIXTURES).as_posix(): path for path in FIXTURES.glob("same-program/*/2.*.log.xz")}


@pytest.mark.parametrize("name", sorted(LOGS))
def test_the_roots_cost_no_more_than_all_compiling(name):
    analysis = analysis_of([LOGS[name]])
    costs = [root.seconds or 0 for root in folded(analysis.findings)]
    assert sum(costs) <= (analysis.totals.compile_seconds or sum(costs)) + 1e-4


def test_a_branch_costs_a_part_of_the_compiles_that_follow_it():
    [branch] = findings_in([uncured_log("branch-on-tensor")])
    resumed = analysis_of([uncured_log("branch-on-tensor")]).ranks[0].compiles[1:]
    assert 0 < branch.seconds < sum(compile.seconds for compile in resumed)
