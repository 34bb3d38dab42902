"""The words for a failed guard."""

import re

from tracepage.model.reasons import Change, GuardFailure
from tracepage.spelling import clip

_CHANGES = {
    Change.SIZE: "the size of {of} changed",
    Change.STRIDE: "the memory layout of {of} changed",
    Change.RANK: "the number of dimensions of {of} changed",
    Change.DTYPE: "the dtype of {of} changed",
    Change.DEVICE: "the device of {of} changed",
    Change.DISPATCH_KEYS: "{of} was made or passed in another mode",
    Change.REQUIRES_GRAD: "`requires_grad` of {of} changed",
    Change.GLOBAL_STATE: "{state} changed",
    Change.CONSTANT: "{of} changed",
    Change.GLOBAL: "the global {of} changed",
    Change.LENGTH: "the length of {of} changed",
    Change.KEYS: "the keys of {of} changed",
    Change.TYPE: "the type of {of} changed",
    Change.IDENTITY: "{of} was a different object",
    Change.ATTRIBUTE: "{of} gained or lost an attribute",
    Change.ALIASING: "inputs switched between being one tensor and two",
    Change.CONDITION: "{of} left the range that it was compiled for",
    Change.UNKNOWN: "a guard failed",
}
_STATES = {
    r"grad_mode": "grad mode",
    r"autocast\S*": "autocast",
    r"default_dtype": "the default dtype",
    r"num_threads": "the number of threads",
    r"CURRENT_DEVICE": "the default device",
    r"current_backend": "the backend or its options",
    r"global_state||.* .*": "global state",
}
_MOST_VALUES = 12


def variable_of(guard: GuardFailure) -> str:
    return f"`{clip(guard.subject, 70)}`"


def change_in_words(guard: GuardFailure) -> str:
    variable = variable_of(guard)
    state = next((words for pattern, words in _STATES.items() if re.fullmatch(pattern, guard.subject)), variable)
    return _CHANGES[guard.change].format(of=variable, state=state)


def history(guards: list[GuardFailure]) -> str:
    """Such as "batch, dimension 0: 4 to 7". A guard on a constant never gives the value that failed it."""
    values = _values(guards)
    if not values:
        return ""
    if len(values) > _MOST_VALUES:
        values[8:-3] = ["…"]
    if guards[-1].new is None:
        told = ", ".join(values) + (" …" if len(values) > 1 else ", then another value")
    else:
        told = " to ".join(values) if len(values) == 2 else ", ".join(values)
    first = guards[0]
    return (
        f"{first.subject}: {told}"
        if first.dimension is None
        else f"{first.subject}, dimension {first.dimension}: {told}"
    )


def _values(guards: list[GuardFailure]) -> list[str]:
    values: list[str] = []
    seen: set[str | None] = set()
    for guard in guards:
        only_new = guard.new is not None and guard.old in seen
        for value in (guard.new,) if only_new else (guard.old, guard.new):
            seen.add(value)
            if value is not None and values[-1:] != [value]:
                values.append(value)
    return values
