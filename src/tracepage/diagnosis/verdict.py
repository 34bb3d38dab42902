"""Is the run clean, does it have problems, or can it not be judged?"""

from collections import Counter
from collections.abc import Iterator

from tracepage.diagnosis.ranks.lag import lagging
from tracepage.formats.dispatch.model import NAME as DISPATCH
from tracepage.model.analysis import Analysis
from tracepage.model.command import Command, worst_of
from tracepage.model.finding import Severity, folded
from tracepage.model.measurement import Agreement
from tracepage.model.recording import Gap
from tracepage.model.verdict import Doubt, Lack, Verdict

_HIGHEST_LIKELY_RANK = 1_000_000


def verdict_on(analysis: Analysis, *, is_one_named_log: bool, is_live: bool) -> Verdict:
    """If the user names the log of a single rank, the other ranks do not count as missing."""
    roots = Counter(root.severity for root in folded(analysis.findings))
    command = worst_of(source.command for source in analysis.inputs)
    doubts = _while_running(analysis) if is_live else (*_of_the_command(command), *_doubts(analysis, is_one_named_log))
    return Verdict(errors=roots[Severity.ERROR], warnings=roots[Severity.WARNING], doubts=(*doubts,), command=command)


def _while_running(analysis: Analysis) -> Iterator[Doubt]:
    if behind := lagging(analysis.ranks):
        yield Doubt(Lack.LAGGING_RANKS, ranks=behind)
    yield Doubt(Lack.STILL_RUNNING)


def _of_the_command(command: Command | None) -> Iterator[Doubt]:
    if command and command.exit_code is None and not command.was_stopped:
        yield Doubt(Lack.NO_EXIT_CODE)
    elif command and command.exit_code:
        yield Doubt(Lack.COMMAND_FAILED, exit_code=command.exit_code)


def _doubts(analysis: Analysis, is_one_named_log: bool) -> Iterator[Doubt]:
    damaged = {source.path for rank in analysis.ranks for source in rank.inputs if source.has_losses}
    if damaged:
        yield Doubt(Lack.DAMAGED, files=len(damaged))
    if unreadable := len(analysis.unreadable) + sum(file.is_a_loss for file in analysis.skipped):
        yield Doubt(Lack.UNREADABLE, files=unreadable)
    if empty := sum(file.was_expected and not file.is_a_loss for file in analysis.skipped):
        yield Doubt(Lack.EMPTY_PATHS, files=empty)
    if missing := _missing_ranks(analysis, is_one_named_log):
        yield Doubt(Lack.MISSING_RANKS, ranks=missing)
    if analysis.comparison and analysis.comparison.ended_early:
        yield Doubt(Lack.STOPPED_RANKS, ranks=tuple(analysis.comparison.ended_early))
    if any(Gap.CONSOLE_ONLY in rank.gaps for rank in analysis.ranks):
        yield Doubt(Lack.CONSOLE_ONLY)
    elif any(Gap.PROFILE_ONLY in rank.gaps for rank in analysis.ranks):
        yield Doubt(Lack.PROFILE_ONLY)
    elif not any(rank.compiled_something for rank in analysis.ranks):
        is_a_dispatcher_trace = all(source.format == DISPATCH for source in analysis.inputs)
        yield Doubt(Lack.DISPATCH_ONLY if is_a_dispatcher_trace else Lack.NOTHING_COMPILED)
    if (measured := analysis.measurement) and (
        not measured.coverage or measured.results.agreement is Agreement.UNKNOWN
    ):
        yield Doubt(Lack.NOT_MEASURED)


def _missing_ranks(analysis: Analysis, is_one_named_log: bool) -> tuple[int, ...]:
    """No log gives the number of ranks, so the highest ranks count as missing only if their files are there."""
    present = {rank.number for rank in analysis.ranks if rank.number is not None}
    expected = {file.rank for file in analysis.skipped if file.rank is not None}
    expected |= {source.rank for source in analysis.unreadable if source.rank is not None}
    # XLA prints on only one rank of each machine.
    if any(rank.compiles and Gap.CONSOLE_ONLY not in rank.gaps for rank in analysis.ranks) and not is_one_named_log:
        expected |= set(range(min(max(present | expected, default=0), _HIGHEST_LIKELY_RANK)))
    return tuple(sorted(expected - present))
