"""`compile_directory.json`, as tlparse writes it."""

from collections import defaultdict
from functools import lru_cache

import orjson

from tracepage.model.compile import NO_ID, Compile
from tracepage.model.recording import Recording
from tracepage.output.sink import Sink
from tracepage.reporting import urls

_SUFFIXES = {"cache_hit": "✅", "cache_miss": "❌", "cache_bypass": "❓"}


@lru_cache(maxsize=1024)
def _suffix_of(stem: str) -> str:
    return next((sign for word, sign in _SUFFIXES.items() if word in stem), "")


def write_directory(sink: Sink, recording: Recording) -> None:
    directory: dict[str, dict[str, list[dict[str, object]]]] = defaultdict(lambda: {"artifacts": []})

    def add(label: str, url: str, number: int) -> None:
        name = url.rpartition("/")[2]
        suffix = _suffix_of(name.rpartition("_")[0])
        entry = {"url": url, "name": name, "number": number, "suffix": suffix, "readable_url": None}
        directory[label]["artifacts"].append(entry)

    for owner in recording.owners():
        for artifact in owner.artifacts:
            id = NO_ID if artifact.shelf and not isinstance(owner, Compile) else artifact.id
            add(urls.attempt_label(id, artifact.attempt), urls.artifact_path(artifact), artifact.number)
        if isinstance(owner, Compile):
            add(urls.attempt_label(owner.id, owner.attempt), urls.compile_page(owner), owner.number)
    sink.write("compile_directory.json", orjson.dumps(directory, option=orjson.OPT_INDENT_2))
