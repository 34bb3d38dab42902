"""The pages of a format other than TORCH_TRACE, from its own templates."""

from tracepage import urls
from tracepage.model.sections import GraphPage, Outline, Section
from tracepage.reporting.search_index import SearchIndex, SearchItem
from tracepage.reporting.site import Page


def section_pages(section: Section, outline: Outline, index: SearchIndex) -> list[Page]:
    name, main = section.name, urls.section_page(section.name)
    pages = [Page(main, f"{name}/page.html", section, is_of_the_whole=True)]
    template = f"{name}/graph.html"
    for graph, outlined in zip(section.graph_pages(), outline.graphs or (), strict=True):
        path = urls.graph_page(name, graph.hash)
        pages.append(Page(path, template, graph.content, section=main))
        if outlined.artifact:
            index.add_artifacts([outlined.artifact], title=_title_of(graph), page=path, family=_where(graph) or name)
    index.add_many(_entry_of(graph, name) for graph in section.graph_pages())
    for kind, term in section.search_terms():
        index.add(kind, term, urls.section_page(name, kind, term))
    return pages


def _title_of(graph: GraphPage) -> str:
    return f"Graph {graph.hash[:8]}"


def _where(graph: GraphPage) -> str:
    return graph.place.where if graph.place else ""


def _entry_of(graph: GraphPage, section: str) -> SearchItem:
    label, note = f"{_title_of(graph)} {graph.name or ''}", f"{graph.hash} {_where(graph)}"
    return SearchItem("graph", label, note, urls.graph_page(section, graph.hash))


def graph_links(section: Section) -> list[tuple[str, urls.Link]]:
    """Links to the section's graphs for the pages of the compiles, each with its compile's key."""
    return [
        (graph.compile, urls.Link(f"{section.label} graph {graph.hash[:8]}", urls.graph_page(section.name, graph.hash)))
        for graph in section.graph_pages()
        if graph.compile
    ]
