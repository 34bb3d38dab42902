"""Ties the pieces of each compiled function to the findings about them."""

from tracepage.compiles.call_graph import site_key
from tracepage.diagnosis.breaks.evidence import Broke
from tracepage.diagnosis.facts import Facts
from tracepage.diagnosis.recompiles.evidence import HitLimit
from tracepage.model.finding import AnyFinding
from tracepage.model.pieces import Cut, EntryPoint, Segment


def mark_pieces(findings: list[AnyFinding], facts: Facts) -> None:
    breaks = {
        (key, site_key(finding.evidence.graph_break.site, finding.evidence.graph_break.reason)): finding
        for finding in reversed(findings)
        if isinstance(finding.evidence, Broke)
        for key in finding.compiles
    }
    limits = {one.function.id: one for one in findings if isinstance(one.evidence, HitLimit) and one.function}
    for piece in (piece for entry in facts.entries for piece in entry.pieces):
        if isinstance(piece, Cut):
            piece.finding = breaks.get((piece.compile, site_key(piece.place, piece.reason)))
        elif isinstance(piece, Segment) and (piece.hit_limit or not piece.compiles[0].function.wraps):
            piece.limit = limits.get(piece.compiles[0].function.id)
    _mark_the_worst(facts.entries, findings)


def _mark_the_worst(entries: list[EntryPoint], findings: list[AnyFinding]) -> None:
    """Marks each entry's worst break: the costliest in a profile, or else a break that left a function uncompiled, or
    else the break that comes first in `findings`.
    """
    order = {finding: position for position, finding in enumerate(findings)}

    def damage(finding: AnyFinding) -> tuple[float, bool, int]:
        gave_up = isinstance(finding.evidence, Broke) and bool(finding.evidence.uncompiled)
        return finding.run_seconds or 0, gave_up, -order[finding]

    for entry in (entry for entry in entries if len(entry.cuts) > 1):
        harmful = {
            cut: damage(cut.finding) for cut in entry.cuts if cut.finding and (cut.is_grave or cut.finding.run_seconds)
        }
        entry.worst = max(harmful, key=harmful.__getitem__, default=None)
