"""The string table of one process, and the stacks that cite it."""

from typing import Any

from tracepage.model.stack import UNKNOWN_FILE, Frame, Stack
from tracepage.readers.torch_trace.schemas import FrameFields, typed


class Strings:
    def __init__(self, stacks: dict[Stack, Stack], parent: "Strings | None") -> None:
        # A forked child cites strings that only its parent's log defines.
        self._texts: dict[int, str] = dict(parent._texts) if parent else {}
        self._inherited = bool(parent)
        self._frames: dict[tuple[Any, ...], Frame] = {}
        self._stacks = stacks

    def define(self, index: int, text: str) -> None:
        if index == 0 and self._inherited:
            self._texts.clear()
        self._inherited = False
        if index in self._texts:
            self._frames.clear()
        self._texts[index] = text

    def file_ending(self, clipped: str) -> str | None:
        """Guard comments clip the start of a path."""
        return next((text for text in self._texts.values() if text.endswith(clipped)), None)

    def intern(self, stack: Stack) -> Stack:
        return self._stacks.setdefault(stack, stack)

    def stack(self, frames: Any) -> Stack:
        if not isinstance(frames, list):
            return ()
        known = self._frames
        try:
            stack = [
                known.get(key := (frame["filename"], frame["line"], frame["name"], frame.get("loc")))
                or self._frame(frame, key)
                for frame in frames
            ]
        except (TypeError, KeyError):
            stack = [self._frame(frame, None) for frame in frames if isinstance(frame, dict)]
        return self.intern(tuple(stack))

    def _frame(self, logged: dict[str, Any], key: tuple[Any, ...] | None) -> Frame:
        fields, file = typed(FrameFields, logged), logged.get("filename")
        file = self._texts.get(file) if isinstance(file, int) else file if isinstance(file, str) else None
        frame = Frame(file or UNKNOWN_FILE, fields.get("line"), fields.get("name", "?"), fields.get("loc") or None)
        if key and file:
            self._frames[key] = frame
        return frame
