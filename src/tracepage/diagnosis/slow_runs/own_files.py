"""Which frames of a profile are the user's. A profile shortens every path to the part after its entry of `sys.path`."""

from pathlib import PurePosixPath

from tracepage.model.recording import Recording
from tracepage.model.stack import Frame, Origin, Stack


class OwnFiles:
    def __init__(self, recording: Recording) -> None:
        frames = (frame for compile in recording.compiles for frame in compile.stack if frame.origin is Origin.USER)
        self._logged = {frame.file: _path(frame.file) for frame in frames}
        self._folders = {path.parent.name for path in self._logged.values()}
        self._files: dict[str, str | None] = {}

    def function_in(self, stack: Stack) -> Frame | None:
        """The innermost of the user's. A comprehension or a lambda counts as the function around it."""
        for frame in reversed(stack):
            if frame.file not in self._files:
                self._files[frame.file] = self._own_path(frame)
            if (file := self._files[frame.file]) and (frame.function == "<module>" or frame.function[:1] != "<"):
                return frame._replace(file=file)
        return None

    def _own_path(self, frame: Frame) -> str | None:
        parts = _path(frame.file).parts
        for file, path in self._logged.items():
            if path.parts[-len(parts) :] == parts:
                return file
        # A library is a package, so a file that stands alone lies beside the script.
        return frame.file if len(parts) == 1 or parts[0] in self._folders else None


def _path(file: str) -> PurePosixPath:
    return PurePosixPath(file.replace("\\", "/"))
