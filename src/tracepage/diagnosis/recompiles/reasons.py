"""Which recompiles of a function have the same reason, and the values that it took."""

import re
from collections.abc import Iterator

from msgspec import Struct

from tracepage.compiles.blame import Recompile
from tracepage.compiles.noise import without_noise
from tracepage.model.compile import Compile
from tracepage.model.reasons import Change, GuardFailure

_NUMBER = re.compile(r"\d+")
_INDEX = re.compile(r"(?<=[\[.])\d+")
OF_A_SIZE = (Change.SIZE, Change.STRIDE, Change.CONDITION)
_ZERO_OR_ONE = ("zero or one",)

Dimension = tuple[str, int]


class Reason(Struct):
    recompiles: list[Recompile]
    """Includes the attempts that torch refused."""
    small_size: Dimension | None = None
    """Set if each recompile is for a new combination of sizes 0 and 1."""

    @property
    def done(self) -> list[Recompile]:
        return [recompile for recompile in self.recompiles if recompile.compile.is_recompile]

    @property
    def guards(self) -> list[GuardFailure]:
        return [recompile.guard for recompile in self.recompiles if recompile.guard]

    @property
    def subjects(self) -> set[str]:
        return {guard.subject for guard in self.guards}


def dynamic_is_off(compile: Compile) -> bool:
    return '"automatic_dynamic_shapes": false' in compile.configs.get("dynamo_config", "")


def is_printed(compile: Compile) -> bool:
    """Whether only the compile's failed guards are known, as in console text."""
    return not (compile.inputs or compile.configs or compile.spans or compile.forward)


def times_shown(reason: Reason) -> int:
    """Console text may lack earlier recompiles, but the last one lists a failed guard for each earlier value."""
    compile, _, guard, _ = reason.recompiles[-1]
    if not (guard and is_printed(compile)):
        return len(reason.recompiles)
    alike = [one for one in compile.guard_failures if one.what_changed == guard.what_changed]
    # A guard on an object shows no value, but each compile was made for a different object.
    earlier_values = {one.old or one.entry for one in alike}
    is_cut = len(alike) == len(compile.guard_failures) == len(earlier_values) > 1
    if is_cut and compile.is_recompile:
        return max(len(reason.recompiles), len(earlier_values), compile.id.number or 0)
    return max(len(reason.recompiles), len(earlier_values))


def exactly(guard: GuardFailure | None) -> tuple[object, ...]:
    if guard is None:
        return ()
    if guard.change is Change.UNKNOWN:
        return guard.change, _NUMBER.sub("", without_noise(guard.text))
    return guard.what_changed


def _loosely(guard: GuardFailure | None) -> tuple[object, ...]:
    """`layers[0]` and `layers[1]` are one reason, and so are all the strides of a tensor."""
    if guard is None or guard.change is Change.UNKNOWN:
        return exactly(guard)
    return guard.change, _INDEX.sub("", guard.subject), None if guard.change is Change.STRIDE else guard.dimension


def reasons_of(compiles: list[Compile], recompiles: list[Recompile]) -> list[Reason]:
    small_sizes = dict(_new_small_sizes(compiles)) if recompiles else {}
    reasons: dict[tuple[object, ...], Reason] = {}
    for recompile in recompiles:
        guard = recompile.guard
        small = small_sizes.get(recompile.compile) if guard and guard.change in OF_A_SIZE else None
        if guard and not recompile.compile.inputs and _tells_of_a_small_size(guard):
            small = guard.subject, guard.dimension or 0
        reasons.setdefault(_ZERO_OR_ONE if small else _loosely(guard), Reason([], small)).recompiles.append(recompile)
    return list(reasons.values())


def _tells_of_a_small_size(guard: GuardFailure) -> bool:
    if guard.change is Change.SIZE:
        return guard.new in ("0", "1")
    return guard.change is Change.CONDITION and bool(re.fullmatch(r"2 <= \S+\.size\(\)\[\d+\]", guard.text))


def _sizes(compile: Compile) -> dict[Dimension, int | str]:
    tensors = (tensor for tensor in compile.inputs if not tensor.is_parameter)
    return {(tensor.source, index): size for tensor in tensors for index, size in enumerate(tensor.shape or ())}


def _new_small_sizes(compiles: list[Compile]) -> Iterator[tuple[Compile, Dimension]]:
    """The compiles in which sizes that were larger before are 0 or 1, in a combination that is new."""
    larger: set[Dimension] = set()
    combinations: set[frozenset[object]] = set()
    for compile in compiles:
        sizes = _sizes(compile)
        small = {dimension: size for dimension, size in sizes.items() if size in (0, 1) and dimension in larger}
        if small and frozenset(small.items()) not in combinations:
            combinations.add(frozenset(small.items()))
            yield compile, next(iter(small))
        larger.update(dimension for dimension, size in sizes.items() if size not in (0, 1))


def outgrew_its_own(reason: Reason) -> bool:
    """Whether one of these recompiles was itself fixed to a value, and a later call had a different value."""
    own: set[tuple[int, str]] = set()
    for compile, _, guard, generation in reason.recompiles:
        alike = (one for one in compile.guard_failures if guard and one.what_changed == guard.what_changed)
        if any((generation, one.entry) in own or (own and not one.entry) for one in alike):
            return True
        own.add((generation, str(compile.id)))
    return False
