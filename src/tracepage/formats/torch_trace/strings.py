"""The string table of one process, and the stacks that cite it."""

from functools import lru_cache
from typing import Any

from tracepage.formats.torch_trace.schemas import FrameFields, typed
from tracepage.model.stack import UNKNOWN_FILE, Frame, Stack

LoggedFrame = tuple[int | str | None, int | None, str, str | None]
"""As a `Frame`, but the file may be an index into a table that an earlier chunk defines."""
LoggedStack = tuple[LoggedFrame, ...]


def parse_stack(metadata: Any, name: str) -> LoggedStack:
    frames = metadata.get(name) if isinstance(metadata, dict) else None
    if not isinstance(frames, list):
        return ()
    try:
        return tuple([_frame(frame["filename"], frame["line"], frame["name"], frame.get("loc")) for frame in frames])
    except (TypeError, KeyError):
        return tuple(_checked(frame) for frame in frames if isinstance(frame, dict))


@lru_cache(maxsize=1024)
def _frame(filename: Any, line: Any, name: Any, loc: Any) -> LoggedFrame:
    return _checked({"filename": filename, "line": line, "name": name, "loc": loc})


def _checked(frame: dict[str, Any]) -> LoggedFrame:
    fields, file = typed(FrameFields, frame), frame.get("filename")
    if not isinstance(file, int | str):
        file = None
    return file, fields.get("line"), fields.get("name", "?"), fields.get("loc") or None


class Strings:
    def __init__(self, parent: "Strings | None") -> None:
        # A forked child cites strings that only its parent's log defines.
        self._texts: dict[int, str] = dict(parent._texts) if parent else {}
        self._is_inherited = bool(parent)
        self._frames: dict[LoggedFrame, Frame] = {}
        self._stacks: dict[Stack, Stack] = parent._stacks if parent else {}

    def define(self, index: int, text: str) -> None:
        if index == 0 and self._is_inherited:
            self._texts.clear()
        self._is_inherited = False
        if self._texts.get(index) != text:
            self._frames.clear()
        self._texts[index] = text

    def file_ending(self, clipped: str) -> str | None:
        """Guard comments clip the start of a path."""
        return next((text for text in self._texts.values() if text.endswith(clipped)), None)

    def stack(self, logged: LoggedStack) -> Stack:
        stack = tuple([self._frames.get(frame) or self._resolved(frame) for frame in logged])
        return self._stacks.setdefault(stack, stack)

    def _resolved(self, logged: LoggedFrame) -> Frame:
        file, line, function, source = logged
        path = self._texts.get(file) if isinstance(file, int) else file
        frame = self._frames[logged] = Frame(path or UNKNOWN_FILE, line, function, source)
        return frame
