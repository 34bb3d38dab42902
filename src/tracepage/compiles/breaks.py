"""The graph breaks of a compile, and where they are."""

from collections import Counter

from msgspec import Struct

from tracepage.model.compile import Compile, Records
from tracepage.model.reasons import GraphBreak
from tracepage.model.recording import Recording
from tracepage.model.stack import UNKNOWN_FILE, classify
from tracepage.model.text import Public, joined, short_hash


class BreakPlace(Struct, frozen=True):
    file: str
    line: int | None


def site_of(owner: Records, graph_break: GraphBreak) -> BreakPlace:
    frame = graph_break.site or (owner.place if isinstance(owner, Compile) else None)
    return BreakPlace(frame.file, frame.line) if frame else BreakPlace(UNKNOWN_FILE, None)


def breaks_of(owner: Records) -> list[GraphBreak]:
    """The graph breaks, without the "WON'T CONVERT" warning that repeats a break in the backend."""
    return [one for one in owner.breaks if not one.reason.startswith("WON'T CONVERT")] or owner.breaks


def sites_in(recording: Recording) -> frozenset[Public]:
    """A hash for each place where a graph broke.

    Folders are left out, since each rank may run from a checkout of its own. Files of one name are numbered.
    """
    sites = {site_of(owner, graph_break) for owner in recording.owners() for graph_break in breaks_of(owner)}
    alike = Counter((classify(site.file)[1], site.line) for site in sites)
    return frozenset(short_hash(joined(*place, nth)) for place, count in alike.items() for nth in range(count))
