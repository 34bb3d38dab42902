"""Which findings of the earlier run the later one never got to."""

from collections import Counter

from tracepage.comparison.sightings import Name
from tracepage.compiles.common import named
from tracepage.model.analysis import Analysis, Rank
from tracepage.model.compile import CompileSummary, Status
from tracepage.model.finding import AnyFinding, Kind


def out_of_reach(before: Analysis, after: Analysis, still_there: set[Name]) -> set[AnyFinding]:
    """The findings of `before` whose compiles the later run did not get as far as.

    `still_there` are the functions of `before` whose code `after` has, even if inlined or under another name.
    """
    later = {rank.number: rank for rank in after.ranks}
    has_common_ranks = any(rank.number in later for rank in before.ranks)
    reached: set[str] = set()
    for rank in before.ranks:
        counterpart = later.get(rank.number) if has_common_ranks else after.ranks[0]
        if counterpart:
            reached.update(compile.key for compile in _reached(rank, counterpart, still_there))

    def is_reached(finding: AnyFinding) -> bool:
        if finding.kind is Kind.RANK_DIVERGENCE:
            return after.is_job and not after.verdict.doubts and later.keys() >= set(finding.ranks)
        if not finding.compiles:
            return not after.verdict.doubts
        return not reached.isdisjoint(finding.compiles)

    return {finding for finding in before.findings if not is_reached(finding)}


def _steps(rank: Rank) -> dict[tuple[object, int], CompileSummary]:
    """The rank's compiles, each under its function's name and the number of earlier compiles with that name."""
    seen: Counter[object] = Counter()
    steps: dict[tuple[object, int], CompileSummary] = {}
    names: dict[str, object] = {}
    for compile in rank.compiles:
        # A compile that the recompile limit refused has no stack to show whether it is a fragment.
        name = names.setdefault(compile.function.id, (named(compile.function.place), compile.is_a_fragment))
        steps[name, seen[name]] = compile
        seen[name] += 1
    return steps


def _got_as_far(later: CompileSummary, earlier: CompileSummary) -> bool:
    if later.status is Status.FAILED:
        return earlier.status is Status.FAILED
    return later.status is not Status.UNFINISHED


def _reached(before: Rank, after: Rank, still_there: set[Name]) -> list[CompileSummary]:
    """A log has no end mark, so a run that was stopped shows only in what it lacks."""
    earlier, later = _steps(before), _steps(after)
    if not later:
        return []
    ended = {step for step, compile in later.items() if step in earlier and _got_as_far(compile, earlier[step])}
    furthest = max((position + 1 for position, step in enumerate(earlier) if step in ended), default=0)
    last_step, last = next(reversed(later.items()))
    was_cut = last.status in (Status.UNFINISHED, Status.FAILED) or any(source.has_losses for source in after.inputs)
    lacks_a_function = any(
        not compile.is_a_fragment and named(compile.function.place) not in still_there
        for compile in before.compiles[furthest:]
    )
    # A run that ends in a function which the earlier run lacks took another path, and was not stopped.
    stopped = was_cut or (lacks_a_function and (last_step[0], 0) in earlier)
    return before.compiles[:furthest] if stopped else before.compiles
