"""Artifacts and other text for the browser. A page opened from disk cannot fetch, so it loads text as a script."""

from collections.abc import Iterable
from typing import BinaryIO

from tracepage.inputs.payloads import read_each
from tracepage.model.compile import Artifact
from tracepage.output.sink import Sink
from tracepage.redaction.words import WordRedactor
from tracepage.urls import artifact_path

PACK_BYTES = 2_000_000


def _literal(data: bytes) -> bytes:
    # A template literal needs no decoding, and each search for one byte costs next to nothing.
    return data.replace(b"\\", b"\\\\").replace(b"`", b"\\`").replace(b"$", b"\\$").replace(b"\r", b"\\r")


def _entry(file: BinaryIO, name: str, pieces: Iterable[bytes]) -> None:
    file.write(b"tracepage.receive(`%b`, `" % _literal(name.encode()))
    file.writelines(map(_literal, pieces))
    file.write(b"`);\n")


def write_data(sink: Sink, name: str, pieces: Iterable[bytes]) -> None:
    """Write the text that a page gets from `tracepage.data(name)`."""
    with sink.open(f"data/{name}.js") as file:
        _entry(file, name, pieces)


def into_packs(artifacts: Iterable[Artifact]) -> list[list[Artifact]]:
    """Groups the artifacts into packs of a few megabytes, in the order of the log."""
    packs: list[list[Artifact]] = []
    room = 0
    for artifact in sorted(artifacts, key=lambda artifact: artifact.number):
        if not packs or artifact.size > room:
            packs.append([])
            room = PACK_BYTES
        packs[-1].append(artifact)
        room -= artifact.size
    return packs


def write_pack(sink: Sink, number: int, artifacts: list[Artifact], cleaner: WordRedactor | None) -> None:
    """Copy each payload from the log to its path, and into the pack."""
    with sink.open(f"data/pack-{number}.js") as pack:
        payloads = read_each(artifact.payload for artifact in artifacts)
        for path, logged in zip(map(artifact_path, artifacts), payloads, strict=True):
            data = cleaner.payload(logged) if cleaner else logged
            sink.write(path, data)
            _entry(pack, path, [data])
