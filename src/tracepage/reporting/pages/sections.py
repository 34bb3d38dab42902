"""The pages of a format other than TORCH_TRACE, from its own templates."""

from tracepage import urls
from tracepage.model.sections import Outline, Section
from tracepage.reporting.search_index import SearchIndex
from tracepage.reporting.site import Page


def section_pages(section: Section, outline: Outline, index: SearchIndex) -> list[Page]:
    name, main = section.name, urls.section_page(section.name)
    pages = [Page(main, f"{name}/page.html", section, is_of_the_whole=True)]
    for graph, outlined in zip(section.graph_pages(), outline.graphs or (), strict=True):
        path, title = urls.graph_page(name, graph.hash), f"Graph {graph.hash[:8]}"
        where = graph.place.where if graph.place else ""
        pages.append(Page(path, f"{name}/graph.html", graph.content, section=main))
        index.add("graph", f"{title} {graph.name or ''}", path, note=f"{graph.hash} {where}")
        if outlined.artifact:
            index.add_artifacts([outlined.artifact], title=title, page=path, family=where or name)
    for kind, term in section.search_terms():
        index.add(kind, term, urls.section_page(name, kind, term))
    return pages


def graph_links(section: Section) -> list[tuple[str, urls.Link]]:
    """For the pages of the compiles, by their keys."""
    return [
        (graph.compile, urls.Link(f"{section.label} graph {graph.hash[:8]}", urls.graph_page(section.name, graph.hash)))
        for graph in section.graph_pages()
        if graph.compile
    ]
