"""What it means when ranks differ in a check."""

from tracepage.catalogue.entry import Cause
from tracepage.model.divergence import Check
from tracepage.model.text import Own

RANK_STOPPED: Cause[None] = Cause(
    name=Own("rank-stopped"),
    cure="That rank died, hung or took another path. Look at its own output and at how it exited.",
)

BY_CHECK: dict[Check, Cause[None]] = {
    Check.SEQUENCE: Cause(
        name=Own("ranks-compile-differently"),
        cure="While one rank compiles, the others wait at the next collective and may time out. Give every rank the "
        "same shapes and code path (pad or drop the last batch), or mark the size dynamic on all of them.",
    ),
    Check.CACHES: Cause(
        name=Own("ranks-caches-differ"),
        cure="A rank that misses compiles while the others wait. Warm every machine's cache alike, or share one.",
    ),
    Check.SCHEDULES: Cause(
        name=Own("ranks-collectives-differ"),
        cure="Ranks that issue different collectives hang or mix up their data. Remove what depends on the rank or "
        "on its data.",
    ),
    Check.PARITY: Cause(
        name=Own("ranks-waits-differ"),
        cure="Check in the output code that each collective is there and is waited for before its result is used.",
    ),
    Check.TENSORS: Cause(
        name=Own("ranks-tensors-differ"),
        cure="A collective needs matching shapes and dtypes on every rank. If the shards are meant to be uneven, this "
        "is normal.",
    ),
    Check.ESTIMATES: Cause(
        name=Own("ranks-work-uneven"),
        cure="Every step waits for the slowest rank. Spread the work more evenly.",
    ),
    Check.ORDER: Cause(
        name=Own("ranks-order-differs"),
        cure="Graphs that run in another order issue their collectives in another order. Make the control flow the "
        "same on all ranks.",
    ),
}

CAUSES = [RANK_STOPPED, *BY_CHECK.values()]
