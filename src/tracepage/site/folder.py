"""Collects the pages of a folder. It imports the engine late, so that reading can begin without it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tracepage.model.compile import Link
from tracepage.store.sink import Sink


class Page(NamedTuple):
    path: str
    template: str
    context: dict[str, Any]


@dataclass
class Site:
    """The pages of one folder."""

    sink: Sink
    navigation: list[Link] = field(default_factory=list)
    home: str = ""
    """This folder, from the top of the report."""
    label: str = ""
    header_html: str = ""
    pending: list[Page] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._frames: dict[str, tuple[str, str]] = {}

    def within(self, folder: str) -> "Site":
        label = " ".join(filter(None, (self.label, folder.strip("/").replace("_", " "))))
        return Site(self.sink.within(folder), [], self.home + folder, label, self.header_html)

    def _frame(self, section: str) -> tuple[str, str]:
        """What stands before and after the content of every page of a section."""
        if section not in self._frames:
            from tracepage.site.engine import frame_of

            self._frames[section] = frame_of(self, section, "../" * self.home.count("/"))
        return self._frames[section]

    def add(self, path: str, template: str, section: str = "", **context: Any) -> None:
        """Pages are collected first, so that their rendering can be shared between cores."""
        self.pending.append(Page(path, template, context | {"site": self, "frame": self._frame(section or path)}))

    def render(self, pages: list[Page]) -> None:
        from tracepage.site.engine import render

        for path, template, context in pages:
            self.sink.write(path, render(template, context, "../" * path.count("/")))
