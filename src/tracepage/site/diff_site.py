"""The top of a comparison of two runs."""

from dataclasses import replace

from tracepage.analysis.changes import SIDES, Changes
from tracepage.model.compile import Link, Phase
from tracepage.model.digest import Result
from tracepage.model.pages import INDEX
from tracepage.site.catalog import Catalog
from tracepage.site.folder import Site
from tracepage.site.overview import write_viewers


def write_diff_site(site: Site, changes: Changes, before: Result, after: Result) -> None:
    links = [Link("Changes", INDEX), *(Link(side[:-1].capitalize(), side + INDEX) for side in SIDES)]
    site = replace(site, navigation=links)
    old, new = before.timing.phases, after.timing.phases
    phases = [(phase, old.get(phase, 0), new.get(phase, 0)) for phase in Phase if phase in old or phase in new]
    site.add(INDEX, "diff.html", changes=changes, before=before, after=after, phases=phases)
    write_viewers(site)
    catalog = Catalog(folders=list(SIDES))
    catalog.add_findings(changes.new + changes.fixed)
    catalog.write(site.sink)
    site.render(site.pending)
