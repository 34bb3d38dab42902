"""Are the compiled results right? The size of a difference does not decide; further runs give the evidence.

| Run        | Is made when                              | Shows                                                       |
|------------|-------------------------------------------|-------------------------------------------------------------|
| `checked`  | the results differ                        | a fault in a graph, and whether tracing changes the results |
| `repeated` | the checked run differs too               | whether the program repeats itself                          |
| `traced`   | the checks may have disturbed the program | whether tracing changes the results                         |
| `matched`  | the graphs could not be checked           | whether it is only rounding or other random numbers         |
| `aot`      | the matched run differs too               | the stage                                                   |
"""

import math

from msgspec.structs import replace

from tracepage.measurements.differences import differences_from, first_sudden, first_visible, paired_calls
from tracepage.measurements.tracing import blame_tracing, lost_hook_in
from tracepage.model.journals import Runs
from tracepage.model.measurement import Agreement, Difference, Results, Why
from tracepage.model.probe import Call, Check, Draw, End, Entry, Fault, Role, Stage, Task, Trouble, ValueKind

_UNEXPLAINED = 100
"""The first difference may be this many times the largest that the checks saw."""
_SMALLEST_SEEN = 3e-5
_BEYOND_A_FLIPPED_RELU = 5e-2
"""Rounding that flips one comparison changes a gradient at once, but by less than this."""


class _Missing(Exception):
    def __init__(self, role: Role) -> None:
        self.role = role


def results_of(runs: Runs, *, has_failed: bool) -> Results:
    pairs = list(paired_calls(runs, Role.COMPILED))
    whole = [first for _, first, second in pairs if not (first.raised or second.raised)]
    seen = {digest.part for call in whole for digest in call.digests} - {ValueKind.INPUT}
    differences = differences_from(runs, Role.COMPILED)
    so_far = Results(
        agreement=Agreement.UNKNOWN,
        steps=len({call.step for call in whole}),
        parts=tuple(part for part in ValueKind if part in seen),
        first=first_visible(differences),
        largest=max((one.size for one in differences if math.isfinite(one.size)), default=0),
        lost_hook=lost_hook_in(runs),
    )
    if so_far.first:
        try:
            return _Inquiry(runs, so_far, so_far.first, differences).verdict()
        except _Missing as missing:
            return replace(so_far, why=Why.RUN_MISSING, wants=missing.role)
    has_raised_alone = any(second.raised and not first.raised for _, first, second in pairs)
    is_cut_short = has_failed or not runs.all(Role.COMPILED, End)
    if has_raised_alone or (is_cut_short and _is_shorter(runs, Role.COMPILED)):
        return replace(so_far, why=Why.ENDED_EARLY)
    return replace(so_far, agreement=Agreement.SAME) if seen else replace(so_far, why=Why.NOTHING_COMPARED)


def _last_step(runs: Runs, role: Role) -> int:
    return max((first.step for _, first, second in paired_calls(runs, role) if not second.raised), default=-1)


def _is_shorter(runs: Runs, role: Role) -> bool:
    return _last_step(runs, role) < max((call.step for call in runs.all(Role.UNCOMPILED, Call)), default=-1)


def drew_from(runs: Runs, library: str, until: int | None = None) -> bool:
    calls = runs.all(Role.UNCOMPILED, Call)
    return any(library in call.drew for call in calls if until is None or call.step <= until)


def drew_any(runs: Runs, until: int) -> bool:
    return drew_from(runs, "torch", until) or drew_from(runs, "numpy", until)


