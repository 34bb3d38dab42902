"""The map of the program: each entry point as a strip of its pieces, and the same as rows."""

from collections import defaultdict
from itertools import groupby

from msgspec import Struct

from tracepage import urls
from tracepage.compiles.titles import title_of
from tracepage.diagnosis.breaks.words import why_it_broke
from tracepage.model.analysis import Analysis, Details
from tracepage.model.compile import CompileSummary, Status
from tracepage.model.pieces import Course, Cut, EntryPoint, Piece, Segment, Unknown
from tracepage.model.stack import Frame, Origin
from tracepage.model.text import Term
from tracepage.reporting.pages.common import Chip, chip_of
from tracepage.spelling import plural

_MOST_ENTRIES = 10
_FIRST_PIECES, _LAST_PIECES = 22, 6
_ROWS_OPEN = 24
_MOST_SHEETS = 4
_MOST_CHIPS = 3
_DEEPEST = 7
_NARROWEST = 0.02


class Shape(Term):
    """What a piece is drawn as. The values are also classes of the style sheet."""

    GRAPH = "graph"
    BREAK = "break"
    EAGER = "eager"
    FAILED = "stopped"
    FOLDED = "folded"
    UNKNOWN = "unknown"


_SHAPES = {
    **dict.fromkeys((Status.OK, Status.GRAPH_BREAK, Status.EMPTY), Shape.GRAPH),
    Status.FALLBACK: Shape.EAGER,
}
_UNCOMPILED_CALLER = (
    "When uncompiled code calls a function, the log shows that only if the call led to a compile. "
    "So each such function is drawn only where it first ran."
)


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
    """The piece's width. Both this and `start` are in percent of the entry's width."""
    repeats: list[Chip] = []
    times: int = 1
    recompiles: int = 0
    """Of its later compiles, those that are not the first of another process, or the first after a `reset()`."""
    page_of_repeats: str = ""
    is_the_worst: bool = False
    course: Course = Course()

    @property
    def remarks(self) -> str:
        remarks = {
            self.note: True,
            "again": self.course.is_a_repeat,
            "in some calls only": self.course.is_one_path,
            "the log does not tell at which point": not self.course.is_placed,
        }
        return ", ".join(remark for remark, applies in remarks.items() if remark and applies)

    @property
    def tooltip(self) -> str:
        facts = self.place.where if self.place else "", self.remarks
        return f"{self.label.replace('`', '')}: {', '.join(filter(None, facts))}"

    @property
    def has_width(self) -> bool:
        return self.course.is_placed and self.shape not in (Shape.BREAK, Shape.UNKNOWN)

    @property
    def sheets(self) -> int:
        return min(self.recompiles, _MOST_SHEETS)


class MapEntry(Struct, kw_only=True):
    first: Chip
    place: Frame | None
    outcome: str
    status: str
    """A class of the style sheet."""
    pieces: list[MapPiece]
    is_open: bool = False
    doubt: str = ""
    """A sentence on what the log does not show."""

    @property
    def has_rows(self) -> bool:
        return len(self.pieces) > 1 or self.pieces[0].times > 1


class ProgramMap(Struct, kw_only=True):
    entries: list[MapEntry]
    rest: str
    """A sentence on the entries that are left out."""
    folder: str
    rank: int | None = None


def usual_map(analysis: Analysis, folders: urls.Folders) -> ProgramMap | None:
    """The map of a run. For a job, it is the map of the first rank of the largest group."""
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
    chosen = set(sorted(entries, key=_weight, reverse=True)[:_MOST_ENTRIES])
    drawn = [_entry(entry, folder) for entry in entries if entry in chosen]
    room = _ROWS_OPEN
    for entry in drawn:
        entry.is_open = 1 < len(entry.pieces) <= room
        room -= len(entry.pieces) if entry.is_open else 0
    others = [entry for entry in entries if entry not in chosen]
    whole = sum(entry.is_whole for entry in others)
    rest = f"And {plural(len(others), 'smaller entry point')}, {whole:,} of them captured whole."
    return ProgramMap(entries=drawn, rest=rest if others else "", folder=folder)


