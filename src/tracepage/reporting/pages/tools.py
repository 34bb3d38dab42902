"""The pages that are filled in the browser."""

from tracepage import urls
from tracepage.compiles.noise import SHOWN_NOISE, SHOWN_OBJECT_ID
from tracepage.reporting.site import Page


def viewer_pages() -> list[Page]:
    patterns = {"noise": SHOWN_NOISE, "objectId": SHOWN_OBJECT_ID}
    return [Page(urls.VIEWER, "viewer.html"), Page(urls.COMPARE, "compare.html", patterns)]


def timeline_page(rank_folder: str = "") -> Page:
    """The links in a trace are relative to the top of the report, so a rank's timeline removes its folder from them."""
    return Page(urls.TIMELINE, "timeline.html", rank_folder)
