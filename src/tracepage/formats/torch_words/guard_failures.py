"""Parses a failed guard, in the words of any version of torch, to tell what changed."""

import re
from collections.abc import Callable

from tracepage.model.reasons import Change, GuardFailure
from tracepage.model.shapes import plain_source
from tracepage.model.stack import Frame, Stack
from tracepage.model.tracebacks import frames_in

_ENTRY = re.compile(r"(!?[\d/]+)(?:_\d+)?: ")
_ORIGIN = re.compile(r"(?:^|  )# (?:((?:(?!  # ).)*)  # )?(\S[^#]*?):(\d{1,9}) in ([^\s(]+)")
_ADVICE = re.compile(r"\(HINT: ")
_HINT = re.compile(
    r"\(HINT: (?!type )(.*)\)|  # (duck sizing.*)|\((user code shown is first use.*)\)|\. (Guard failed on .*)"
)
_LONGEST = 2000
_GUARDS = (
    (
        Change.SIZE,
        r"tensor '(?P<of>.*)' size mismatch at index (?P<dim>\d{1,4})\. expected (?P<old>\d+), actual (?P<new>\d+)",
    ),
    (
        Change.STRIDE,
        r"tensor '(?P<of>.*)' stride mismatch at index (?P<dim>\d{1,4})\. expected (?P<old>\d+),"
        r" actual (?P<new>\d+)",
    ),
    (Change.RANK, r"tensor '(?P<of>.*)' rank mismatch\. expected (?P<old>\d+), actual (?P<new>\d+)"),
    (Change.DTYPE, r"tensor '(?P<of>.*)' dtype mismatch\. expected (?P<old>\w+), actual (?P<new>\w+)"),
    (Change.REQUIRES_GRAD, r"tensor '(?P<of>.*)' requires_grad mismatch\. expected requires_grad=(?P<old>\w+)"),
    (
        Change.DISPATCH_KEYS,
        r"tensor '(?P<of>.*)' dispatch key set mismatch\. expected \w+\((?P<old>[^)]*)\),"
        r" actual \w+\((?P<new>[^)]*)\)",
    ),
    (Change.DEVICE, r"tensor '(?P<of>.*)' (?:Tensor )?device index mismatch\D*(?P<old>\d+)\D*(?P<new>\d+)"),
    (Change.TYPE, r"expected type of '(?P<of>.*)' to be a (?P<old>tensor) type.* but found <class '(?P<new>.*)'>"),
    (Change.GLOBAL_STATE, r"GLOBAL_STATE changed: ?(?P<of>.*)"),
    (Change.GLOBAL_STATE, r"___check_(?P<of>global_state|torch_function_mode_stack|current_backend)\(.*"),
    (Change.GLOBAL_STATE, r"utils_device\.(?P<of>CURRENT_DEVICE) == (?P<old>.*)"),
    (Change.TYPE, r"___check_type_id\((?P<of>.*), \d+\)(?:, type=<\w+ '(?P<old>.*)'>)?"),
    (Change.IDENTITY, r"___check_obj_id\((?P<of>.*?)(?:\.__code__)?, \d+\)(?:, type=.*)?"),
    (Change.IDENTITY, r"Cache line invalidated because (?P<of>.*) got deallocated"),
    (Change.LENGTH, r"(?:len|___tuple_iterator_len)\((?P<of>.*)\) [=!]= (?P<old>\d+)"),
    (Change.TYPE, r"(?:\w+Accessor: .* on|getattr failed on source) (?P<of>\S+?)(?:\.__code__)?"),
    (Change.CONSTANT, r"___as_tensor\((?P<of>.*)\)\.item\(\) == (?P<old>.*)"),
    (Change.KEYS, r"list\((?:dict\.keys\()?(?P<of>.*?)(?:\)|\.keys\(\))\)(?:\[\d+\])? == (?P<old>.*)"),
    (Change.KEYS, r"(?:not )?___(?:dict|set)_contains\(.*?, (?P<of>.*)\)|KeyError on (?P<of2>.*)\[.*\]"),
    (Change.ATTRIBUTE, r"(?:not )?hasattr\((?P<of>.*), '\w+'\)(?: == \w+)?"),
    (Change.ALIASING, r"Duplicate tensors? found.*"),
    (Change.SIZE, r"(?P<of>\S+)\.size\(\)\[(?P<dim>\d{1,4})\] == (?P<old>\d+)"),
    (Change.STRIDE, r"(?P<of>\S+)\.stride\(\)\[(?P<dim>\d{1,4})\] == (?P<old>\d+)"),
    (
        Change.CONSTANT,
        r"(?P<of>[A-Za-z_]\S*) (?:==|is) (?P<old>None|True|False|-?[\d.e+-]+|b?['\"(\[{].*"
        r"|torch\.[\w.(\[\], )]+|device\(.*|slice\(.*|range\(.*)",
    ),
    (Change.STRIDE, r".*?(?P<of>[A-Za-z_][\w.'\[\]]*)\.stride\(\)\[(?P<dim>\d{1,4})\].*"),
    (Change.CONDITION, r".*?(?P<of>[A-Za-z_][\w.'\[\]]*)\.size\(\)\[(?P<dim>\d{1,4})\].*"),
    (Change.CONDITION, r"(?:-?\d+ <=? )?(?P<of>[A-Za-z_]\S*) (?:[<>]=?|!=) -?\d+|-?\d+ <=? (?P<of2>[A-Za-z_]\S*)"),
    (Change.ALIASING, r"(?P<of>\S+) is (?!not )\S+"),
    (Change.LENGTH, r"not (?P<of>[A-Za-z_][^\s(]*)(?P<old>)"),
)
_DTYPES = {
    "Float": "float32",
    "Double": "float64",
    "Half": "float16",
    "Long": "int64",
    "Int": "int32",
    "Short": "int16",
    "Char": "int8",
    "Byte": "uint8",
    "ComplexFloat": "complex64",
    "ComplexDouble": "complex128",
}


