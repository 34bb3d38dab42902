"""`compile_directory.json`, as tlparse writes it."""

from collections import defaultdict
from functools import lru_cache

import orjson

from tracepage import urls
from tracepage.model.compile import NO_ID, Artifact, Compile
from tracepage.model.recording import Recording
from tracepage.output.sink import Sink

_SUFFIXES = {"cache_hit": "✅", "cache_miss": "❌", "cache_bypass": "❓"}


@lru_cache(maxsize=1024)
def _suffix_of(stem: str) -> str:
    return next((sign for word, sign in _SUFFIXES.items() if word in stem), "")


def _entry(file: Artifact | Compile) -> dict[str, object]:
    url = urls.compile_page(file) if isinstance(file, Compile) else urls.artifact_path(file)
    name = url.rpartition("/")[2]
    suffix = _suffix_of(name.rpartition("_")[0])
    return {"url": url, "name": name, "number": file.number, "suffix": suffix, "readable_url": None}


def _files_by_label(recording: Recording) -> dict[str, list[Artifact | Compile]]:
    files: dict[str, list[Artifact | Compile]] = defaultdict(list)
    for owner in recording.owners():
        for artifact in owner.artifacts:
            id = NO_ID if artifact.shelf and not isinstance(owner, Compile) else artifact.id
            files[urls.attempt_label(id, artifact.attempt)].append(artifact)
        if isinstance(owner, Compile):
            files[urls.attempt_label(owner.id, owner.attempt)].append(owner)
    return files


def write_directory(sink: Sink, recording: Recording) -> None:
    """Writes the file one compile id at a time, since the entries of a large log would take tens of megabytes."""
    with sink.open("compile_directory.json") as directory:
        directory.write(b"{")
        for position, (label, files) in enumerate(_files_by_label(recording).items()):
            alone = orjson.dumps({label: {"artifacts": list(map(_entry, files))}}, option=orjson.OPT_INDENT_2)
            directory.write(b"," if position else b"")
            directory.write(alone.removeprefix(b"{").removesuffix(b"\n}"))
        directory.write(b"\n}")
