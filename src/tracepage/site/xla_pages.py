"""The pages of a PyTorch/XLA run."""

from collections import defaultdict

from tracepage.analysis.xla.cuts import Site as Line
from tracepage.analysis.xla.cuts import cuts_of, join_compiles, picture_of, sites_of
from tracepage.model.compile import Link
from tracepage.model.pages import XLA, graph_page
from tracepage.model.recording import Recording
from tracepage.model.xla import XlaRun
from tracepage.site.catalog import Catalog
from tracepage.site.folder import Site


class XlaPages:
    def __init__(self, recording: Recording, run: XlaRun) -> None:
        cuts = cuts_of(run)
        self.run = run
        self.picture = picture_of(cuts)
        self.lines = sites_of(cuts)
        self.joined = join_compiles(recording, cuts)

    def compile_links(self) -> list[tuple[str, Link]]:
        """For the pages of the compiles, by their keys."""
        return [(compile.key, Link(f"XLA graph {key[:8]}", graph_page(key))) for key, compile in self.joined.items()]

    def write(self, site: Site, catalog: Catalog) -> None:
        lines_of: dict[str, list[tuple[Line, str | None]]] = defaultdict(list)
        for line in self.lines:
            for earlier, key in zip([None, *line.graphs], line.graphs, strict=False):
                lines_of[key].append((line, earlier))
        runs = {key: sum(line.graphs[key] for line, _ in lines_of[key]) for key in self.run.graphs}
        site.add(XLA, "xla.html", xla=self, lines_of=lines_of, runs=runs)
        for key, graph in self.run.graphs.items():
            page, title, lines = graph_page(key), f"Graph {key[:8]}", lines_of[key]
            site.add(
                page,
                "xla_graph.html",
                XLA,
                graph=graph,
                lines=lines,
                graphs=self.run.graphs,
                compile=self.joined.get(key),
            )
            place = lines[0][0].place if lines else None
            catalog.entries.append(
                ("graph", f"{title} {graph.name or ''}", f"{key} {place.where if place else ''}", page)
            )
            if graph.artifact:
                catalog.add_owner(title, page, place.where if place else "xla", [graph.artifact])