def _in_users_terms(failure: GuardFailure, *, is_global: bool) -> GuardFailure:
    change, old, new = failure.change, failure.old or "", failure.new or ""
    if change is Change.DTYPE:
        return failure._replace(old=_DTYPES.get(old, old.lower()), new=_DTYPES.get(new, new.lower()))
    if change is Change.REQUIRES_GRAD:
        was = old in ("1", "True", "true")
        return failure._replace(old=str(was), new=str(not was))
    if change is Change.DISPATCH_KEYS:
        before, after = old.split(", "), new.split(", ")
        if before[0] != after[0]:
            return failure._replace(change=Change.DEVICE, old=before[0].lower(), new=after[0].lower())
        lost = " + ".join(key for key in before if key not in after)
        gained = " + ".join(key for key in after if key not in before)
        return failure._replace(old=lost or f"no {gained}", new=gained or f"no {lost}")
    if change is Change.LENGTH:
        return failure._replace(old=old or "0")
    return failure._replace(change=Change.GLOBAL) if change is Change.CONSTANT and is_global else failure


def parse_guard_failure(reason: str, file_ending: Callable[[str], str | None]) -> GuardFailure:
    reason, _, trace = reason.strip().partition("\nUser stack trace:")
    entry = _ENTRY.match(reason)
    check, _, comment = reason[entry.end() if entry else 0 :].partition("  # ")
    hint = _HINT.search(reason[:_LONGEST])
    check = _ADVICE.split(check, 1)[0].strip()
    stack = frames_in(trace) or _commented_place(comment, file_ending)
    failure = GuardFailure(entry[1] if entry else "", check, Change.UNKNOWN, stack=stack)
    if hint:
        failure = failure._replace(hint=hint[hint.lastindex or 0])
    return _classified(failure) if len(check) < _LONGEST else failure


def _commented_place(comment: str, file_ending: Callable[[str], str | None]) -> Stack:
    for source, clipped, line, function in reversed(_ORIGIN.findall("# " + comment[:_LONGEST])):
        file = file_ending(clipped)
        if file and "/_dynamo/" not in file:
            return (Frame(file, int(line), function, source.strip() or None),)
    return ()


def _classified(failure: GuardFailure) -> GuardFailure:
    for change, pattern in _GUARDS:
        # Torch keeps adding advice to the end of what it says about tensors.
        matcher = re.match if pattern.startswith("tensor") else re.fullmatch
        match = matcher(pattern, failure.text, re.DOTALL)
        if match:
            parts = match.groupdict()
            subject = (parts.get("of") or parts.get("of2") or "").strip()
            parsed = failure._replace(
                change=change,
                subject=plain_source(subject),
                dimension=int(parts["dim"]) if parts.get("dim") else None,
                old=parts.get("old"),
                new=parts.get("new"),
            )
            return _in_users_terms(parsed, is_global=subject.startswith("G["))
    return failure
