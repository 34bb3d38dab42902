"""How many graph breaks and recompiles a log shows signs of, but has no record of."""

from collections import defaultdict

from tracepage.model.analysis import Unlogged
from tracepage.model.compile import Compile, Status
from tracepage.model.recording import Gap, Recording


def unlogged_in(recording: Recording) -> Unlogged:
    return Unlogged(graph_breaks=_unlogged_breaks(recording), recompiles=_unlogged_recompiles(recording.compiles))


def _unlogged_breaks(recording: Recording) -> int:
    """Up to torch 2.5, a function that is given up on at a break in a loop looks like one with nothing to compile."""
    if not {Gap.BEFORE_2_5, Gap.BEFORE_2_6, Gap.NO_METRICS} & set(recording.gaps):
        return 0
    given_up = (
        compile
        for compile in recording.compiles
        if compile.status is Status.EMPTY and compile.inputs and not (compile.place and compile.place.resumes)
    )
    resumed = {compile.function.id for compile in recording.compiles if compile.place and compile.place.resumes}
    is_any_logged = any(owner.breaks for owner in recording.owners())
    return len({compile.function.id for compile in given_up}) + (0 if is_any_logged else len(resumed))


def _unlogged_recompiles(compiles: list[Compile]) -> int:
    """An id such as 0/5 tells of five recompiles, whether or not the log has them."""
    numbers: dict[tuple[int | None, int | None], set[int]] = defaultdict(set)
    for compile in compiles:
        numbers[compile.id.autograd, compile.id.frame].add(compile.id.number or 0)
    return sum(max(seen) - len(seen - {0}) for seen in numbers.values())
