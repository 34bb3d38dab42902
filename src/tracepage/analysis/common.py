"""What the questions share."""

import re
from collections.abc import Iterable, Sequence

from tracepage.model.compile import Compile, Records
from tracepage.model.stack import Frame, Origin, Stack, user_frame


def stack_of(owner: Records) -> Stack:
    return owner.stack if isinstance(owner, Compile) else ()


def place_of(owner: Records, *causes: Stack) -> Frame | None:
    """The innermost place in the user's code that is tied to the cause, else the compiled function."""
    return user_frame(*causes, stack_of(owner)) or (owner.place if isinstance(owner, Compile) else None)


def keys_of(owners: Iterable[Records]) -> list[str]:
    return list(dict.fromkeys(owner.key for owner in owners if isinstance(owner, Compile)))


def total(seconds: Iterable[float | None]) -> float | None:
    known = [part for part in seconds if part is not None]
    return round(sum(known), 6) if known else None


def identity_of(frame: Frame | None) -> tuple[str, ...]:
    """A place without its folder or line, so that it matches in another checkout and after edits above it."""
    if frame is None:
        return ()
    file = re.sub(r"(?<=>)\.\d+$|(?<=ipython-input)-.*", "", frame.short_file)
    return file, frame.plain_function, (frame.source or "").strip()


def function_identity(owner: Records) -> tuple[object, ...]:
    return owner.function_key if isinstance(owner, Compile) else ()


def name_of(owner: Records) -> str:
    """The function as the subject of a sentence. A library's wrapper says little without its package."""
    if not isinstance(owner, Compile):
        return "Export"
    if not (place := owner.place):
        return owner.title.capitalize()
    resumed = f" (resumed at line {place.resumes[1]})" if place.resumes else ""
    is_foreign = place.origin is not Origin.USER and "/" in place.short_file
    return f"`{'.'.join(filter(None, (owner.class_name, place.plain_function)))}`{resumed}" + (
        f" in {place.short_file.partition('/')[0]}" if is_foreign else ""
    )


def first_match(table: Sequence[tuple[str, str]], text: str, default: str = "") -> str:
    return next((answer for pattern, answer in table if re.search(pattern, text)), default)
