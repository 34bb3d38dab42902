"""Which graph break a compile owes its existence to.

After a break, torch compiles the rest of the function, and each function on the way to the break, as fragments. If a
function runs uncompiled, torch compiles each function that it calls as a fragment too.
"""

from bisect import bisect_right
from collections import defaultdict

from tracepage.compiles.common import call_above, is_a_fragment
from tracepage.diagnosis.breaks.evidence import Broke
from tracepage.model.compile import Compile
from tracepage.model.finding import Finding


class Fragments:
    def __init__(self, breaks: list[Finding[Broke]], compiles: dict[str, Compile]) -> None:
        """The breaks are in the order of the log."""
        self._by_function: dict[str, Finding[Broke]] = {}
        self._by_call: dict[tuple[object, ...], list[tuple[int, Finding[Broke]]]] = defaultdict(list)
        self._entries: dict[tuple[object, ...], str] = {}
        for finding in (finding for finding in breaks if finding.compiles):
            first, *others = (compiles[key] for key in finding.compiles)
            for compile in others:
                self._by_function.setdefault(compile.function.id, finding)
            for line in {frame.file_and_line for stack in finding.evidence.stacks for frame in stack}:
                self._entries.setdefault(line, first.function.id)
                if finding.evidence.uncompiled or finding.evidence.graph_break.inside:
                    self._by_call[line].append((first.number, finding))

    def break_behind(self, compile: Compile) -> Finding[Broke] | None:
        """None for a function that the user compiled."""
        if not is_a_fragment(compile):
            return None
        call = call_above(compile)
        if compile.function.id in self._by_function or not call:
            return self._by_function.get(compile.function.id)
        candidates = self._by_call.get(call.file_and_line, [])
        earlier = bisect_right(candidates, compile.number - 1, key=lambda candidate: candidate[0])
        return candidates[earlier - 1][1] if earlier else None

    def entry_of(self, compile: Compile) -> str:
        """The id of the function that the user compiled, as far as can be told."""
        if (call := call_above(compile)) and call.file_and_line in self._entries:
            return self._entries[call.file_and_line]
        finding = self.break_behind(compile)
        return finding.function.id if finding and finding.function else compile.function.id
