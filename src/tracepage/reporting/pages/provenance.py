"""The pages that set source lines, graph nodes and generated code side by side."""

from collections import Counter, defaultdict
from typing import Any

from msgspec import Struct

from tracepage import urls
from tracepage.model.analysis import Details, Rank
from tracepage.model.compile import NO_ID, CompileSummary
from tracepage.model.sources import Provenance
from tracepage.reporting.pages.common import Chip, chip_of
from tracepage.reporting.site import Page


class ProvenancePage(Struct, frozen=True):
    compile: Chip | None
    views: list[dict[str, Any]]
    """For the page's script."""


class ProvenanceRow(Struct, frozen=True):
    compile: Chip | None
    page: str
    graphs: int


class ProvenanceList(Struct, frozen=True):
    rows: list[ProvenanceRow]
    has_code: bool


def provenance_pages(rank: Rank, details: Details) -> tuple[list[Page], list[tuple[str, urls.Link]]]:
    """The provenance pages, and a link for each compile that has one, with the compile's key."""
    by_owner: dict[CompileSummary | None, list[Provenance]] = defaultdict(list)
    compiles: dict[str | None, CompileSummary] = {compile.key: compile for compile in rank.compiles}
    for provenance in details.provenance:
        by_owner[compiles.get(provenance.compile)].append(provenance)

    pages, rows, links = [], [], []
    seen: Counter[str] = Counter()
    for owner, graphs in by_owner.items():
        name = urls.attempt_folder(owner.id, owner.attempt) if owner else urls.attempt_folder(NO_ID, None)
        seen[name] += 1
        path = urls.provenance_page(name, seen[name])
        chip = chip_of(owner) if owner else None
        data = ProvenancePage(chip, list(map(_view, graphs)))
        pages.append(Page(path, "provenance_graph.html", data, section=urls.PROVENANCE))
        rows.append(ProvenanceRow(chip, path, len(graphs)))
        if owner:
            links.append((str(owner.key), urls.Link("Provenance", path)))
    pages.append(Page(urls.PROVENANCE, "provenance.html", ProvenanceList(rows, has_code=bool(rank.kernels))))
    return pages, links


def _view(provenance: Provenance) -> dict[str, Any]:
    artifacts = provenance.pre_grad, provenance.post_grad, provenance.code
    return {
        "backward": provenance.code.backward,
        "files": [urls.artifact_path(artifact) if artifact else None for artifact in artifacts],
        "sources": [f"{frame.source}  # {frame.where}" for frame in provenance.sources],
        "rows": provenance.rows,
    }
