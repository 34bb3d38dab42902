"""One folder of pages, and how a batch of them is rendered."""

from collections.abc import Sequence

from msgspec import Struct

from tracepage.output.sink import Sink
from tracepage.reporting.engine import frame_of, render, render_in_pieces
from tracepage.urls import Link


class Page(Struct, frozen=True):
    path: str
    template: str
    data: object = None
    """The template's `page`."""
    section: str | None = None
    """The link of the navigation to mark, if that is not the page's own."""
    is_of_the_whole: bool = False
    """Whether the page grows with the log. Such a page is not sent to a worker, and is written in pieces."""


class Site(Struct, frozen=True):
    sink: Sink
    header_html: str = ""
    navigation: list[Link] = []
    folders: tuple[str, ...] = ()
    """The folders that lead to this one from the top of the report."""

    def within(self, folder: str) -> "Site":
        return Site(self.sink.within(folder), self.header_html, folders=(*self.folders, folder))

    @property
    def label(self) -> str:
        return " ".join(folder.strip("/").replace("_", " ") for folder in self.folders)

    @property
    def way_to_the_top(self) -> str:
        return "../" * len(self.folders)


def write_pages(site: Site, pages: Sequence[Page]) -> None:
    frames = {section: frame_of(site, section) for section in {page.section or page.path for page in pages}}
    for page in pages:
        parts = page.template, page.data, frames[page.section or page.path], "../" * page.path.count("/")
        if page.is_of_the_whole:
            with site.sink.open(page.path) as file:
                file.writelines(render_in_pieces(*parts))
        else:
            site.sink.write(page.path, render(*parts))
