"""The words for a failed guard."""

import re

from tracepage.model.reasons import Change, GuardFailure
from tracepage.model.shapes import spoken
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
    Change.KEYS: "the keys of {of} or their order changed",
    Change.TYPE: "the type of {of} changed",
    Change.IDENTITY: "{of} was a different object",
    Change.ATTRIBUTE: "{of} gained or lost an attribute",
    Change.ALIASING: "inputs switched between being the same tensor and different ones",
    Change.CONDITION: "{of} left the range that it was compiled for",
    Change.UNKNOWN: "a guard failed",
}
_STATES = {
    r"grad_mode": "grad mode",
    r"autocast\S*": "autocast",
    r"default_dtype": "the default dtype",
    r"num_threads": "the number of threads",
    r"deterministic_algorithms\S*": "the setting for deterministic algorithms",
    r"CURRENT_DEVICE": "the default device",
    r"torch_function\w*": "the default device or another function mode",
    r"current_backend": "the backend or its options",
    r"global_state||.* .*": "global state",
}
_SIZE = r"(\S+)\.size\(\)\[(\d+)\]"
_ALIASING = "`{0}` and `{1}` switched between being the same tensor and different ones"
_BY_TEXT = {
    r"BACKEND_MATCH.*|[\d/]+:": "the backend was a different object",
    r"Unexpected recompilation.*": "of a fault in torch, which found no failed guard",
    r"Duplicate tensors? found\W*([^\"]+)\", \"([^\"]+)\".*": _ALIASING,
    r"([A-Za-z_]\S*) is (?!None|True|False)([A-Za-z_]\S*)": _ALIASING,
    r"(?:not )?(?:set\.__contains__\((.*), (.*)\))": "`{0}` gained or lost the item `{1}`",
    r"(?:not )?___dict_contains\('(\w+)', (.*)\.__dict__\)": "`{1}` gained or lost the attribute `{0}`",
    r"(?:not )?___dict_contains\((.*?), (.*)\)": "`{1}` gained or lost the key `{0}`",
    r"(?:not )?hasattr\((.*), '(\w+)'\).*": "`{0}` gained or lost the attribute `{1}`",
    r"(?:not |len\()(.*)\._(?:forward|backward)(?:_pre)?_hooks.*": "the hooks of `{0}` changed",
    r"len\((.*)\._modules\).*": "the number of submodules of `{0}` changed",
    r"(.*)\.training (?:==|is) .*": "`{0}` switched between `train()` and `eval()`",
    r"(?:G\[')?(\w+)(?:'\])?\.__(?:kw)?defaults__.*": "a default argument of `{0}` changed",
    r"(.*) is not None": "`{0}` became `None`",
    rf"{_SIZE} == {_SIZE}": "dimension {1} of `{0}` was no longer equal to dimension {3} of `{2}`",
    rf"\({_SIZE} % (\d+)\) [=!]= \d+": "dimension {1} of `{0}` left a different remainder when divided by {2}",
    rf"(?:\d+ <=? )?{_SIZE}(?: <=? \d+)?": "dimension {1} of `{0}` left the range that it was compiled for",
}
_OF_THE_SUBJECT = {Change.LENGTH: "length", Change.KEYS: "keys", Change.RANK: "dimensions"}
_MOST_VALUES = 12
_LONGEST_GUARD = 500


def change_in_words(guard: GuardFailure) -> str:
    for pattern, words in _BY_TEXT.items():
        if match := re.fullmatch(pattern, guard.text[:_LONGEST_GUARD], re.DOTALL):
            return words.format(*(clip(spoken(part), 70) for part in match.groups()))
    variable = f"`{clip(spoken(guard.subject), 70)}`"
    state = next((words for pattern, words in _STATES.items() if re.fullmatch(pattern, guard.subject)), variable)
    return _CHANGES[guard.change].format(of=variable, state=state)


def history(guard: GuardFailure, values: list[str], *, is_whole: bool) -> str:
    """Such as "`batch`, dimension 0: 4 to 7". A failed guard often lacks the value that failed it."""
    if not values or (guard.change is Change.GLOBAL_STATE and guard.subject != "num_threads"):
        return ""
    shown = [clip(value.removeprefix("__main__."), 80) for value in values]
    if len(shown) > _MOST_VALUES:
        shown[8:-3] = ["…"]
    told = " to ".join(shown) if is_whole and len(shown) == 2 else ", ".join(shown)
    return f"{_what_has_the_values(guard)}: {told}{'' if is_whole else ', then another value'}"


def _what_has_the_values(guard: GuardFailure) -> str:
    subject = clip(spoken(guard.subject), 100)
    if guard.change is Change.STRIDE:
        return f"{subject}, stride of dimension {guard.dimension}"
    if guard.change in _OF_THE_SUBJECT:
        return f"{subject}, {_OF_THE_SUBJECT[guard.change]}"
    return subject if guard.dimension is None else f"{subject}, dimension {guard.dimension}"
