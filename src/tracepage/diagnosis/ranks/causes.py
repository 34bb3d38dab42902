"""What it means when ranks differ in a check."""

from tracepage.diagnosis.cause import Cause, Cure
from tracepage.model.divergence import Check

RANK_STOPPED: Cause[None] = Cause(
    name="rank-stopped",
    cures=(
        Cure(
            "look-at-that-rank",
            "That rank died, hung or took another path. Look at its own output and at how it exited.",
            safe=True,
        ),
    ),
)

BY_CHECK: dict[Check, Cause[None]] = {
    Check.SEQUENCE: Cause(
        name="ranks-compile-differently",
        cures=(
            Cure(
                "give-ranks-the-same-path",
                "While one rank compiles, the others wait at the next collective and may time out. Give every rank the "
                "same shapes and code path (pad or drop the last batch), or mark the size dynamic on all of them.",
            ),
        ),
    ),
    Check.GRAPHS: Cause(
        name="ranks-graphs-differ",
        cures=(
            Cure(
                "give-ranks-the-same-shapes",
                "Give every rank the same input shapes and code path, or mark the size dynamic on all of them. If "
                "the ranks are meant to do different work, as the stages of a pipeline are, this is normal.",
            ),
        ),
    ),
    Check.CACHES: Cause(
        name="ranks-caches-differ",
        cures=(
            Cure(
                "warm-every-cache",
                "A rank that misses the cache has to compile while the others wait. Warm the cache in the same way "
                "on every machine, or share one cache.",
                safe=True,
            ),
        ),
    ),
    Check.SCHEDULES: Cause(
        name="ranks-collectives-differ",
        cures=(
            Cure(
                "call-each-collective-everywhere",
                "Ranks that issue different collectives hang or mix up their data. Call each collective on every "
                "rank, whatever data the rank has. A rank that has nothing to add can give a value that is weighted "
                "by zero.",
            ),
        ),
    ),
    Check.PARITY: Cause(
        name="ranks-waits-differ",
        cures=(
            Cure(
                "check-the-waits",
                "In the code that Inductor generated, check that each collective is present and is waited for before "
                "its result is used.",
                safe=True,
            ),
        ),
    ),
    Check.TENSORS: Cause(
        name="ranks-tensors-differ",
        cures=(
            Cure(
                "match-the-tensors",
                "A collective needs matching shapes and dtypes on every rank. If the shards are meant to be uneven, "
                "this is normal.",
            ),
        ),
    ),
    Check.ESTIMATES: Cause(
        name="ranks-work-uneven",
        cures=(Cure("spread-the-work", "Every step waits for the slowest rank. Spread the work more evenly."),),
    ),
    Check.ORDER: Cause(
        name="ranks-order-differs",
        cures=(
            Cure(
                "match-the-control-flow",
                "Graphs that run in another order issue their collectives in another order. Make the control flow the "
                "same on all ranks.",
            ),
        ),
    ),
}

CAUSES = [RANK_STOPPED, *BY_CHECK.values()]
