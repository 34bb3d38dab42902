"""What a format other than TORCH_TRACE adds to a rank's report, in terms that the rest of the program knows."""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, NamedTuple

from msgspec import Struct

from tracepage.model.compile import Artifact
from tracepage.model.stack import Frame, Stack
from tracepage.model.text import Public


class Count(NamedTuple):
    field: Public
    """Its name in `summary.json`."""
    label: Public
    value: int | None


class GraphOutline(Struct, frozen=True):
    hash: Public
    instructions: int | None
    artifact: Artifact | None


class Outline(NamedTuple):
    """What is needed of a section beyond its own pages."""

    name: Public
    label: Public
    counts: list[Count]
    graphs: list[GraphOutline] | None
    """None for a format that has none."""


class GraphPage(Struct, frozen=True):
    hash: Public
    name: str | None
    place: Frame | None
    compile: Public | None
    """The key of the compile that it came from."""
    sources: Iterable[Frame]
    content: Any
    """For the section's `graph.html`."""


class TraceStep(Struct, frozen=True):
    """A step of a log that has no clock, so that order stands in for time."""

    name: str
    position: int
    length: int
    facts: dict[str, Any]
    has_link: bool
    graph: Public | None = None
    """It links to this graph's page, and not to the section's."""


class Section(Struct):
    """A format's analysis. Its templates are `page.html`, `overview.html` and `graph.html` in `templates/<name>/`.

    A subclass keeps its data in fields, where redaction sees it. Its methods only present those.
    """

    name: ClassVar[Public]
    label: ClassVar[Public]
    """The section's name in the navigation."""
    track: ClassVar[str]
    """The name of its track in the timeline."""

    def outline(self) -> Outline:
        raise NotImplementedError

    def trace_steps(self) -> tuple[int, Iterator[TraceStep]]:
        """Returns the number of steps in the timeline, and the steps."""
        raise NotImplementedError

    def graph_pages(self) -> Iterable[GraphPage]:
        return ()

    def stacks(self) -> Iterable[Stack]:
        """The stacks that the section's pages show, so that the source view has their lines."""
        return ()

    def search_terms(self) -> Iterable[tuple[str, str]]:
        """Pairs such as ("op", "aten::add"). Each leads to the section's page with that in its state."""
        return ()

    def browser_data(self) -> object:
        """What its page's script gets from `data(name)`."""
        return None
