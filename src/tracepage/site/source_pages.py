"""The source view and provenance."""

from collections import Counter

from tracepage.analysis.provenance import Kernel, Provenance
from tracepage.analysis.sources import Sources
from tracepage.model.compile import Compile, Link, Records
from tracepage.model.pages import source_page, viewer_page
from tracepage.model.stack import Origin, classify
from tracepage.site.catalog import Catalog
from tracepage.site.folder import Site

SOURCES = "sources.html"
PROVENANCE = "provenance.html"


def write_sources(site: Site, catalog: Catalog, sources: Sources) -> None:
    rows = []
    for file, lines in sources.files.items():
        origin, name = classify(file)
        ordered = sorted(lines.items())
        site.add(
            source_page(file), "source.html", SOURCES, file=file, name=name, lines=ordered, stale=file in sources.stale
        )
        marks = Counter(mark for line in lines.values() for mark in line.marks)
        rows.append((origin is not Origin.USER, -len(marks), name, file, marks))
        catalog.sources[file] = source_page(file)
        catalog.entries.append(("file", name, file, source_page(file)))
    site.add(SOURCES, "sources.html", rows=sorted(rows, key=lambda row: row[:4]))


def write_provenance(
    site: Site, catalog: Catalog, found: dict[Records, list[Provenance]], kernels: list[Kernel]
) -> list[tuple[str, Link]]:
    """Returns the page of each compile that has one, by its key."""
    rows = []
    taken: Counter[str] = Counter()
    for owner, graphs in found.items():
        is_compile = isinstance(owner, Compile)
        folder = owner.id.folder(owner.attempt) if isinstance(owner, Compile) else "-_-_-_-"
        taken[folder] += 1
        page = f"provenance_tracking_{folder}{f'_{taken[folder]}' * (taken[folder] > 1)}.html"
        views = [
            {
                "backward": bool(graph.artifacts[2] and graph.artifacts[2].backward),
                "files": [artifact and artifact.path for artifact in graph.artifacts],
                "sources": [f"{frame.source}  # {frame.where}" for frame in graph.sources],
                "rows": graph.rows,
            }
            for graph in graphs
        ]
        site.add(page, "provenance_graph.html", PROVENANCE, compile=owner if is_compile else None, views=views)
        rows.append((owner if isinstance(owner, Compile) else None, page, len(graphs)))
    site.add(PROVENANCE, "provenance.html", rows=rows, has_code=bool(kernels))
    catalog.entries += [
        (
            "kernel",
            kernel.name,
            kernel.frames[0].where if kernel.frames else "",
            viewer_page(kernel.code.path, kernel.line),
        )
        for kernel in kernels
    ]
    return [(compile.key, Link("Provenance", page)) for compile, page, _ in rows if compile]
