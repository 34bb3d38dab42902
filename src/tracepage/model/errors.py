from collections.abc import Iterator
from contextlib import contextmanager


class TracepageError(Exception):
    """Input or output that cannot be used. The message names the cause, for the person who ran the command."""


class NoLog(Exception):
    """A file holds no log. This is only a notice, as long as another file does hold one."""

    def __init__(self, reason: str, detail: str | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.detail = detail


@contextmanager
def explained(doing: str) -> Iterator[None]:
    """Turns an `OSError` into a message for the user, which says what could not be done."""
    try:
        yield
    except OSError as error:
        raise TracepageError(f"cannot {doing}: {error.strerror or error}.") from error
