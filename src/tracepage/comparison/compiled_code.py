"""Which of the earlier run's code the later one still compiles. Compiling less is no cure."""

from collections import defaultdict

from tracepage.comparison.sightings import Name
from tracepage.compiles.amount import lines_of, text_of_line
from tracepage.compiles.common import identity_of, is_a_fragment, named
from tracepage.model.analysis import Amount, Analysis
from tracepage.model.compile import Status
from tracepage.model.finding import AnyFinding, Kind, Severity
from tracepage.model.stack import user_frame

_LARGE_SHARE = 1 / 3


def is_much_less(amount: Amount | None, *, than: Amount | None) -> bool:
    """Whether much less of the program is compiled than before.

    Fewer operations alone are no loss, since a block or a loop's body that is compiled once serves for every round. So
    source lines must be gone from the graphs too. New lines are subtracted from those, since a cure edits some.
    """
    if amount is None or than is None or than.operations - amount.operations <= _LARGE_SHARE * than.operations:
        return False
    lost = sum(count for line, count in than.lines.items() if line not in amount.lines)
    gained = sum(count for line, count in amount.lines.items() if line not in than.lines)
    return not than.lines or lost - gained > _LARGE_SHARE * sum(than.lines.values())


class CompiledCode:
    def __init__(self, analysis: Analysis) -> None:
        compiles = [compile for rank in analysis.ranks for compile in rank.details.open().recording.compiles]
        self.lines = {str(compile.key): set(lines_of(compile)) for compile in compiles}
        self.texts: dict[Name, set[str]] = defaultdict(set)
        """The text of each function's lines that are in a graph."""
        for line in (line for lines in self.lines.values() for line in lines):
            self.texts[named(line)].add(text_of_line(line))
        self.entered = {named(one.place) for one in compiles if one.status is not Status.EMPTY} | self.texts.keys()
        """The functions that torch began to compile, and those that have a line in a graph."""
        not_whole = {named(compile.place) for compile in compiles if compile.status is not Status.OK}
        self.whole = {named(compile.place) for compile in compiles} - not_whole
        self.entries = {named(compile.place): compile.stack[:-1] for compile in compiles if not is_a_fragment(compile)}
        """The functions that the user compiled, each with its callers."""


class Loss:
    def __init__(self, before: Analysis, after: Analysis) -> None:
        self._before, self._later = earlier, later = CompiledCode(before), CompiledCode(after)
        new_texts = {text for name, texts in later.texts.items() if name not in earlier.texts for text in texts}
        # A function may have been renamed, or its lines moved into a new one.
        self.still_there = later.entered | {name for name, texts in earlier.texts.items() if texts & new_texts}
        self._is_much_less = is_much_less(after.amount, than=before.amount)

    def took_away(self, finding: AnyFinding) -> bool:
        """Whether the code that has this problem is no longer compiled."""
        if finding.kind is Kind.RANK_DIVERGENCE or (finding.severity is Severity.INFO and not self._is_much_less):
            return False
        function = named(finding.function.place if finding.function else None)
        # A function that is compiled whole runs nothing uncompiled, so code that it has lost no longer runs at all.
        if function in self._later.whole or (self._was_replaced(function) and not self._is_much_less):
            return False
        if (own := named(finding.place)) in self._before.texts:
            return own not in self.still_there
        lines = [line for key in finding.compiles for line in self._before.lines[key]]
        if lines:
            return 2 * sum(named(line) not in self.still_there for line in lines) > len(lines)
        # The function never gave a graph, so it can be recognised only by its name.
        return bool(function) and function not in self.still_there

    def _was_replaced(self, function: Name) -> bool:
        """Whether the user now compiles a function that this one calls, or another function at the same call.

        That can be a cure, so it does not count as a loss.
        """
        call = identity_of(user_frame(self._before.entries.get(function, ())))
        new_entries = [callers for name, callers in self._later.entries.items() if name not in self._before.entries]
        is_at_the_same_call = all(call) and any(identity_of(user_frame(callers)) == call for callers in new_entries)
        return bool(call and is_at_the_same_call) or any(function in map(named, callers) for callers in new_entries)
