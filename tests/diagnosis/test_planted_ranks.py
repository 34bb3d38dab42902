"""A difference that is planted at any step on any rank is found, among changes that all ranks share."""

from hypothesis import given
from hypothesis import strategies as st
from made_up_logs import compiled, recompiled
from support import FIXTURES, findings_in

from tracepage.diagnosis.wording import wording_of

SHARED = [
    "tensor 'x' size mismatch at index 0. expected 16, actual 5",
    "tensor 'x' size mismatch at index 0. expected 16, actual 3",
    "tensor 'mask' rank mismatch. expected 2, actual 3",
    "GLOBAL_STATE changed: grad_mode",
]
PLANTED = [
    "tensor 'x' stride mismatch at index 0. expected 8, actual 1",
    "tensor 'x' size mismatch at index 0. expected 16, actual 7",
    "tensor 'w' dtype mismatch. expected Float, actual Double",
]


def log_of(rank, reasons):
    log = compiled((0, 0), rank=rank)
    for number, reason in enumerate(reasons, 1):
        log += recompiled((0, number), f"0/0: {reason}", rank=rank)
    return log + compiled((1, 0), function="metric", line=9, rank=rank)


@given(data=st.data(), ranks=st.integers(2, 4), shared=st.lists(st.sampled_from(SHARED), max_size=6))
def test_the_planted_recompile_is_blamed(tmp_path_factory, data, ranks, shared):
    odd, step = data.draw(st.integers(0, ranks - 1)), data.draw(st.integers(0, len(shared)))
    planted, folder = data.draw(st.sampled_from(PLANTED)), tmp_path_factory.mktemp("job")
    for rank in range(ranks):
        reasons = [*shared[:step], *[planted][: rank == odd], *shared[step:]]
        (folder / f"dedicated_log_torch_trace_rank_{rank}_a.log").write_bytes(log_of(rank, reasons))
    [divergence] = findings_in([folder], "rank-divergence")
    [difference] = divergence.evidence.sequences
    assert (divergence.ranks, divergence.compiles) == ([odd], [f"r{odd}:0/{step + 1}"])
    assert planted in [guard.text for guard in difference.reason.evidence.guards]


def test_in_a_real_job():
    [divergence] = findings_in([FIXTURES / "misleading/odd_rank_then_short_batch/logs"], "rank-divergence")
    assert wording_of(divergence).title.startswith("Rank 1 diverged at [0/1]")
    assert "memory layout" in wording_of(divergence).title
