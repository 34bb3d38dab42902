"""Gives each scanned record to its process and compile, in the order of the log."""

from tracepage.formats.interface import Reading, Scan
from tracepage.formats.torch_trace.context import Common, OpenCompile, Target, Writer
from tracepage.formats.torch_trace.events import Event, add_event
from tracepage.formats.torch_trace.handlers import HANDLERS
from tracepage.formats.torch_trace.outcome import conclude
from tracepage.formats.torch_trace.scanned import Excerpt, Header, ScannedChunk, Sort, StringEntry
from tracepage.formats.torch_trace.status import Stage
from tracepage.formats.torch_trace.strings import Strings
from tracepage.model.compile import NO_ID, Compile
from tracepage.model.payload import Read
from tracepage.model.recording import Input, Process, Recording

_STAGES = {
    "dynamo": Stage.OPENED,
    "compiled_autograd": Stage.OPENED,
    "recompile_reasons": Stage.REASONS,
    "dynamo_start": Stage.STARTED,
    "compilation_metrics": Stage.MEASURED,
}
_AFTER_THE_CODE = ("inductor_provenance", "fx_graph_cache", "triton_kernel")
_THREAD_ID_DIGITS = 10
_THREADS = b"threads"


def assemble(recording: Recording, readings: list[Reading], read: Read) -> None:
    assembler = _Assembler(recording)
    recording.extras += [excerpt for reading in readings for excerpt in assembler.add_log(reading)]
    conclude(recording, assembler.writers, read)


class _Assembler:
    def __init__(self, recording: Recording) -> None:
        self._common = Common(recording)
        self._by_pid: dict[bytes, Writer] = {}
        self.writers: list[Writer] = []

    def add_log(self, reading: Reading) -> list[Excerpt]:
        self._by_pid = {}  # a pid says nothing beyond its own log
        return [self._add_chunk(scan, reading.input) for scan in reading.take_scans()]

    def _add_chunk(self, scan: Scan, source: Input) -> Excerpt:
        content: ScannedChunk = scan.content.open()
        excerpt = Excerpt(scan.chunk, content.locations)
        pid = None
        for header, value, artifact in content.records:
            if header.pid != pid:
                pid = header.pid
                writer = self._by_pid.get(pid) or self._writer(pid)
                excerpt.processes[pid] = writer.number
            writer.records_seen += 1
            if header.sort is Sort.EVENT:
                add_event(writer, _compile_of(writer, header, _stage_of(header, value)), value)
            elif header.sort is Sort.STRING:
                writer.strings.define(*value)
                excerpt.strings.append(StringEntry(writer.number, *value))
            else:
                compile = _compile_of(writer, header, _STAGES.get(header.name))
                if compile is writer.loose and header.name.endswith(("_graph", "_code", "_metrics")):
                    source.without_id += 1
                if compile.has_an_early_backward and not header.name.startswith(_AFTER_THE_CODE):
                    compile.has_an_early_backward = False
                if handler := HANDLERS.get(header.name):
                    handler.add(Target(header, writer, compile), value)
                if artifact:
                    artifact.name, artifact.stem = map(self._common.shared, (artifact.name, artifact.stem))
                    artifact.number = self._common.recording.next_number()
                    artifact.backward = compile.in_backward or compile.has_an_early_backward
                    artifact.piece = compile.piece
                    artifact.stack, compile.stack = compile.stack, ()
                    compile.records.artifacts.append(artifact)
                    excerpt.artifacts.append(artifact)
        return excerpt

    def _writer(self, number: bytes) -> Writer:
        # Up to torch 2.4 the number is a thread's, and threads share their process's strings.
        is_thread = len(number) >= _THREAD_ID_DIGITS
        key = _THREADS if is_thread else number
        if key not in self._by_pid:
            process = Process(None if is_thread else int(number))
            self._by_pid[key] = Writer(
                number=len(self.writers),
                process=process,
                strings=Strings(self.writers[-1].strings if self.writers else None),
                common=self._common,
                loose=OpenCompile(process.loose),
            )
            self.writers.append(self._by_pid[key])
        self._by_pid[number] = self._by_pid[key]
        return self._by_pid[key]


def _stage_of(header: Header, event: Event) -> Stage | None:
    is_inside_autograd = event.name == "compiled_autograd" and header.id.frame is not None
    return _STAGES.get(event.name) if event.kind == "B" and not is_inside_autograd else None


def _compile_of(writer: Writer, header: Header, stage: Stage | None) -> OpenCompile:
    """A compile passes each stage once. Meeting one again means that its id has come again, as after `reset()`."""
    if header.id == NO_ID:
        return writer.loose
    compile = writer.by_id.get(header.id)
    if compile is None or (stage and stage <= compile.stage):
        compile = OpenCompile(Compile(id=header.id), opened=writer.records_seen)
        writer.by_id[header.id] = writer.by_label[str(header.id)] = compile
        writer.compiles.append(compile)
        writer.loose.piece = None
    if stage:
        compile.stage = stage
    if header.attempt and isinstance(compile.records, Compile):
        compile.records.attempt = max(header.attempt, compile.records.attempt)
    return compile
