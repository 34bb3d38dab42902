"""Turns torch.compile logs into a report: what happened, at which line, what it cost and what to do."""

import importlib
from typing import TYPE_CHECKING

from tracepage.model.errors import TracepageError
from tracepage.model.version import __version__

if TYPE_CHECKING:
    from tracepage.api import Run, load, report
    from tracepage.capturing import capture
else:

    def __getattr__(name: str) -> object:
        # The API is imported on first use, so that `tracepage --help` starts at once.
        if name not in __all__:
            raise AttributeError(f"module 'tracepage' has no attribute {name!r}")
        return getattr(importlib.import_module("tracepage.capturing" if name == "capture" else "tracepage.api"), name)


__all__ = ["Run", "TracepageError", "__version__", "capture", "load", "report"]
