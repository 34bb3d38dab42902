"""What the pipeline lends a reader."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from tracepage.store.artifacts import Store


class Tap(Protocol):
    """Sees each TORCH_TRACE record as it goes by, to write the files that repeat the log."""

    def string(self, process: object, index: int, text: str) -> None: ...
    def event(self, payload: bytes) -> None: ...
    def record(self, process: object, prefix: tuple[bytes, ...], envelope: bytes, payload_file: str | None) -> None: ...


class Tools(NamedTuple):
    store: Store
    tap: Tap | None
    detach: Callable[[Callable[[], Iterable[Any]]], AbstractContextManager[Iterable[Any]]]
    """Gives what `work` gives, which may run in another process. It may use the store, and change nothing else."""
