"""The value that a compile was made for. Torch logs only the first guard that failed, and often only its old value."""

import re
from collections.abc import Iterator

from tracepage.model.compile import Compile, text_of
from tracepage.model.payload import Read
from tracepage.model.reasons import Change, GuardFailure
from tracepage.model.shapes import Tensor, plain_source

_TEXT = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_CHECK = re.compile(rf"\+- [A-Z_]+: (?P<of>(?:(?! == |  ).)*)(?P<value> == (?:{_TEXT}|(?!  )[^'\"])*)?")
_THREADS = re.compile(r'"num_threads": ?(\d+)')
_VALUE_IN_A_CHECK = {
    Change.CONSTANT: r"(?:___as_tensor\()?{of}(?:\)\.item\(\))? (?:==|is) (.*)",
    Change.LENGTH: r"len\({of}\) == (\d+)|not {of}()",
}


def value_in(compile: Compile, guard: GuardFailure, read: Read) -> str | None:
    """The value in this compile of the input that the guard is about. None if the log does not tell."""
    if guard.change in (Change.CONSTANT, Change.GLOBAL):
        return _checked(compile, guard.subject, Change.CONSTANT, read) or _of_a_symbol(compile, guard.subject)
    if guard.change is Change.LENGTH:
        return _checked(compile, guard.subject, Change.LENGTH, read) or _number_of_keys(compile, guard.subject, read)
    if guard.change is Change.KEYS:
        return _keys(compile, guard.subject, read)
    if guard.change is Change.GLOBAL_STATE:
        threads = _THREADS.search(text_of(compile.guards, read)) if guard.subject == "num_threads" else None
        return threads[1] if threads else None
    tensor = next((tensor for tensor in compile.inputs if plain_source(tensor.source) == guard.subject), None)
    return _of_a_tensor(tensor, guard) if tensor else None


def _of_a_tensor(tensor: Tensor, guard: GuardFailure) -> str | None:
    numbers = {Change.SIZE: tensor.shape, Change.STRIDE: tensor.stride}.get(guard.change) or ()
    if guard.dimension is not None and guard.dimension < len(numbers):
        return str(numbers[guard.dimension]) if isinstance(numbers[guard.dimension], int) else None
    if guard.change is Change.RANK and tensor.shape is not None:
        return str(len(tensor.shape))
    return tensor.dtype.removeprefix("torch.") if guard.change is Change.DTYPE and tensor.dtype else None


def _of_a_symbol(compile: Compile, subject: str) -> str | None:
    return next((symbol.value for symbol in compile.symbols if plain_source(symbol.source or "") == subject), None)


def _checks_of(compile: Compile, subject: str, read: Read) -> Iterator[str]:
    """Guards run to megabytes, so only the lines with the subject's last name are looked at."""
    names = re.findall(r"[A-Za-z_]\w*", subject)
    text, end = text_of(compile.guards, read), 0
    while names and (found := text.find(names[-1], end)) >= 0:
        end = text.find("\n", found) % (len(text) + 1)
        if check := _CHECK.search(text, text.rfind("\n", 0, found) + 1, end):
            yield plain_source(check["of"]) + (check["value"] or "")


def _checked(compile: Compile, subject: str, change: Change, read: Read) -> str | None:
    pattern = re.compile(_VALUE_IN_A_CHECK[change].format(of=re.escape(subject)))
    for check in _checks_of(compile, subject, read):
        if match := pattern.fullmatch(check):
            return match[match.lastindex or 0] or "0"
    return None


def _listed_keys(compile: Compile, subject: str, read: Read) -> list[str]:
    """All the keys, if the code goes through the whole dictionary."""
    of = re.escape(subject)
    listed = re.compile(rf"list\((?:dict\.keys\()?{of}(?:\)|\.keys\(\))\)(?:\[\d+\])? == \[?(.*?)\]?$")
    return [match[1] for check in _checks_of(compile, subject, read) if (match := listed.match(check))]


def _number_of_keys(compile: Compile, subject: str, read: Read) -> str | None:
    keys = _listed_keys(compile, subject, read)
    return str(re.sub(_TEXT, "", ", ".join(keys)).count(", ") + 1) if keys else None


def _keys(compile: Compile, subject: str, read: Read) -> str | None:
    """The keys that the compiled code depends on, because it lists them or reads an item by each."""
    item = re.compile(rf"(?<![\w.]){re.escape(subject)}\[('[^']*')\]")
    read_by_key = (key for check in _checks_of(compile, subject, read) for key in item.findall(check))
    keys = dict.fromkeys(_listed_keys(compile, subject, read) or read_by_key)
    return f"[{', '.join(keys)}]" if keys else None