class _Inquiry:
    def __init__(self, runs: Runs, so_far: Results, first: Difference, differences: list[Difference]) -> None:
        self._runs, self._so_far, self._first, self._differences = runs, so_far, first, differences
        self._sudden = first_sudden(differences)
        backends = {entry.backend for entry in runs.all(Role.COMPILED, Entry)}
        self._backends_stage = Stage.INDUCTOR if "inductor" in backends else None

    def _in(self, role: Role) -> list[Difference]:
        if not self._runs[role]:
            raise _Missing(role)
        return differences_from(self._runs, role)

    def _is(self, agreement: Agreement, **facts: object) -> Results:
        return replace(self._so_far, agreement=agreement, **facts)

    def verdict(self) -> Results:
        if self._first.raised:
            return self._unless_it_varies(self._is(Agreement.DIFFERS, why=Why.ERROR_LOST))
        runs, traced = self._runs, self._in(Role.CHECKED)
        fault = min(runs.all(Role.CHECKED, Fault), key=lambda fault: fault.step, default=None)
        is_whole = _last_step(runs, Role.CHECKED) >= min(_last_step(runs, Role.COMPILED), self._first.step)
        departure = first_sudden(traced)
        if fault and not (departure and departure.step < fault.step):
            return self._of_a_fault(fault)
        if departure and (varies := self._varies()):
            return self._of_a_fault(fault) if fault else varies
        if not is_whole or (departure and any(check.calls_other_code for check in runs.all(Role.CHECKED, Check))):
            departure = first_sudden(traced := self._in(Role.TRACED))
        if departure:
            return self._unless_it_varies(blame_tracing(runs, self._is(Agreement.DIFFERS, first=departure)))
        if fault:
            return self._of_a_fault(fault)
        if not is_whole or any(one.task is Task.CHECK for one in runs.all(Role.CHECKED, Trouble)):
            return self._by_whole_runs()
        return self._with_every_graph_right(is_rounded_by_tracing=first_visible(traced) is not None)

    def _varies(self) -> Results | None:
        first = first_sudden(self._in(Role.REPEATED))
        return self._is(Agreement.UNKNOWN, why=Why.DOES_NOT_REPEAT, first=first) if first else None

    def _unless_it_varies(self, results: Results) -> Results:
        return self._varies() or results

    def _of_a_fault(self, fault: Fault) -> Results:
        later = [one for one in self._differences if one.step >= fault.step]
        # Rounding or dropout may have moved the results before this fault, so an input that differed earlier is no sign
        # of it.
        first = first_sudden(self._differences) if self._first.step >= fault.step else first_visible(later)
        return self._is(
            Agreement.DIFFERS,
            why=fault.kind,
            stage=fault.stage,
            first=first or self._first,
            stack=fault.stack,
            operator=fault.operator,
            name=fault.argument,
            script=fault.script,
        )

    def _random(self) -> Results | None:
        """The verdict `random`, for a run that agreed once both sides drew the same random numbers."""
        if self._sudden is None and not drew_from(self._runs, "torch", self._first.step):
            return None
        step = (self._sudden or self._first).step
        if drew_from(self._runs, "numpy", step):
            return self._is(Agreement.RANDOM, stage=Stage.DYNAMO)
        draw = next((draw for draw in self._runs.all(Role.CHECKED, Draw) if draw.step <= step), None)
        if draw and (self._backends_stage or self._sudden):
            return self._is(Agreement.RANDOM, stage=self._backends_stage, stack=draw.stack)
        return None

    def _with_every_graph_right(self, *, is_rounded_by_tracing: bool) -> Results:
        if random := self._random():
            return random
        checks, sudden = self._runs.all(Role.CHECKED, Check), self._sudden
        largest = max((check.largest for check in checks), default=0)
        is_beyond_the_checks = sudden and sudden.size > _UNEXPLAINED * max(largest, _SMALLEST_SEEN)
        shares_otherwise = sudden and any(check.shares_otherwise for check in checks if check.step <= sudden.step)
        if sudden and is_beyond_the_checks and shares_otherwise and sudden.part is not ValueKind.GRADIENT:
            return self._is(Agreement.DIFFERS, why=Why.SHARED_MEMORY, stage=self._backends_stage, first=sudden)
        # No rounding came before this difference. So the checks had the very same inputs, and should have seen it.
        if is_beyond_the_checks and sudden is self._differences[0]:
            return self._unless_it_varies(self._is(Agreement.UNKNOWN, why=Why.UNEXPLAINED))
        return self._is(Agreement.ROUNDING, stage=Stage.DYNAMO if is_rounded_by_tracing else self._backends_stage)

    def _by_whole_runs(self) -> Results:
        sudden = first_sudden(self._in(Role.MATCHED), _BEYOND_A_FLIPPED_RELU)
        if _last_step(self._runs, Role.MATCHED) < self._first.step:
            return self._is(Agreement.UNKNOWN, why=Why.UNEXPLAINED)
        if sudden is None:
            is_random = self._sudden and drew_any(self._runs, self._sudden.step)
            agreement = Agreement.RANDOM if is_random else Agreement.ROUNDING
            return self._is(agreement, why=Why.WHOLE_RUNS, stage=self._backends_stage)
        stage = Stage.AOT if first_sudden(self._in(Role.AOT), _BEYOND_A_FLIPPED_RELU) else self._backends_stage
        return self._unless_it_varies(self._is(Agreement.DIFFERS, why=Why.WHOLE_RUNS, stage=stage, first=sudden))
