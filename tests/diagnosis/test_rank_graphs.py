"""Ranks with the same compile ids may still disagree."""

import pytest
from made_up_logs import compiled, record
from support import FIXTURES, logs

import tracepage
from tracepage.diagnosis.ranks.sketches import sketch_of

HANG = FIXTURES / "public-reports/ranks_branch"
GRAPH = """\
class GraphModule(torch.nn.Module):
    def forward(self, L_x_: "f32[{rows}, 4][4, 1]cuda:{rank}", L_self_parameters_w_: "f32[{shard}][1]cuda:{rank}"):
        getitem: "f32[2, 4][4, 1]cuda:{rank}" = L_x_[slice({rank}, {end}, None)];  L_x_ = None
        mul: "f32[2, 4][4, 1]cuda:{rank}" = getitem * {rank};  getitem = None
        last: "f32[2, 4][4, 1]cuda:{rank}" = mul.{method}();  mul = None
        return (last,)
"""


def divergences(path):
    return [finding for finding in tracepage.load(path).findings if finding.kind == "rank-divergence"]


def job(write, count, **on_rank_1):
    for rank in range(count):
        fields = {"rank": rank, "end": rank + 2, "shard": 5 - rank, "rows": 8, "method": "sin"}
        graph = GRAPH.format(**fields | (on_rank_1 if rank == 1 else {}))
        inside = record("dynamo_output_graph", payload=graph, id=(0, 0), rank=rank)
        log = write(compiled((0, 0), inside, rank=rank), name=f"job/{rank}.log")
    return log.parent


def test_a_rank_that_skips_a_collective():
    [finding] = divergences(HANG / "logs")
    assert (finding.ranks, finding.cause) == ([1], "ranks-collectives-differ")
    assert "all_reduce" in finding.detail
    assert tracepage.load(HANG / "fixed").findings == []


def test_what_differs_by_design_is_no_divergence(write):
    assert divergences(job(write, 3)) == []


@pytest.mark.parametrize(("odd", "words"), [({"rows": 6}, "input shapes"), ({"method": "cos"}, "operations")])
def test_another_shape_or_other_operations(write, odd, words):
    [finding] = divergences(job(write, 3, **odd))
    assert finding.ranks == [1] and words in finding.title and "cannot tell" not in finding.detail


def test_a_tie_that_nothing_decides_says_so(write):
    [finding] = divergences(job(write, 2, rows=6))
    assert "cannot tell" in finding.detail


def test_in_a_tie_the_rank_that_recompiled_or_failed_is_the_odd_one(write):
    assert [finding.ranks for finding in divergences(logs("ddp_diverge")[1:])] == [[1]]
    failed = write(compiled((0, 0), rank=0, fields={"fail_type": "E", "fail_reason": "no"}))
    assert [finding.ranks for finding in divergences([failed, write(compiled((0, 0), rank=1))])] == [[0]]


@pytest.mark.parametrize(("collective", "may_differ"), [("all_to_all_single", True), ("all_reduce", False)])
def test_only_an_exchange_between_all_may_have_other_sizes(collective, may_differ):
    def collectives(size):
        call = f'y: "f32[{size}]" = torch.ops._c10d_functional.{collective}(x)'
        return sketch_of(f"    def forward(self, x):\n        {call}\n").collectives

    assert (collectives(4) == collectives(6)) == may_differ
