"""All the pages of one rank, which may be the whole report."""

from dataclasses import replace

from tracepage.analysis.configs import config_values
from tracepage.analysis.provenance import Kernel, Provenance, trace_origins
from tracepage.analysis.sources import Sources, sources_of
from tracepage.analysis.trie import trie_rows
from tracepage.model.compile import Link, Records
from tracepage.model.digest import Result
from tracepage.model.finding import Finding
from tracepage.model.pages import DISPATCH, INDEX, LOOSE, XLA
from tracepage.model.recording import Recording
from tracepage.site.catalog import Catalog
from tracepage.site.compile_pages import write_compiles
from tracepage.site.dispatch_page import DispatchPage
from tracepage.site.folder import Site
from tracepage.site.overview import FAILURES, TIMELINE, overview, write_findings, write_setbacks, write_tools
from tracepage.site.source_pages import PROVENANCE, SOURCES, write_provenance, write_sources
from tracepage.site.stages import in_pipeline_order
from tracepage.site.xla_pages import XlaPages
from tracepage.store.artifacts import Store

_CONFIG = "config.html"


class RankSite:
    def __init__(self, recording: Recording, store: Store, findings: list[Finding]) -> None:
        self._recording = recording
        self._provenance: dict[Records, list[Provenance]] = {}
        self._kernels: list[Kernel] = []
        for owner in recording.owners():
            graphs, kernels = trace_origins(owner, store)
            self._kernels += kernels
            if graphs:
                self._provenance[owner] = graphs
        self.sources: Sources = sources_of(recording, store, findings, self._kernels)

    def write(self, site: Site, result: Result) -> None:
        """`result` is of this rank alone, with its paths relative to this folder."""
        recording, catalog = self._recording, Catalog()
        config = config_values(recording)
        loose = [process for process in recording.processes if any(_filled(process.loose))]
        xla = XlaPages(recording, recording.xla) if recording.xla else None
        dispatch = DispatchPage(recording.dispatch) if recording.dispatch else None
        sections = {
            Link("Overview", INDEX): True,
            Link("Failures and restarts", FAILURES): recording.compiles,
            Link("XLA", XLA): xla,
            Link("Dispatcher", DISPATCH): dispatch,
            Link("Timeline", TIMELINE): xla
            or dispatch
            or any(owner.spans or owner.forward for owner in recording.owners()),
            Link("Source", SOURCES): self.sources.files,
            Link("Provenance", PROVENANCE): recording.compiles or self._provenance or self._kernels,
            Link("Config", _CONFIG): config,
            Link("Other records", LOOSE): loose,
        }
        site = replace(site, navigation=[link for link, filled in sections.items() if filled])
        context = overview(result)
        site.add(INDEX, "index.html", **context, xla=xla, dispatch=dispatch, trie=list(trie_rows(recording.compiles)))
        catalog.add_findings(result.findings)
        write_findings(site, result.findings, context["briefs"], context["homes"])
        related = write_provenance(site, catalog, self._provenance, self._kernels)
        write_compiles(site, catalog, recording, result.findings, related + (xla.compile_links() if xla else []))
        for section in (xla, dispatch):
            if section:
                section.write(site, catalog)
        write_sources(site, catalog, self.sources)
        write_setbacks(site, result.digests)
        write_tools(site)
        if config:
            differing = sorted((name, values) for name, values in config.items() if len(values) > 1)
            shared = tuple(sorted((name, *values) for name, values in config.items() if len(values) == 1))
            site.add(_CONFIG, "config.html", differing=differing, shared=shared)
        if loose:
            site.add(LOOSE, "loose.html", processes=[(one, in_pipeline_order(one.loose)) for one in loose])
            catalog.add_owner("Other records", LOOSE, "", (file for one in loose for file in one.loose.artifacts))
        catalog.write(site.sink)


def _filled(loose: Records) -> tuple[object, ...]:
    return (
        loose.artifacts,
        loose.links,
        loose.inputs,
        loose.symbols,
        loose.specializations,
        loose.shape_guards,
        loose.forward,
    )
