"""How far two runs are apart, call by call."""

import math
import struct
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial

from tracepage.model.journals import Journal, Runs
from tracepage.model.measurement import Difference
from tracepage.model.probe import Call, Digest, Role, ValueKind

_BITS = {"float64": 64, "float32": 32, "float16": 16, "bfloat16": 16}
_LAST_DIGITS = {64: 1e-11, 32: 3e-5, 16: 3e-5, 0: 0}
"""Results that differ by no more than this are the same, by the bits of their type.

A type of 16 bits cannot show a difference smaller than its own rounding.
"""
_SURELY_SUDDEN = {64: 1e-6, 32: 1e-3, 16: 5e-2, 0: 0}
_JUMP = 1000
_SMALL_GRADIENT = 0.01
"""A gradient that is zero but for rounding is measured against this share of all the gradients."""
_OUT_OF_MEMORY = ("OutOfMemoryError", "MemoryError")


def paired_calls(runs: Runs, role: Role) -> Iterator[tuple[int, Call, Call]]:
    """The nth call of each callee in the uncompiled run, with the nth in the other."""
    for first, second in runs.pairs(role):
        earlier = dict(_numbered(first))
        yield from ((key[1], earlier[key], call) for key, call in _numbered(second) if key in earlier)


def _numbered(journal: Journal) -> Iterator[tuple[tuple[str, int], Call]]:
    counts: Counter[str] = Counter()
    for call in journal.all(Call):
        yield (call.callee, counts[call.callee]), call
        counts[call.callee] += 1


def differences_from(runs: Runs, role: Role) -> list[Difference]:
    """In the order of the steps. A call whose results are equal to the last bit has none."""
    found = (_difference(number, first, second) for number, first, second in paired_calls(runs, role))
    return sorted(filter(None, found), key=lambda difference: difference.step)


def _values(call: Call) -> dict[tuple[ValueKind, str], Digest]:
    """The values that a call gave. An input that the call did not change counts with the value that it came with."""
    values = {(one.part, one.name): one for one in call.digests}
    for one in call.digests:
        if one.part is ValueKind.INPUT:
            values.setdefault((ValueKind.MUTATED, one.name), one)
    return values


def _bits_of(dtype: str) -> int:
    """It is 0 for integers, and floats of under 16 bits are treated like those of 16."""
    return _BITS.get(dtype, 16 if "float" in dtype else 0)


def _difference(number: int, first: Call, second: Call) -> Difference | None:
    callee = first.callee.partition("\0")[0]  # in a thread, the probe adds a hash of the inputs
    difference = partial(Difference, callee=callee, step=first.step, is_the_first_call=not number)
    if first.raised and not second.raised and first.raised not in _OUT_OF_MEMORY:
        return difference(part=ValueKind.OUTPUT, name="output", size=math.inf, bits=32, raised=first.raised)
    if first.raised or second.raised:
        return None
    earlier, later = _values(first), _values(second)
    gradients = math.hypot(*(one.norm for one in first.digests if one.part is ValueKind.GRADIENT))
    found = []
    for (part, name), value in earlier.items():
        if (other := later.get((part, name))) is not None:
            size = _distance(value, other, _SMALL_GRADIENT * gradients if part is ValueKind.GRADIENT else 0)
        else:
            size = math.inf if part is ValueKind.OUTPUT else 0
        if size:
            found.append(difference(part=part, name=name, size=size, bits=_bits_of(value.dtype)))
    # An input that differs explains all other differences. Integers that differ show that a choice went the other way.
    return max(
        found, key=lambda one: (is_visible(one), one.part is ValueKind.INPUT, not one.bits, one.size), default=None
    )


def _distance(first: Digest, second: Digest, least_scale: float) -> float:
    is_alike = first.part is ValueKind.GRADIENT or (first.shape, first.dtype) == (second.shape, second.dtype)
    # A patch may give a call other inputs to the same effect, such as the mask of a static cache.
    if not is_alike and first.part in (ValueKind.INPUT, ValueKind.MUTATED):
        return 0
    if not is_alike or (first.nans, first.infinities) != (second.nans, second.infinities):
        return math.inf
    if first.sketch == second.sketch:
        return 0
    sums = zip(*(struct.unpack("<8d", one.sketch) for one in (first, second)), strict=True)
    distance = math.hypot(*(one - other for one, other in sums))
    if len(first.shape) == 0 and first.part is not ValueKind.GRADIENT and abs(first.norm - second.norm):
        distance = abs(first.norm - second.norm)  # of a single number it is known exactly
    size = distance / (max(first.norm, second.norm, least_scale) or 1)
    return math.inf if math.isnan(size) else size


def is_visible(difference: Difference) -> bool:
    return difference.size > _LAST_DIGITS[difference.bits]


def first_visible(differences: Iterable[Difference]) -> Difference | None:
    return next(filter(is_visible, differences), None)


def first_sudden(differences: Iterable[Difference], least: float = 0) -> Difference | None:
    """The first difference that has not grown out of earlier rounding.

    Once rounding has changed a choice, no later difference counts as sudden.
    """
    largest = 0.0
    for difference in differences:
        if largest and not difference.bits:
            return None
        # Calls that were equal to the last bit do not begin to round differently.
        bounds = _SURELY_SUDDEN if largest or difference.is_the_first_call else _LAST_DIGITS
        if difference.size > max(_JUMP * largest, bounds[difference.bits], least):
            return difference
        largest = max(largest, difference.size)
    return None
