"""`raw.log`: the inputs, one after the other."""

from collections.abc import Callable, Iterator
from functools import partial

from tracepage.inputs.log import head_of
from tracepage.model.payload import Stretch
from tracepage.model.recording import RawLog
from tracepage.output.sink import Sink, append_stretch
from tracepage.redaction.raw_log import cleaned_records, cleaned_text
from tracepage.redaction.words import WordRedactor

_FILE = "raw.log"
_PART_BYTES = 1_000_000


class RawLogCopy:
    def __init__(self, sink: Sink, logs: list[RawLog], cleaner: WordRedactor | None) -> None:
        self._sink = sink
        self._logs = logs
        self._cleaner = cleaner
        self._parts: list[str] = []

    def tasks(self) -> Iterator[Callable[[], None]]:
        """The tasks that write the file. Redacting takes as long as reading, so it is split among the workers."""
        if not self._cleaner:
            yield partial(_copy, self._sink, self._logs)
            return
        for log in self._logs:
            for stretches in _in_parts(log.stretches):
                self._parts.append(f"data/raw-log-{len(self._parts)}")
                ending = b"\n" if stretches[-1] is log.stretches[-1] and _needs_line_end(log, self._logs) else b""
                yield partial(
                    _clean, self._sink, self._parts[-1], log._replace(stretches=stretches), ending, self._cleaner
                )

    def finish(self) -> None:
        if self._cleaner:
            with self._sink.open(_FILE) as file:
                for part in self._parts:
                    self._sink.move_into(file, part)


def _in_parts(stretches: list[Stretch]) -> list[list[Stretch]]:
    parts: list[list[Stretch]] = []
    size = _PART_BYTES
    for stretch in stretches:
        if size >= _PART_BYTES:
            parts.append([])
            size = 0
        parts[-1].append(stretch)
        size += stretch.end - stretch.start
    return parts


def _needs_line_end(log: RawLog, logs: list[RawLog]) -> bool:
    last = log.stretches[-1]
    return log is not logs[-1] and head_of(last._replace(start=last.end - 1), 1) != b"\n"


def _copy(sink: Sink, logs: list[RawLog]) -> None:
    with sink.open(_FILE) as file:
        # Logs that need different repairs could not be read again as one file.
        if len(logs) == 1 and logs[0].unrepaired:
            append_stretch(file, logs[0].unrepaired)
            return
        for log in logs:
            for stretch in log.stretches:
                append_stretch(file, stretch)
            if _needs_line_end(log, logs):
                file.write(b"\n")


def _clean(sink: Sink, part: str, log: RawLog, ending: bytes, cleaner: WordRedactor) -> None:
    cleaned = cleaned_records if log.has_records else cleaned_text
    with sink.open(part) as file:
        for stretch in log.stretches:
            file.writelines(cleaned(stretch, cleaner))
        file.write(ending)