def _is_shown(piece: Piece) -> bool:
    """Wrappers that hold no operation are left out."""
    if not isinstance(piece, Segment):
        return True
    has_work = piece.operations or piece.limit or any(compile.graph for compile in piece.compiles)
    return bool(has_work) or any(one.status not in (Status.EMPTY, Status.GRAPH_BREAK) for one in piece.compiles)


def _without_uncompiled_wrappers(pieces: list[Piece]) -> list[Piece]:
    """Drops a decorator's uncompiled wrapper if its function is drawn too, since both would have the same name."""
    firsts = {piece: piece.compiles[0] for piece in pieces if isinstance(piece, Segment)}
    titles = {title_of(first.function) for first in firsts.values() if not first.function.wraps}
    wrappers: set[Piece] = {
        segment
        for segment, first in firsts.items()
        if first.status is Status.FALLBACK and first.function.wraps and title_of(first.function) in titles
    }
    return [piece for piece in pieces if piece not in wrappers]


def _weight(entry: EntryPoint) -> tuple[bool, int, int]:
    segments = entry.segments
    compiles = sum(len(segment.compiles) for segment in segments)
    return not entry.is_whole, compiles, sum(segment.operations or 0 for segment in segments)


def _entry(entry: EntryPoint, folder: str) -> MapEntry:
    shown = _without_uncompiled_wrappers(list(filter(_is_shown, entry.pieces)))
    depths = sorted({piece.course.depth for piece in shown})
    levels = {depth: min(level, _DEEPEST) for level, depth in enumerate(depths)}
    pieces = []
    for piece in shown:
        for drawn in _drawn(piece, folder):
            drawn.course, drawn.depth = piece.course, levels[piece.course.depth]
            drawn.is_the_worst = piece is entry.worst and drawn.shape is Shape.BREAK
            pieces.append(drawn)
    first = entry.segments[0].compiles[0]
    outcome = _outcome(pieces)
    is_all_compiled = all(_SHAPES.get(one.status) is Shape.GRAPH for part in entry.segments for one in part.compiles)
    is_all_compiled &= not any(segment.limit for segment in entry.segments)
    is_harmless = is_all_compiled and not any(cut.is_grave for cut in entry.cuts)
    place = first.function.shown_place
    return MapEntry(
        first=chip_of(first, folder),
        place=first.user_place if place and place.origin is Origin.FRAMEWORK else place,
        outcome=f"captured whole: {outcome}" if entry.is_whole else outcome,
        status="ok" if entry.is_whole else "info" if is_harmless else "warning",
        pieces=_sized(_folded(pieces, folder)),
        doubt=_UNCOMPILED_CALLER if _has_uncompiled_caller(entry) else "",
    )


def _has_uncompiled_caller(entry: EntryPoint) -> bool:
    return any(compile.status is Status.FALLBACK for segment in entry.segments for compile in segment.compiles)


def _drawn(piece: Piece, folder: str) -> list[MapPiece]:
    if isinstance(piece, Unknown):
        label, note = "Perhaps more of the code above", "the log does not tell which of it runs here"
        return [MapPiece(shape=Shape.UNKNOWN, label=label, note=note, page=folder + urls.COMPILES)]
    return _segment(piece, folder) if isinstance(piece, Segment) else _cut(piece, folder)


def _segment(segment: Segment, folder: str) -> list[MapPiece]:
    """The pieces of a segment. A recompile with another outcome than the first compile is a piece of its own."""
    by_shape: dict[Shape, list[CompileSummary]] = defaultdict(list)
    for compile in segment.compiles:
        by_shape[_SHAPES.get(compile.status, Shape.FAILED)].append(compile)
    pieces = [_compiles(shape, compiles, segment, folder) for shape, compiles in by_shape.items()]
    if segment.limit and Shape.GRAPH in by_shape:
        page = folder + urls.finding_page(segment.limit)
        pieces.append(MapPiece(shape=Shape.EAGER, label="Further variants", note="past the recompile limit", page=page))
    return pieces


