"""The pages of compiles and functions."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from tracepage import urls
from tracepage.compiles.names import function_of_all
from tracepage.compiles.titles import label_of, title_of
from tracepage.model.analysis import Family
from tracepage.model.compile import Artifact, Compile, Metrics, Occasion, Records
from tracepage.reporting.pages.common import Chip, PhaseShare, chip_of, shares_of
from tracepage.reporting.pages.findings import FindingCard, Findings
from tracepage.reporting.pages.kernels import KernelTable
from tracepage.reporting.pages.lineup import line_up
from tracepage.reporting.pages.stages import FileGroup, in_pipeline_order, skipped_by_caches
from tracepage.reporting.search_index import SearchIndex
from tracepage.reporting.site import Page

_MOST_RELATED = 12
_COMPARED = ("dynamo_output_graph", "dynamo_cpp_guards_str")


class MetricsListing(NamedTuple):
    label: str
    text: str


def listings_of(owner: Records) -> list[MetricsListing]:
    labelled = {
        "All metrics": owner.forward,
        "All backward metrics": owner.backward,
        "All run-time metrics": owner.runtime,
    }
    return [MetricsListing(label, metrics.listing) for label, records in labelled.items() for metrics in records]


class CompilePage(Struct, kw_only=True):
    """The data of one compile's page. Its properties are worked out by the worker that renders it."""

    compile: Compile
    previous: Chip | None
    following: Chip | None
    previous_files: dict[str, Artifact]
    function_page: str
    findings: list[FindingCard]
    related: list[urls.Link]
    kernels: KernelTable | None

    @property
    def title(self) -> str:
        return title_of(self.compile.function)

    @property
    def attempts(self) -> int:
        return self.compile.attempt + 1

    @property
    def files(self) -> list[FileGroup]:
        return in_pipeline_order(self.compile, self.previous_files)

    @property
    def absent_files(self) -> list[str]:
        return skipped_by_caches(self.compile)

    @property
    def phases(self) -> list[PhaseShare]:
        return shares_of(self.compile.phases)

    @property
    def counts(self) -> Metrics:
        """The compile's metrics, which are empty if none were logged."""
        return self.compile.metrics or Metrics()

    @property
    def listings(self) -> list[MetricsListing]:
        return listings_of(self.compile)


def compile_pages(
    families: list[Family],
    findings: Findings,
    index: SearchIndex,
    *,
    related: Iterable[tuple[str, urls.Link]],
    kernels: dict[str | None, KernelTable],
) -> list[Page]:
    """`related` holds links to other pages. Both it and `kernels` go by the compile's key."""
    links: dict[str, list[urls.Link]] = defaultdict(list)
    for key, link in related:
        links[key].append(link)
    cards: dict[str, list[FindingCard]] = defaultdict(list)
    for finding, card in findings.cards.items():
        for key in finding.compiles:
            cards[key].append(card)

    pages = []
    for family in families:
        compiles, function_page = family.compiles, _function_page(family, index)
        if function_page:
            pages.append(function_page)
        chips = [None, *map(chip_of, compiles), None]
        for position, compile in enumerate(compiles):
            data = CompilePage(
                compile=_for_its_page(compile),
                previous=chips[position],
                following=chips[position + 2],
                previous_files=_compared_files(compiles[position - 1]) if position else {},
                function_page=function_page.path if function_page else "",
                findings=cards.get(compile.key, []),
                related=links.get(compile.key, [])[:_MOST_RELATED],
                kernels=kernels.get(compile.key),
            )
            path, title = urls.compile_page(compile), label_of(compile)
            title += f", pid {compile.pid}" if compile.pid else ""
            pages.append(Page(path, "compile.html", data, section=urls.INDEX))
            index.add("compile", title, path, note=compile.place.where if compile.place else "")
            index.add_artifacts(compile.artifacts, title=title, page=path, family=data.function_page, pid=compile.pid)
    return pages


def _for_its_page(compile: Compile) -> Compile:
    """The compile without the large parts that its page does not show, since it must be sent to a worker."""
    caches = [replace(lookup, components=None) for lookup in compile.caches]
    return replace(compile, spans=[], quotes={}, graphs=[], caches=caches)


def _compared_files(compile: Compile) -> dict[str, Artifact]:
    return {artifact.name: artifact for artifact in compile.artifacts if artifact.name in _COMPARED}


def _function_page(family: Family, index: SearchIndex) -> Page | None:
    """The page of a function's compiles. One that compiled just once has none, unless a finding links to it."""
    first = family.compiles[0]
    place = first.function.place
    if place is None:
        return None
    page = None
    if len(family.compiles) > 1 or first.occasion in (Occasion.RECOMPILE, Occasion.REFUSED, Occasion.APART):
        page = Page(urls.function_page(place), "function.html", line_up(family), section=urls.INDEX)
    function = function_of_all(family.compiles)
    note = (function.shown_place or place).where
    index.add("function", title_of(function), page.path if page else urls.compile_page(first), note=note)
    return page
