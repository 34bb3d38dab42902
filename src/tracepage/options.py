"""What the command line or the API asks of a build."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct

from tracepage.inputs.runs import Choice
from tracepage.inputs.source_files import SourceAccess, find_in_place, find_patched, find_under


class Options(Struct, frozen=True, kw_only=True):
    choice: Choice = Choice.RUN
    source_root: Path | None = None
    is_own_log: bool = False
    """Whether this process recorded the logs, in which case the source files that they name may be read."""
    patched_files: dict[str, str] = {}
    """The texts that a trial ran in place of these files, by their real paths."""
    header_html: str = ""

    redact: bool = False
    redact_code: bool = False
    redact_words: tuple[str, ...] = ()

    is_live: bool = False
    """The logs are still being written."""
    earlier_scans: dict[Any, Any] | None = None
    """Kept from one build to the next, so that no chunk is scanned twice."""

    processes: int = 1
    executor: Executor | None = None
    progress: Callable[[int, int], object] = lambda just_read, in_all: None
    """Called with counts of bytes."""

    @property
    def sources(self) -> SourceAccess:
        """A file's text is shown only if the user asked for that, and has not asked to hide code."""
        under_the_root = partial(find_under, self.source_root) if self.source_root else None
        found = partial(find_in_place, otherwise=under_the_root) if self.is_own_log else under_the_root
        finders = found, None if self.redact_code else under_the_root
        return SourceAccess(*(find and partial(find_patched, self.patched_files, find) for find in finders))

    @property
    def redacts(self) -> bool:
        return bool(self.redact or self.redact_code or self.redact_words)
