"""The clue for the recompiles of one function that have one reason."""

import re
from collections.abc import Callable
from functools import cached_property

from msgspec import Struct

from tracepage.diagnosis import usage
from tracepage.diagnosis.usage import Usage
from tracepage.model.reasons import Change, GuardFailure
from tracepage.source_code.lines import Line


class Changed(Struct, kw_only=True, dict=True):
    guard: GuardFailure
    """The first guard that failed."""
    times: int
    values: list[str]
    subjects: int
    """How many variables changed. It is more than one if the guards differ in an index, as in `layers[3]`."""
    line: Line
    """The line that needed the exact value, or else the line that first used the value."""
    library: str | None
    became_dynamic: bool
    is_pinned: bool
    """Whether torch made the value dynamic, but then had to fix it because the code needed its exact value."""
    custom_operator: str | None
    """The custom operator that is called at the line that pinned the value."""
    is_zero_or_one: bool
    is_printed: bool
    """Whether only the guards are known, as in console text, without the inputs or the config."""
    logs_its_settings: bool
    dynamic_is_off: bool
    is_off_by_a_setting: bool
    """The source shows that dynamic shapes are turned off for the whole program."""
    is_parameter: bool
    fixing_parameter: str | None
    """The parameter that has the pinned size, and that had a different size in an earlier compile."""
    has_a_size_of_one: bool
    tensor_source: str | None
    """Torch's own name for what changed, if that is an input tensor."""
    tensor_names: frozenset[str]
    holds_tensors: bool
    writes_in_place: bool
    """The graph changes some tensor in place, which may be an input."""
    is_generating: bool
    """Whether the function was called from `generate` of transformers."""
    is_of_one_module: bool
    """Whether the parameters show that the same module was compiled each time."""
    serves_several: bool
    """The function was compiled for several classes, or is a decorator's wrapper around several functions."""

    @property
    def name(self) -> str:
        """The last part of the name of what changed: `step` for `self.step`."""
        names = re.findall(r"[A-Za-z_]\w*", self.guard.subject)
        return names[-1] if names else ""

    @cached_property
    def usage(self) -> Usage:
        """What the number is used for. If a line pinned the number, only the uses at that line count."""
        everywhere = usage.of_a_variable(self.line, self.name)
        here = [end for end in everywhere.ends if self.line.tree.statement_of(end.node) in self.line.statements]
        return everywhere._replace(ends=here) if self.is_pinned and here else everywhere

    @property
    def is_integer(self) -> bool:
        return self._is_constant(r"-?\d+")

    @property
    def is_number(self) -> bool:
        return self._is_constant(r"-?\d[\d.e+-]*")

    def _is_constant(self, pattern: str) -> bool:
        is_constant = self.guard.change in (Change.CONSTANT, Change.GLOBAL)
        # A counter may begin as None.
        first = self.values[1] if self.guard.old == "None" and len(self.values) > 2 else self.guard.old
        return is_constant and bool(re.fullmatch(pattern, first or ""))


def changed(*kinds: Change, subject: str = "", text: str = "") -> Callable[[Changed], bool]:
    """Tests that the guard is of one of these kinds, if any are given, and that its parts match these patterns."""

    def shows(clue: Changed) -> bool:
        guard = clue.guard
        is_of_the_kind = not kinds or guard.change in kinds
        return is_of_the_kind and bool(re.search(subject, guard.subject) and re.search(text, guard.text))

    return shows
