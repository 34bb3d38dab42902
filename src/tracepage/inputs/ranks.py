"""Groups logs by rank, and takes apart a log in which ranks are interleaved."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from tracepage.inputs.log import Log, blocks, whole_lines
from tracepage.model.recording import Format

_RANK = re.compile(
    rb'"rank": (\d{1,9})(?=, "(?:compiled_autograd_id|frame_id|frame_compile_id|stack|has_payload)"|\}\r?$)',
    re.MULTILINE,
)
_START = re.compile(rb"^(?=[VIWEC]\d{4} [\d:.]+ +\d+ )", re.MULTILINE)
_PID = re.compile(rb"[VIWEC]\d{4} [\d:.]+ +(\d+) ")
_BUFFERED = 32 << 20


def first_rank(log: Log) -> int | None:
    for piece in whole_lines(blocks(log.file)):
        if _RANK.search(piece):
            ranks = (rank for _, rank, _ in _records(iter([piece])) if rank is not None)
            if (rank := next(ranks, None)) is not None:
                return rank
    return None


def by_rank(logs: list[Log]) -> dict[int | None, list[Log]]:
    """Logs without a rank join the only rank if there is just one."""
    grouped: dict[int | None, list[Log]] = defaultdict(list)
    for log in logs:
        grouped[log.rank].append(log)
    ranks = sorted(rank for rank in grouped if rank is not None)
    if len(ranks) < 2:
        return {ranks[0] if ranks else None: logs}
    return {rank: grouped[rank] for rank in (*ranks, None) if rank in grouped}


def _records(pieces: Iterator[bytes]) -> Iterator[tuple[bytes | None, int | None, bytes]]:
    """Pid, rank and text. Text with no pid goes on from the record before it."""
    for piece in pieces:
        for text in filter(None, _START.split(piece)):
            pid = _PID.match(text)
            ranks = _RANK.findall(text.partition(b"\n")[0]) if pid else []
            yield pid[1] if pid else None, int(ranks[-1]) if ranks else None, text


def split_by_rank(log: Log, new_file: Callable[[], Path]) -> list[Log]:
    """A record without a rank goes with the other records of its process."""
    ranks_of: dict[bytes | None, dict[int, None]] = defaultdict(dict)
    for pid, rank, _ in _records(whole_lines(blocks(log.file, size=log.size))):
        if rank is not None:
            ranks_of[pid][rank] = None
    if len({rank for ranks in ranks_of.values() for rank in ranks}) < 2:
        return [log]
    current = {pid: next(iter(ranks)) for pid, ranks in ranks_of.items()}
    shares: dict[int | None, _Share] = defaultdict(lambda: _Share(new_file()))
    targets: list[int | None] = [next(iter(current.values()), None)]
    line, buffered = 1, 0
    for pid, rank, text in _records(whole_lines(blocks(log.file, size=log.size))):
        if rank is not None:
            current[pid] = rank
        if pid is not None:
            # Ranks on different machines may share a pid, and then a string may be meant for any of them.
            is_string = b'] {"str": ' in text[:1100] and pid in current
            targets = [*ranks_of[pid]] if is_string else [current.get(pid)]
        for target in targets:
            shares[target].add(text, line)
        line += text.count(b"\n")
        buffered += len(text) * len(targets)
        if buffered > _BUFFERED:
            buffered = 0
            for share in shares.values():
                share.flush()
    return [share.as_log(log, rank) for rank, share in shares.items()]


class _Share:
    """Buffered, because a job can have more ranks than a process can have open files."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._waiting: list[bytes] = []
        self._line = 1
        self._line_map: list[tuple[int, int]] = []

    def add(self, text: bytes, line: int) -> None:
        if not self._line_map or self._line_map[-1][1] - self._line_map[-1][0] != line - self._line:
            self._line_map.append((self._line, line))
        self._waiting.append(text)
        self._line += text.count(b"\n")

    def flush(self) -> None:
        with self._file.open("ab") as file:
            file.writelines(self._waiting)
        self._waiting.clear()

    def as_log(self, whole: Log, rank: int | None) -> Log:
        self.flush()
        share = replace(whole, file=self._file, original=self._file, size=self._file.stat().st_size, rank=rank)
        share.formats, share.line_map = (Format.TORCH_TRACE,), self._line_map
        return share
