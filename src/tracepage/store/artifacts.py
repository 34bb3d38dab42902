"""Three stores: into the report, into a temporary file, and nowhere."""

import tempfile
from collections.abc import Callable

from tracepage.model.compile import Artifact
from tracepage.store.packs import Packs
from tracepage.store.sink import Sink, safe_name


class Store:
    """Hands out handles and keeps nothing."""

    def __init__(self) -> None:
        self._numbers = 0

    def next_number(self) -> int:
        self._numbers += 1
        return self._numbers - 1

    def put(self, folder: str, name: str, suffix: str, data: bytes, stem: str | None = None) -> Artifact:
        number = self.next_number()
        path = f"{folder}/{safe_name(stem or name)}_{number}{suffix}"
        return Artifact(name, path, number, len(data), self._keep(path, data))

    def _keep(self, path: str, data: bytes) -> int:
        return 0

    def get(self, artifact: Artifact) -> bytes:
        return b""

    def text(self, artifact: Artifact | None) -> str:
        return self.get(artifact).decode(errors="replace") if artifact else ""

    def hand_over(self) -> tuple[int, int]:
        """Write out what is buffered, and say where another process is to go on."""
        return self._numbers, 0

    def take_over(self, position: tuple[int, int]) -> None:
        self._numbers = position[0]

    def close(self) -> None:
        pass


class SpoolStore(Store):
    def __init__(self) -> None:
        super().__init__()
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed in close)

    def _keep(self, path: str, data: bytes) -> int:
        offset = self._file.seek(0, 2)
        self._file.write(data)
        self._file.flush()
        return offset

    def get(self, artifact: Artifact) -> bytes:
        self._file.seek(artifact.location)
        return self._file.read(artifact.size)

    def close(self) -> None:
        self._file.close()


class ReportStore(Store):
    """Its files are the report's artifact files. File names and payloads pass through `clean` first."""

    def __init__(self, sink: Sink, clean: Callable[[bytes], bytes] | None = None) -> None:
        super().__init__()
        self._sink = sink
        self._packs = Packs(sink)
        self._clean = clean

    def put(self, folder: str, name: str, suffix: str, data: bytes, stem: str | None = None) -> Artifact:
        if self._clean:
            stem, data = self._clean((stem or name).encode()).decode(), self._clean(data)
        return super().put(folder, name, suffix, data, stem)

    def _keep(self, path: str, data: bytes) -> int:
        self._sink.write(path, data)
        return self._packs.add(path, data)

    def get(self, artifact: Artifact) -> bytes:
        return self._sink.read(artifact.path)

    def hand_over(self) -> tuple[int, int]:
        self._packs.close()
        return self._numbers, self._packs.number

    def take_over(self, position: tuple[int, int]) -> None:
        self._numbers, self._packs.number = position

    def close(self) -> None:
        self._packs.close()
