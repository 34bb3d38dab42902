"""`trace.json`, for Perfetto and for the report's timeline."""

from collections.abc import Iterable, Iterator

import orjson

from tracepage.inputs.log import blocks, whole
from tracepage.model.analysis import Analysis, Details
from tracepage.model.finding import Kind
from tracepage.model.mapping import in_lazy_batches
from tracepage.output.sink import Sink
from tracepage.reporting.data_files.trace_events import RankEvents, first_pid, mark_of
from tracepage.reporting.packs import write_data
from tracepage.urls import finding_page, rank_folder

_FILE = "trace.json"
_HEAD, _FOOT = b'{"displayTimeUnit":"ms","traceEvents":[\n', b"\n]}\n"
_EVENTS_AT_A_TIME = 500


def write_trace(sink: Sink, details: Details, position: int, folder: str) -> None:
    events = RankEvents(details, position, folder).events()
    batches = in_lazy_batches(events, _EVENTS_AT_A_TIME)
    _write(sink, ([orjson.dumps(batch)[1:-1]] for batch in batches))


def join_traces(sink: Sink, analysis: Analysis) -> None:
    """Joins the ranks' traces into one for the job. Each divergence is marked where its first compile starts."""
    starts = {compile.key: compile.start for rank in analysis.ranks for compile in rank.compiles}
    positions = {rank.number: position for position, rank in enumerate(analysis.ranks)}
    marks = []
    for finding in analysis.findings:
        if finding.kind is Kind.RANK_DIVERGENCE and (start := starts[finding.compiles[0]]):
            pid = first_pid(positions[finding.ranks[0]])
            marks.append([orjson.dumps(mark_of(finding, finding_page(finding)) | {"ts": start, "pid": pid, "tid": 1})])
    _write(sink, [*(_events_in(sink, rank_folder(rank.number)) for rank in analysis.ranks), *marks])


def _events_in(sink: Sink, folder: str) -> Iterator[bytes]:
    trace = whole(sink.root / folder / _FILE)
    return blocks(trace._replace(start=len(_HEAD), end=trace.end - len(_FOOT)))


def _write(sink: Sink, fragments: Iterable[Iterable[bytes]]) -> None:
    """Writes the trace. Each fragment is the JSON of some events with commas between them, given in pieces."""
    with sink.open(_FILE) as file:
        file.write(_HEAD)
        for pieces in map(iter, fragments):
            if first := next(pieces, b""):
                file.write(b",\n" + first if file.tell() > len(_HEAD) else first)
                file.writelines(pieces)
        file.write(_FOOT)
    write_data(sink, "trace", blocks(whole(sink.root / _FILE)))
