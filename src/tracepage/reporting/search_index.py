"""What the browser needs to know about a folder, for the search, the viewer and the diffs: `data/catalog.js`."""

from collections.abc import Iterable, Mapping
from typing import Any

import orjson
from msgspec import Struct

from tracepage.model.compile import Artifact
from tracepage.output.sink import Sink
from tracepage.reporting.packs import write_data
from tracepage.reporting.pages.findings import FindingCard
from tracepage.reporting.pages.stages import describe, label_of
from tracepage.reporting.urls import artifact_path


class _Owner(Struct, frozen=True):
    title: str
    page: str
    family: str
    pid: int | None
    artifacts: list[Artifact]


class SearchIndex:
    def __init__(self, folders: Iterable[str] = ()) -> None:
        """`folders` are reports inside this one, which the search covers too."""
        self._folders = list(folders)
        self._entries: list[tuple[str, str, str, str]] = []
        self._owners: list[_Owner] = []
        self._sources: dict[str, str] = {}

    def add(self, kind: str, label: str, page: str, *, note: str = "") -> None:
        self._entries.append((kind, label, note, page))

    def add_findings(self, cards: Iterable[FindingCard]) -> None:
        for card in cards:
            self.add("finding", card.plain_title, card.page, note=card.place.where if card.place else "")

    def add_source(self, name: str, file: str, page: str) -> None:
        self._sources[file] = page
        self.add("file", name, page, note=file)

    def add_artifacts(
        self, artifacts: list[Artifact], *, title: str, page: str, family: str = "", pid: int | None = None
    ) -> None:
        """Those of owners in one `family` can be compared."""
        self._owners.append(_Owner(title, page, family, pid, artifacts))

    def write(self, sink: Sink, pack_of: Mapping[int, int]) -> None:
        """`pack_of` is by the number of the artifact."""

        def listed(owner: _Owner) -> dict[str, Any]:
            files = [
                (
                    artifact_path(artifact),
                    artifact.name,
                    pack_of[artifact.number],
                    int(artifact.damaged),
                    label_of(artifact),
                )
                for artifact in owner.artifacts
            ]
            return {"title": owner.title, "page": owner.page, "family": owner.family, "pid": owner.pid, "files": files}

        names = (artifact.name for owner in self._owners for artifact in owner.artifacts)
        content = {
            "entries": self._entries,
            "owners": list(map(listed, self._owners)),
            "about": {name: describe(name).about for name in names},
            "sources": self._sources,
            "folders": self._folders,
        }
        write_data(sink, "catalog", [orjson.dumps(content)])
