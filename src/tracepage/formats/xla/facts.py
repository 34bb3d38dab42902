"""A PyTorch/XLA run, with what both its findings and its pages are made from."""

from msgspec import Struct

from tracepage.formats.xla.cuts import CutSite, cuts_of, join_compiles, sites_of
from tracepage.formats.xla.model import Cut, XlaRun
from tracepage.model.compile import Compile
from tracepage.model.recording import Recording
from tracepage.model.text import Public


class XlaFacts(Struct, frozen=True):
    run: XlaRun
    cuts: list[Cut]
    sites: list[CutSite]
    joined: dict[Public, Compile]
    """The compile that each graph came from, by the graph's hash."""


def take_xla_facts(recording: Recording) -> XlaFacts | None:
    if (run := recording.take_extra(XlaRun)) is None:
        return None
    cuts = cuts_of(run)
    return XlaFacts(run, cuts, sites_of(cuts), join_compiles(recording.compiles, run, cuts))
