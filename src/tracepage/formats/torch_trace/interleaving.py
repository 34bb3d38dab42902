"""Deals out the scans of a log in which ranks are interleaved. Nothing is scanned again."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct, field

from tracepage.formats.interface import Notes, Scan, Share
from tracepage.formats.torch_trace.scanned import Header, Location, Locations, Record, ScannedChunk, Sort
from tracepage.model.payload import Stretch
from tracepage.model.pickled import Pickled


class _Hand(Struct):
    """What one rank gets of one chunk."""

    notes: Notes = field(default_factory=Notes)
    records: list[Record] = []
    locations: list[Location] = []


class _Dealer:
    """A record without a rank goes with the other records of its process."""

    def __init__(self, headers: Iterator[Header]) -> None:
        self._ranks_of: dict[bytes, dict[int, None]] = defaultdict(dict)
        for header in headers:
            if header.rank is not None:
                self._ranks_of[header.pid][header.rank] = None
        self._latest = {pid: next(iter(ranks)) for pid, ranks in self._ranks_of.items()}

    def ranks_for(self, header: Header) -> list[int | None]:
        if header.rank is not None:
            self._latest[header.pid] = header.rank
        # Ranks on different machines may share a pid, and then a string may be meant for any of them.
        if header.sort is Sort.STRING and header.pid in self._latest:
            return list(self._ranks_of[header.pid])
        return [self._latest.get(header.pid)]


def split_by_rank(scans: list[Scan]) -> dict[int | None, Share]:
    dealer = _Dealer(header for scan in scans if not scan.error for header, _, _ in scan.content.open().records)
    shares: dict[int | None, Share] = defaultdict(lambda: Share([], []))
    first_rank = next(rank for scan in scans for rank in scan.notes.ranks)
    for scan in scans:
        if scan.notes.records:
            _deal(scan, dealer, shares)
        else:
            shares[first_rank].scans.append(scan)
            shares[first_rank].stretches.append(scan.chunk)
    return dict(shares)


def _deal(scan: Scan, dealer: _Dealer, shares: dict[int | None, Share]) -> None:
    content: ScannedChunk = scan.content.open()
    locations = content.locations.open()
    # The text after a record goes to that record's rank, and so does the text before the first record.
    starts = [scan.chunk.start, *(location.start for location in islice(locations, 1, None))]
    ends = [*starts[1:], scan.chunk.end]
    hands: dict[int | None, _Hand] = defaultdict(_Hand)
    takers: list[Notes] = []
    records = iter(content.records)
    for location, start, end in zip(locations, starts, ends, strict=True):
        if not location.is_joined:
            record = next(records)
        ranks = dealer.ranks_for(record[0])
        takers.append(hands[ranks[0]].notes)
        for rank in ranks:
            if not location.is_joined:
                hands[rank].records.append(record)
            hands[rank].locations.append(location)
            _extend(shares[rank].stretches, Stretch(scan.chunk.file, start, end), scan.chunk)

    def notes_at(offset: int) -> Notes:
        return takers[bisect_right(starts, offset) - 1]

    for complaint in scan.notes.complaints:
        notes_at(complaint.offset).complaints.append(complaint)
    for text in scan.notes.other_text:
        notes_at(text.offset).other_text.append(text)
    for offset in scan.notes.unproven:
        notes_at(offset).unproven.append(offset)
    for rank, hand in hands.items():
        hand.notes.records, hand.notes.repairs = len(hand.locations), scan.notes.repairs
        shares[rank].scans.append(
            Scan(scan.chunk, hand.notes, Pickled(ScannedChunk(hand.records, Locations.of(hand.locations))))
        )


def _extend(stretches: list[Stretch], stretch: Stretch, chunk: Stretch) -> None:
    """Neighbours are joined, but never into more than a chunk."""
    if stretches and stretches[-1].end == stretch.start != chunk.start:
        stretches[-1] = stretches[-1]._replace(end=stretch.end)
    else:
        stretches.append(stretch)
