"""The Kernels page, and the same rows on the page of each compile."""

from collections import Counter, defaultdict

from msgspec import Struct

from tracepage import urls
from tracepage.model.analysis import Rank
from tracepage.model.kernels import Kernel, KernelKind, Tuning
from tracepage.model.stack import Frame
from tracepage.reporting.pages.common import Chip, chip_of
from tracepage.reporting.search_index import SearchIndex
from tracepage.reporting.site import Page

_MOST_PLACES = 4
_MOST_ROWS = 2000


class KernelRow(Struct, kw_only=True):
    """Calls of one operator from the same lines share a row."""

    name: str
    kind: KernelKind
    backward: bool
    compile: Chip | None
    code: str | None
    sites: int
    operators: str
    places: list[Frame]
    more_places: int
    are_places_inferred: bool
    calls: int | None
    seconds: float | None


class KernelTable(Struct, frozen=True):
    rows: list[KernelRow]
    is_timed: bool
    shows_compiles: bool


class KernelsPage(Struct, kw_only=True):
    table: KernelTable
    rows_left_out: int
    counts: dict[KernelKind, int]
    has_inferred_places: bool
    has_untimed_kernels: bool
    tunings: list[tuple[Chip | None, Tuning]]


def _row(alike: list[Kernel], chip: Chip | None) -> KernelRow:
    first, timed = alike[0], [kernel.seconds for kernel in alike if kernel.seconds is not None]
    places = sorted(first.frames, key=lambda frame: (frame.file, frame.line or 0))
    return KernelRow(
        name=first.name,
        kind=first.kind,
        backward=first.backward,
        compile=chip,
        code=urls.viewer_page(first.code, first.line) if first.code else None,
        sites=len(alike),
        operators=", ".join(first.operators) if first.kind.is_generated else "",
        places=places[:_MOST_PLACES],
        more_places=len(places[_MOST_PLACES:]),
        are_places_inferred=first.are_frames_inferred and bool(places),
        calls=sum(kernel.calls or 0 for kernel in alike) or None,
        seconds=sum(timed) if timed else None,
    )


def kernel_pages(rank: Rank, tunings: list[Tuning], index: SearchIndex) -> tuple[Page, dict[str | None, KernelTable]]:
    """The Kernels page, and each compile's own table of kernels, by the compile's key."""
    with_kernels = {kernel.compile for kernel in rank.kernels} | {tuning.compile for tuning in tunings}
    chips: dict[str | None, Chip] = {one.key: chip_of(one) for one in rank.compiles if one.key in with_kernels}
    alike: dict[tuple[object, ...], list[Kernel]] = defaultdict(list)
    for kernel in rank.kernels:
        alike[kernel.compile, kernel.backward, kernel.name, kernel.frames].append(kernel)
    is_timed = rank.run_time is not None
    rows, tables = [], dict[str | None, KernelTable]()
    for kernels in alike.values():
        key = kernels[0].compile
        rows.append(row := _row(kernels, chips.get(key)))
        tables.setdefault(key, KernelTable([], is_timed, shows_compiles=False)).rows.append(row)
        if row.code:
            index.add("kernel", row.name, row.code, note=row.places[0].where if row.places else "")
    rows.sort(key=lambda row: -(row.seconds or 0))
    page = KernelsPage(
        table=KernelTable(rows[:_MOST_ROWS], is_timed, shows_compiles=True),
        rows_left_out=len(rows[_MOST_ROWS:]),
        counts=dict(Counter(kernel.kind for kernel in rank.kernels)),
        has_inferred_places=any(row.are_places_inferred for row in rows),
        has_untimed_kernels=any(row.calls and row.seconds is None for row in rows),
        tunings=[(chips.get(tuning.compile), tuning) for tuning in tunings],
    )
    return Page(urls.KERNELS, "kernels.html", page), tables
