"""The pages of compiles and functions."""

from collections import defaultdict

from markupsafe import Markup

from tracepage.analysis.blame import history
from tracepage.analysis.lineup import line_up
from tracepage.analysis.recompile_advice import cause_in_words
from tracepage.analysis.timing import phases_of
from tracepage.model.compile import Compile, Link
from tracepage.model.finding import Finding
from tracepage.model.pages import INDEX, function_page
from tracepage.model.recording import Recording
from tracepage.site.catalog import Catalog
from tracepage.site.engine import environment
from tracepage.site.folder import Site
from tracepage.site.stages import in_pipeline_order, skipped_by_caches


def write_compiles(
    site: Site, catalog: Catalog, recording: Recording, findings: list[Finding], related: list[tuple[str, Link]]
) -> None:
    """`related` has other pages to link to, by the compile's key."""
    links: dict[str, list[Link]] = defaultdict(list)
    for key, link in related:
        links[key].append(link)
    cards: dict[str, list[Markup]] = defaultdict(list)
    template = environment().get_template("parts/finding_brief.html")
    for finding in findings:
        card = Markup(template.render(finding=finding)) if finding.compiles else Markup()
        for key in finding.compiles:
            cards[key].append(card)
    for compiles in recording.families():
        family = _write_function(site, catalog, compiles)
        for previous, compile, following in zip([None, *compiles], compiles, [*compiles[1:], None], strict=False):
            site.add(
                compile.page,
                "compile.html",
                INDEX,
                compile=compile,
                previous=previous,
                following=following,
                family=family,
                cards=cards.get(compile.key, ()),
                related=links.get(compile.key, ()),
                details=_details,
            )
            title = f"[{compile.id}] {compile.title}"
            catalog.entries.append(("compile", title, compile.place.where if compile.place else "", compile.page))
            catalog.add_owner(title, compile.page, family, compile.artifacts)


def _details(compile: Compile, previous: Compile | None) -> tuple[object, ...]:
    """The template calls this, so that the work is shared between cores and its result is not kept."""
    return in_pipeline_order(compile, previous), skipped_by_caches(compile), phases_of(compile)


def _write_function(site: Site, catalog: Catalog, compiles: list[Compile]) -> str:
    """Returns its page. A function that compiled just once needs none."""
    place = compiles[0].place
    if place is None:
        return ""
    page = function_page(place) if len(compiles) > 1 or compiles[0].is_recompile else ""
    if page:
        lineup = line_up(compiles)
        site.add(page, "function.html", INDEX, function=place, lineup=lineup, history=history, in_words=cause_in_words)
    catalog.entries.append(("function", place.title, place.where, page or compiles[0].page))
    return page
