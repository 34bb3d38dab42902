"""Several ranks in one log."""

import re

from made_up_logs import interleaved, record, start
from reports import dead_links
from support import analysis_of, content, logs

import tracepage

DDP = logs("ddp_diverge")


def test_interleaved_ranks_in_one_log(write, out):
    mixed = interleaved(map(content, DDP))
    run = tracepage.report(write(mixed, b"junk\n", name="dedicated_log_torch_trace_rank_0_x.log"), out)
    separate = tracepage.load(DDP)
    assert (run.compiles, run.findings) == (separate.compiles, separate.findings)
    assert [problem.line for source in run.inputs for problem in source.problems] == [mixed.count(b"\n") + 1]
    assert dead_links(out) == []


def test_interleaved_ranks_with_unlike_prefixes(load):
    prefixes = (b"(Trainer pid=11, ip=10.0.0.1) ", b"node-b: ", b"Jan  1 00:00:01 node-c ")
    run = load(*(re.sub(rb"(?m)^(?=.)", prefix, content(log)) for prefix, log in zip(prefixes, DDP, strict=True)))
    assert run.findings == tracepage.load(DDP).findings and not any(source.problems for source in run.inputs)


def test_descriptions_in_a_row_go_to_their_own_ranks(write):
    def described(rank, name):
        ids, where = {"id": len(name), "describer_id": 0}, {"id": (0, 0), "rank": rank, "pid": 7 + rank}
        tensor = record("describe_tensor", ids | {"size": [rank + 1]}, **where)
        return tensor + record("describe_source", ids | {"source": name}, **where)

    log = b"".join(start((0, 0), rank=rank, pid=7 + rank) for rank in (0, 1))
    log += described(0, "a") + described(0, "bb") + described(1, "c") + described(0, "ddd")
    analysis = analysis_of([write(log)])
    inputs = [rank.details.open().recording.compiles[0].inputs for rank in analysis.ranks]
    assert [[(one.source, one.shape) for one in own] for own in inputs] == [
        [("a", (1,)), ("bb", (1,)), ("ddd", (1,))],
        [("c", (2,))],
    ]
    assert [source.records for source in analysis.inputs] == [8, 4]
