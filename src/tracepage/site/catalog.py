"""What the browser needs to know about the whole report: for the search, the viewer and the diffs."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import orjson

from tracepage.model.compile import Artifact
from tracepage.model.finding import Finding
from tracepage.site.stages import describe
from tracepage.store.packs import write_data
from tracepage.store.sink import Sink


@dataclass
class Catalog:
    entries: list[tuple[str, str, str, str]] = field(default_factory=list)
    """Kind, label, note and link."""
    owners: list[dict[str, Any]] = field(default_factory=list)
    about: dict[str, str] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    """Reports inside this one, which the search covers too."""

    def add_findings(self, findings: list[Finding]) -> None:
        self.entries += [
            ("finding", found.title.replace("`", ""), found.place.where if found.place else "", found.home + found.page)
            for found in findings
        ]

    def add_owner(self, title: str, page: str, family: str, artifacts: Iterable[Artifact]) -> None:
        """Owners of one `family` can be compared."""
        files = []
        for artifact in artifacts:
            self.about[artifact.name] = describe(artifact.name)[1]
            files.append((artifact.path, artifact.name, artifact.location, int(artifact.damaged)))
        self.owners.append({"title": title, "page": page, "family": family, "files": files})

    def write(self, sink: Sink) -> None:
        write_data(sink, "catalog", [orjson.dumps(self)])