def _compiles(shape: Shape, compiles: list[CompileSummary], segment: Segment, folder: str) -> MapPiece:
    first, place = compiles[0], compiles[0].function.place
    operations = (segment.operations or 0) if shape is Shape.GRAPH else 0
    notes = {Shape.GRAPH: plural(operations, "operation") if operations else "a graph", Shape.EAGER: "runs uncompiled"}
    note = notes.get(shape, first.status)
    return MapPiece(
        shape=shape,
        label=title_of(first.function),
        note=note if first is segment.compiles[0] else f"{note} in a later compile",
        page=folder + urls.compile_page(first),
        place=first.function.wraps or place,
        operations=operations,
        repeats=[chip_of(compile, folder) for compile in compiles[:_MOST_CHIPS]],
        times=len(compiles),
        recompiles=sum(compile.is_recompile for compile in compiles[1:]),
        page_of_repeats=folder + urls.function_page(place) if place and segment.compiles[1:] else "",
    )


def _cut(cut: Cut, folder: str) -> list[MapPiece]:
    finding = cut.finding
    page = folder + (urls.finding_page(finding) if finding else urls.FAILURES)
    piece = MapPiece(
        shape=Shape.BREAK,
        label=why_it_broke(finding) if finding else "a graph break",
        note=f"on another path, which [{cut.variant}] took" if cut.variant else "",
        page=page,
        place=cut.place,
    )
    if not cut.calls_excluded_code:
        return [piece]
    return [piece, MapPiece(shape=Shape.EAGER, label="Excluded function", note="runs uncompiled", page=page)]


def _outcome(pieces: list[MapPiece]) -> str:
    def count(shape: Shape) -> int:
        return sum(piece.shape is shape and not piece.course.is_a_repeat for piece in pieces)

    counts = {
        ("graph", "graphs"): count(Shape.GRAPH),
        ("operation", "operations"): sum(piece.operations for piece in pieces if not piece.course.is_a_repeat),
        ("break", "breaks"): count(Shape.BREAK),
        ("uncompiled part", "uncompiled parts"): count(Shape.EAGER),
        ("part that did not compile", "parts that did not compile"): count(Shape.FAILED),
        ("recompile", "recompiles"): max(piece.recompiles for piece in pieces),
    }
    return ", ".join(plural(number, *nouns) for nouns, number in counts.items() if number)


def _folded(pieces: list[MapPiece], folder: str) -> list[MapPiece]:
    middle = range(_FIRST_PIECES, len(pieces) - _LAST_PIECES) if len(pieces) > _FIRST_PIECES + 2 * _LAST_PIECES else ()
    kept = []
    for is_hidden, run in groupby(enumerate(pieces), lambda item: item[0] in middle and not item[1].is_the_worst):
        own = [piece for _, piece in run]
        if is_hidden:
            operations, page = sum(piece.operations for piece in own), folder + urls.COMPILES
            label = plural(len(own), "more piece")
            own = [MapPiece(shape=Shape.FOLDED, label=label, note=_outcome(own), page=page, operations=operations)]
        kept += own
    return kept


def _sized(pieces: list[MapPiece]) -> list[MapPiece]:
    """Sets each piece's width. Uncompiled code has no count of operations, and gets the width of an average graph."""
    counted = [piece.operations for piece in pieces if piece.operations] or [1]
    usual, least = sum(counted) / len(counted), _NARROWEST * sum(counted)
    sizes = [max(piece.operations or usual, least) if piece.has_width else 0 for piece in pieces]
    start = 0.0
    for piece, size in zip(pieces, sizes, strict=True):
        piece.start, piece.share = round(start, 2), round(100 * size / (sum(sizes) or 1), 2)
        start += piece.share
    return pieces
