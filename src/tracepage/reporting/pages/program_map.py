"""The map of the program: each entry point as a strip of its pieces, and the same as rows."""

from itertools import groupby

from msgspec import Struct

from tracepage.model.analysis import Analysis, Details
from tracepage.model.compile import Status
from tracepage.model.evidence import Broke
from tracepage.model.finding import AnyFinding, Severity
from tracepage.model.pieces import Cut, Entry, Stretch
from tracepage.model.stack import Frame
from tracepage.model.text import Term
from tracepage.reporting import urls
from tracepage.reporting.pages.common import Chip, chip_of
from tracepage.reporting.wording.breaks import why_it_broke
from tracepage.reporting.wording.parts import title_of
from tracepage.spelling import plural

_MOST_ENTRIES = 10
_FIRST_PIECES, _LAST_PIECES = 22, 6
_ROWS_OPEN = 24
_MOST_SHEETS = 4
_MOST_CHIPS = 3
_DEEPEST = 5
_NARROWEST = 0.02


class Shape(Term):
    """These are classes of the style sheet too."""

    GRAPH = "graph"
    BREAK = "break"
    EAGER = "eager"
    FAILED = "stopped"
    FOLDED = "folded"


class MapPiece(Struct, kw_only=True):
    shape: Shape
    label: str
    note: str
    page: str
    place: Frame | None = None
    depth: int = 0
    operations: int = 0
    start: float = 0
    share: float = 0
    """With `start`, in percent of the entry."""
    repeats: list[Chip] = []
    times: int = 1
    page_of_repeats: str = ""
    is_the_worst: bool = False

    @property
    def sheets(self) -> int:
        return min(self.times - 1, _MOST_SHEETS)


class MapEntry(Struct, kw_only=True):
    first: Chip
    place: Frame | None
    outcome: str
    status: str
    """A class of the style sheet."""
    pieces: list[MapPiece]
    is_open: bool = False


class ProgramMap(Struct, kw_only=True):
    entries: list[MapEntry]
    rest: str
    """A sentence on those that are left out."""
    folder: str
    rank: int | None = None


def usual_map(analysis: Analysis, folders: urls.Folders) -> ProgramMap | None:
    """For a job, that of the first rank of the largest group."""
    groups = analysis.comparison.groups if analysis.comparison else []
    rank = next((rank for rank in analysis.ranks if groups and rank.number == groups[0][0]), analysis.ranks[0])
    drawn = map_of(rank.details.open(), folders.of_rank(rank.number))
    if drawn and analysis.is_job:
        drawn.rank = rank.number
    return drawn


def map_of(details: Details, folder: str = "") -> ProgramMap | None:
    """`folder` leads to the rank's pages."""
    entries = [entry for entry in details.entries if any(map(_is_shown, entry.pieces))]
    if not entries:
        return None
    order = {finding: position for position, finding in enumerate(details.findings)}
    chosen = set(sorted(entries, key=_weight, reverse=True)[:_MOST_ENTRIES])
    drawn = [_entry(entry, order, folder) for entry in entries if entry in chosen]
    room = _ROWS_OPEN
    for entry in drawn:
        entry.is_open = 1 < len(entry.pieces) <= room
        room -= len(entry.pieces) if entry.is_open else 0
    others = [entry for entry in entries if entry not in chosen]
    rest = f"And {plural(len(others), 'smaller entry point')}, {sum(map(_is_whole, others)):,} of them captured whole."
    return ProgramMap(entries=drawn, rest=rest if others else "", folder=folder)


def _is_shown(piece: Stretch | Cut) -> bool:
    """Wrappers that hold no operation are left out."""
    if isinstance(piece, Cut):
        return True
    has_work = piece.operations or piece.limit or any(compile.graph for compile in piece.compiles)
    return bool(has_work) or any(one.status not in (Status.EMPTY, Status.GRAPH_BREAK) for one in piece.compiles)


def _is_whole(entry: Entry) -> bool:
    first = entry.pieces[0]
    if entry.pieces[1:] or isinstance(first, Cut) or first.limit:
        return False
    return {compile.status for compile in first.compiles} <= {Status.OK, Status.EMPTY}


def _weight(entry: Entry) -> tuple[bool, int, int]:
    stretches = [piece for piece in entry.pieces if isinstance(piece, Stretch)]
    compiles = sum(len(stretch.compiles) for stretch in stretches)
    return not _is_whole(entry), compiles, sum(stretch.operations or 0 for stretch in stretches)


