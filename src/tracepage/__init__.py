"""Turns torch.compile logs into a report: what happened, at which line, what it cost and what to do."""

from typing import TYPE_CHECKING

from tracepage.model.errors import TracepageError
from tracepage.model.version import __version__

if TYPE_CHECKING:
    from tracepage.api import Run, load, report
else:

    def __getattr__(name: str) -> object:
        # The API is imported on first use, so that `tracepage --help` starts at once.
        if name not in __all__:
            raise AttributeError(f"module 'tracepage' has no attribute {name!r}")
        from tracepage import api

        return getattr(api, name)


__all__ = ["Run", "TracepageError", "__version__", "load", "report"]
