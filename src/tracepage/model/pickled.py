"""A value that can travel between processes, and wait in memory, without being unpacked."""

import pickle
import sys
from typing import Generic, TypeVar, cast

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["Pickled", "zstd"]

Content = TypeVar("Content")


class Pickled(Generic[Content]):
    """When sealed, the value is held as compressed bytes, so that one process can hold those of a thousand ranks."""

    __slots__ = ("_content", "is_sealed")

    def __init__(self, content: Content, *, sealed: bool = True) -> None:
        self.is_sealed = sealed
        self._content = zstd.compress(pickle.dumps(content, pickle.HIGHEST_PROTOCOL)) if sealed else content

    def open(self) -> Content:
        """Returns the value. If it is sealed, each call gives a new copy."""
        content = pickle.loads(zstd.decompress(cast(bytes, self._content))) if self.is_sealed else self._content
        return cast(Content, content)