def _entry(entry: Entry, order: dict[AnyFinding, int], folder: str) -> MapEntry:
    shown = list(filter(_is_shown, entry.pieces))
    cuts = [piece for piece in shown if isinstance(piece, Cut)]
    worst = _worst(cuts, order)
    levels = {depth: min(level, _DEEPEST) for level, depth in enumerate(sorted({piece.depth for piece in shown}))}
    pieces = []
    for piece in shown:
        for drawn in _stretch(piece, folder) if isinstance(piece, Stretch) else [_cut(piece, folder)]:
            drawn.depth, drawn.is_the_worst = levels[piece.depth], piece is worst
            pieces.append(drawn)
    first = next(piece for piece in entry.pieces if isinstance(piece, Stretch)).compiles[0]
    outcome = _outcome(pieces)
    is_harmless = not _grave(cuts) and all(piece.shape in (Shape.GRAPH, Shape.BREAK) for piece in pieces)
    return MapEntry(
        first=chip_of(first, folder),
        place=first.function.wraps or first.function.place,
        outcome=f"captured whole: {outcome}" if _is_whole(entry) else outcome,
        status="ok" if _is_whole(entry) else "info" if is_harmless else "warning",
        pieces=_sized(_folded(pieces, folder)),
    )


def _grave(cuts: list[Cut]) -> dict[Cut, AnyFinding]:
    return {cut: cut.finding for cut in cuts if cut.finding and cut.finding.severity is not Severity.INFO}


def _worst(cuts: list[Cut], order: dict[AnyFinding, int]) -> Cut | None:
    """Among several, one that left a function uncompiled, or else the first that the findings name."""
    grave = _grave(cuts)

    def damage(cut: Cut) -> tuple[bool, int]:
        evidence = grave[cut].evidence
        is_measured = grave[cut].run_seconds is not None
        return is_measured or not (isinstance(evidence, Broke) and evidence.uncompiled), order[grave[cut]]

    return min(grave, key=damage, default=None) if len(cuts) > 1 else None


def _stretch(stretch: Stretch, folder: str) -> list[MapPiece]:
    first, statuses = stretch.compiles[0], {compile.status for compile in stretch.compiles}
    shape, note = Shape.GRAPH, plural(stretch.operations, "operation") if stretch.operations else "a graph"
    if not statuses & {Status.OK, Status.GRAPH_BREAK}:
        shape, note = (Shape.EAGER, "runs uncompiled") if Status.FALLBACK in statuses else (Shape.FAILED, first.status)
    place = first.function.place
    piece = MapPiece(
        shape=shape,
        label=title_of(first.function),
        note=note,
        page=folder + urls.compile_page(first),
        place=first.function.wraps or place,
        operations=(stretch.operations or 0) if shape is Shape.GRAPH else 0,
        repeats=[chip_of(compile, folder) for compile in stretch.compiles[:_MOST_CHIPS]],
        times=len(stretch.compiles),
        page_of_repeats=folder + urls.function_page(place) if place and stretch.compiles[1:] else "",
    )
    if not stretch.limit:
        return [piece]
    page = folder + urls.finding_page(stretch.limit)
    return [piece, MapPiece(shape=Shape.EAGER, label="Further variants", note="past the recompile limit", page=page)]


def _cut(cut: Cut, folder: str) -> MapPiece:
    finding = cut.finding
    return MapPiece(
        shape=Shape.BREAK,
        label=why_it_broke(finding) if finding else "a graph break",
        note="",
        page=folder + (urls.finding_page(finding) if finding else urls.FAILURES),
        place=cut.place,
    )


def _outcome(pieces: list[MapPiece]) -> str:
    def count(shape: Shape) -> int:
        return sum(piece.shape is shape for piece in pieces)

    counts = {
        ("graph", "graphs"): count(Shape.GRAPH),
        ("operation", "operations"): sum(piece.operations for piece in pieces),
        ("break", "breaks"): count(Shape.BREAK),
        ("uncompiled part", "uncompiled parts"): count(Shape.EAGER),
        ("part that did not compile", "parts that did not compile"): count(Shape.FAILED),
        ("recompile", "recompiles"): max(piece.times for piece in pieces) - 1,
    }
    return ", ".join(plural(number, *nouns) for nouns, number in counts.items() if number)


def _folded(pieces: list[MapPiece], folder: str) -> list[MapPiece]:
    middle = range(_FIRST_PIECES, len(pieces) - _LAST_PIECES) if len(pieces) > _FIRST_PIECES + 2 * _LAST_PIECES else ()
    kept = []
    for is_hidden, run in groupby(enumerate(pieces), lambda item: item[0] in middle and not item[1].is_the_worst):
        own = [piece for _, piece in run]
        if is_hidden:
            operations, page = sum(piece.operations for piece in own), f"{folder}{urls.INDEX}#compiles"
            label = plural(len(own), "more piece")
            own = [MapPiece(shape=Shape.FOLDED, label=label, note=_outcome(own), page=page, operations=operations)]
        kept += own
    return kept


def _sized(pieces: list[MapPiece]) -> list[MapPiece]:
    """What ran uncompiled has no count, and gets the room of an average graph."""
    counted = [piece.operations for piece in pieces if piece.operations] or [1]
    usual, least = sum(counted) / len(counted), _NARROWEST * sum(counted)
    sizes = [0 if piece.shape is Shape.BREAK else max(piece.operations or usual, least) for piece in pieces]
    start = 0.0
    for piece, size in zip(pieces, sizes, strict=True):
        piece.start, piece.share = round(start, 2), round(100 * size / (sum(sizes) or 1), 2)
        start += piece.share
    return pieces
