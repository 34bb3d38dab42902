"""For each of the user's files, the lines that the log quotes and what happened at them."""

from collections.abc import Iterable

from tracepage.diagnosis.breaks.evidence import Broke
from tracepage.inputs.source_files import FindSource
from tracepage.model.analysis import Summaries
from tracepage.model.compile import Compile, CompileSummary
from tracepage.model.finding import AnyFinding, Kind
from tracepage.model.kernels import Kernel
from tracepage.model.recording import Recording
from tracepage.model.sections import Section
from tracepage.model.sources import Line, Mark, Reference, SectionGraph, SourceFile
from tracepage.model.stack import Frame, Origin, Stack
from tracepage.source_code.files import agree, lines_of

_MOST_REFERENCES = 6
_GRAPHS_WITH_QUOTES = ("dynamo_output_graph", "exported_program", "before_pre_grad_graph")
_MARKS = {
    **dict.fromkeys((Kind.FAILURE, Kind.UNFINISHED, Kind.EXPORT), Mark.FAILED),
    **dict.fromkeys((Kind.RECOMPILE, Kind.RECOMPILE_LIMIT, Kind.XLA_RECOMPILE), Mark.RECOMPILED),
    **dict.fromkeys((Kind.GRAPH_BREAK, Kind.XLA_HOST_SYNC), Mark.BROKE),
    Kind.SPECIALIZATION: Mark.SPECIALIZED,
}


class Sources:
    def __init__(self) -> None:
        self.files: dict[str, SourceFile] = {}

    def _line(self, frame: Frame) -> Line | None:
        """Notes what the frame says of its line."""
        if frame.origin is Origin.FRAMEWORK:
            return None
        if frame.file not in self.files:
            self.files[frame.file] = SourceFile(Frame(frame.file, None, ""))
        if not frame.line:
            return None
        lines = self.files[frame.file].lines
        if frame.line not in lines:
            lines[frame.line] = Line(frame)
        line = lines[frame.line]
        if frame.source and not line.place.source:
            line.place = line.place._replace(source=frame.source)
        if frame.function and not line.place.function:
            line.place = line.place._replace(function=frame.function)
        return line

    def _mark(self, frames: Iterable[Frame], mark: Mark, reference: Reference) -> None:
        for line in filter(None, map(self._line, frames)):
            references = line.marks.setdefault(mark, [])
            if len(references) < _MOST_REFERENCES and _name(reference) not in map(_name, references):
                references.append(reference)

    def add_stacks(self, stacks: Iterable[Stack]) -> None:
        distinct = {id(stack): stack for stack in stacks}.values()  # equal stacks are mostly one object
        for frame in dict.fromkeys(frame for stack in distinct for frame in stack):
            self._line(frame)

    def add_graphs(self, recording: Recording, summaries: Summaries) -> None:
        for owner in recording.owners():
            graph = owner.artifact(*_GRAPHS_WITH_QUOTES)
            frames = owner.quotes.get(graph.name, ()) if graph else ()
            if isinstance(owner, Compile) and owner.place:
                frames = (owner.place, *frames)
            if graph and not owner.failures:
                self._mark(frames, Mark.COMPILED, summaries[owner] if isinstance(owner, Compile) else graph)
            else:
                self.add_stacks([frames])

    def add_kernels(self, kernels: list[Kernel]) -> None:
        for kernel in kernels:
            self._mark(kernel.frames, Mark.KERNEL, kernel)

    def add_section(self, section: Section) -> None:
        self.add_stacks(section.stacks())
        for page in section.graph_pages():
            self._mark(page.sources, Mark.COMPILED, SectionGraph(section.name, page.hash))

    def add_findings(self, findings: list[AnyFinding]) -> None:
        for finding in findings:
            frames = [finding.place] if finding.place else []
            if isinstance(finding.evidence, Broke):
                frames += [stack[-1] for stack in finding.evidence.stacks[:1]]
            self._mark(frames, _MARKS.get(finding.kind, Mark.FLAGGED), finding)

    def read_from_disk(self, find: FindSource) -> None:
        for path, file in self.files.items():
            if not (source := find(path)):
                continue
            on_disk = {number: line.rstrip("\r\n") for number, line in enumerate(lines_of(source.text), 1)}
            file.is_stale = not all(agree(line.place.source, on_disk.get(at)) for at, line in file.lines.items())
            file.is_from_disk = not file.is_stale
            if file.is_from_disk:
                for number, content in on_disk.items():
                    line = file.lines.setdefault(number, Line(Frame(path, number, "")))
                    line.place = line.place._replace(source=content)

    def quote_in(self, findings: list[AnyFinding]) -> None:
        """Give a finding the text of its line, if only another record has it."""
        for finding in findings:
            line = self._line(finding.place) if finding.place and not finding.place.source else None
            if finding.place and line and line.place.source:
                finding.place = finding.place._replace(source=line.place.source.strip())


def _name(reference: Reference) -> object:
    """What a reference is listed as. Two references with the same name would look like duplicates."""
    if isinstance(reference, CompileSummary):
        return reference.id
    return reference.name if isinstance(reference, Kernel) else id(reference)
