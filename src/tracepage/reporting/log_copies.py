"""The files of a rank that are copied from its logs. They need no analysis, so workers can make them during it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from tracepage.model.compile import Artifact
from tracepage.model.mapping import Map
from tracepage.model.recording import RawLog, Recording
from tracepage.output.sink import Sink
from tracepage.redaction.words import WordRedactor
from tracepage.reporting.data_files.raw_log import RawLogCopy
from tracepage.reporting.data_files.tlparse_records import record_copy
from tracepage.reporting.packs import into_packs, write_pack

_Task = Callable[[], None]


class Copies:
    """Has workers copy a rank's logs. Each `begin_` method hands out its work once, however often it is called."""

    def __init__(self, sink: Sink, map: Map, cleaner: WordRedactor | None = None, *, is_in_a_job: bool = False) -> None:
        self._sink, self._map, self.cleaner, self._is_in_a_job = sink, map, cleaner, is_in_a_job
        self._raw_log: RawLogCopy | None = None
        self._has_begun_records = False
        self._packs = 0
        self._results: list[Iterator[None]] = []
        self.pack_of: dict[int, int] = {}
        """The number of the pack that holds each artifact, by the artifact's number."""

    def begin_raw_log(self, logs: list[RawLog]) -> None:
        # Under `--redact-code` the analysis no longer leads to the logs.
        if logs and not self._raw_log:
            self._raw_log = RawLogCopy(self._sink, logs, self.cleaner)
            self._begin(list(self._raw_log.tasks()))

    def begin_records(self, recording: Recording) -> None:
        if self._has_begun_records:
            return
        self._has_begun_records = True
        if recording.raw_logs:
            self._begin([record_copy(self._sink, recording, self.cleaner, is_in_a_job=self._is_in_a_job)])
        self.begin_artifacts([artifact for owner in recording.owners() for artifact in owner.artifacts])

    def begin_artifacts(self, artifacts: list[Artifact]) -> None:
        tasks: list[_Task] = []
        for pack in into_packs(artifact for artifact in artifacts if artifact.number not in self.pack_of):
            tasks.append(partial(write_pack, self._sink, self._packs, pack, self.cleaner))
            self.pack_of |= {artifact.number: self._packs for artifact in pack}
            self._packs += 1
        self._begin(tasks)

    def _begin(self, tasks: Sequence[_Task]) -> None:
        self._results.append(self._map(_call, tasks))

    def finish(self) -> None:
        for results in self._results:
            list(results)
        if self._raw_log:
            self._raw_log.finish()


def _call(task: _Task) -> None:
    task()
