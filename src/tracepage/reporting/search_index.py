"""What the browser needs to know about a folder, for the search, the viewer and the diffs: `data/catalog.js`."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

import orjson
from msgspec import Struct
from msgspec.structs import astuple

from tracepage.model.compile import Artifact
from tracepage.model.mapping import in_lazy_batches
from tracepage.output.sink import Sink
from tracepage.reporting.packs import write_data
from tracepage.reporting.pages.findings import FindingCard
from tracepage.reporting.pages.stages import describe, label_of
from tracepage.urls import artifact_path

_ITEMS_AT_A_TIME = 200


class SearchItem(Struct, frozen=True):
    kind: str
    label: str
    note: str
    page: str


class _Owner(Struct, frozen=True):
    title: str
    page: str
    family: str
    pid: int | None
    artifacts: list[Artifact]

    def listed(self, pack_of: Mapping[int, int]) -> dict[str, Any]:
        files = [
            (artifact_path(one), one.name, pack_of[one.number], int(one.damaged), label_of(one))
            for one in self.artifacts
        ]
        return {"title": self.title, "page": self.page, "family": self.family, "pid": self.pid, "files": files}


class SearchIndex:
    def __init__(self, folders: Iterable[str] = ()) -> None:
        """`folders` are reports inside this one, which the search covers too."""
        self._folders = list(folders)
        self._entries: list[SearchItem] = []
        self._many: list[Iterator[SearchItem]] = []
        self._owners: list[_Owner] = []
        self._sources: dict[str, str] = {}

    def add(self, kind: str, label: str, page: str, *, note: str = "") -> None:
        self._entries.append(SearchItem(kind, label, note, page))

    def add_many(self, entries: Iterator[SearchItem]) -> None:
        """Adds entries that are made only as they are written, and so are never all in memory."""
        self._many.append(entries)

    def add_findings(self, cards: Iterable[FindingCard]) -> None:
        for card in cards:
            facts = (card.place.where, (card.place.source or "").strip()) if card.place else ()
            self.add("finding", card.plain_title, card.page, note=" · ".join(filter(None, facts)))

    def add_source(self, name: str, file: str, page: str) -> None:
        self._sources[file] = page
        self.add("file", name, page, note=file)

    def add_artifacts(
        self, artifacts: list[Artifact], *, title: str, page: str, family: str = "", pid: int | None = None
    ) -> None:
        """Adds the artifacts of one compile or graph. The viewer can compare those that have the same `family`."""
        self._owners.append(_Owner(title, page, family, pid, artifacts))

    def write(self, sink: Sink, pack_of: Mapping[int, int]) -> None:
        """`pack_of` gives the pack that holds each artifact, by the artifact's number."""
        write_data(sink, "catalog", self._json(pack_of))

    def _json(self, pack_of: Mapping[int, int]) -> Iterator[bytes]:
        """The catalog's JSON in pieces, since the files of a large log would take tens of megabytes."""
        names = (artifact.name for owner in self._owners for artifact in owner.artifacts)
        about = {name: describe(name).about for name in names}
        yield orjson.dumps({"about": about, "sources": self._sources, "folders": self._folders}).removesuffix(b"}")
        yield b',"entries":'
        yield from _array(map(astuple, chain(self._entries, *self._many)))
        yield b',"owners":'
        yield from _array(owner.listed(pack_of) for owner in self._owners)
        yield b"}"


def _array(items: Iterator[object]) -> Iterator[bytes]:
    yield b"["
    for position, batch in enumerate(in_lazy_batches(items, _ITEMS_AT_A_TIME)):
        yield (b"," if position else b"") + orjson.dumps(batch)[1:-1]
    yield b"]"
