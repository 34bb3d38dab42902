"""The user's files with any choice of the cures that were tried, so that cures can be joined and taken out again.

Every line that a file ever had is kept, with the cures that add it and those that remove it.
"""

from collections.abc import Set as AbstractSet
from difflib import SequenceMatcher
from pathlib import Path

from msgspec import Struct

from tracepage.source_code.files import File, lines_of
from tracepage.source_code.patches import Patch

EditNumbers = AbstractSet[int]
"""The numbers of the edits that are applied."""


class _Line(Struct, eq=False):
    text: str
    number: int | None = None
    """The line's number in the file on disk. None for a line that an edit added."""
    added_by: set[int] = set()
    removed_by: set[int] = set()

    def is_in(self, choice: EditNumbers) -> bool:
        return (self.number is not None or not self.added_by.isdisjoint(choice)) and self.removed_by.isdisjoint(choice)


class Drafts:
    def __init__(self) -> None:
        self._lines: dict[Path, list[_Line]] = {}
        self._originals: dict[Path, File] = {}
        self._edits = 0

    def add(self, patch: Patch, base: EditNumbers) -> int:
        """Records a patch that was made with the edits of `base` applied, and returns its number as an edit."""
        self._edits += 1
        for file, text in patch.texts.items():
            if file.path not in self._lines:
                self._originals[file.path] = file
                self._lines[file.path] = [_Line(line, number) for number, line in enumerate(file.lines, 1)]
            self._add_to(self._lines[file.path], lines_of(text), base)
        return self._edits

    def _add_to(self, lines: list[_Line], new: list[str], base: EditNumbers) -> None:
        old = [line for line in lines if line.is_in(base)]
        matcher = SequenceMatcher(None, [line.text for line in old], new, autojunk=False)
        for kind, start, end, new_start, new_end in matcher.get_opcodes():
            if kind == "equal":
                continue
            for line in old[start:end]:
                line.removed_by.add(self._edits)
            gap_start = lines.index(old[end - 1]) + 1 if end else 0
            gap_end = lines.index(old[end]) if end < len(old) else len(lines)
            self._share_imports(old, "".join(new[new_start:new_end]))
            self._insert(lines, new[new_start:new_end], gap_start, gap_end, base)

    def _share_imports(self, lines: list[_Line], text: str) -> None:
        """An import that an earlier cure added must stay if that cure goes and this one uses it."""
        for line in lines:
            if line.added_by and line.text.startswith("import ") and f"{line.text.split()[1]}." in text:
                line.added_by.add(self._edits)

    def _insert(self, lines: list[_Line], texts: list[str], start: int, end: int, base: EditNumbers) -> None:
        """Two cures that both begin with a blank line or an import at one place share those lines."""
        for text in texts:
            is_shared = not text.strip() or text.startswith("import ")
            of_others = (at for at in range(start, end) if lines[at].added_by and lines[at].removed_by.isdisjoint(base))
            alike = (at for at in of_others if is_shared and lines[at].text == text)
            if (at := next(alike, None)) is None:
                at = start if is_shared else end
                lines.insert(at, _Line(text))
                end += 1
            lines[at].added_by.add(self._edits)
            start = at + 1

    def fit_together(self, choice: EditNumbers) -> bool:
        """Whether no two of these edits change the same line, and none changes a line that an omitted edit added."""
        changed = (line for lines in self._lines.values() for line in lines if not line.removed_by.isdisjoint(choice))
        return all(len(line.removed_by & choice) == 1 and (line.number or line.added_by & choice) for line in changed)

    def patch(self, choice: EditNumbers) -> Patch:
        texts = {
            path: "".join(line.text for line in lines if line.is_in(choice)) for path, lines in self._lines.items()
        }
        return Patch(
            {self._originals[path]: text for path, text in texts.items() if text != self._originals[path].text}
        )

    def files(self, choice: EditNumbers) -> dict[str, str]:
        return {str(file.path): text for file, text in self.patch(choice).texts.items()}

    def line_on_disk(self, path: str, line: int, choice: EditNumbers) -> int:
        """Turns a line number of the patched file into one of the file on disk.

        An added line gets the number of the nearest original line above it.
        """
        shown = [one for one in self._lines.get(Path(path).resolve(), ()) if one.is_in(choice)]
        return next((one.number for one in reversed(shown[:line]) if one.number), 0) if shown else line
