"""For each of the user's files, the lines that the log quotes and what happened at them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tracepage.analysis.provenance import Kernel
from tracepage.model.compile import Compile, Link, Records
from tracepage.model.finding import Finding, Kind
from tracepage.model.pages import graph_page, viewer_page
from tracepage.model.recording import Recording
from tracepage.model.shapes import ExportIssue, ShapeGuard, Specialization
from tracepage.model.stack import Frame, Origin, Stack, quoted_frame
from tracepage.model.words import Term
from tracepage.store.artifacts import Store

_LARGEST_FILE = 5_000_000
_MOST_LINKS = 6


class Mark(Term):
    FAILED = "failed"
    BROKE = "broke"
    RECOMPILED = "recompiled"
    SPECIALIZED = "specialized"
    FLAGGED = "finding"
    KERNEL = "kernel"
    COMPILED = "compiled"


_MARKS = {
    **dict.fromkeys((Kind.FAILURE, Kind.UNFINISHED, Kind.EXPORT), Mark.FAILED),
    **dict.fromkeys((Kind.RECOMPILE, Kind.RECOMPILE_LIMIT, Kind.XLA_RECOMPILE), Mark.RECOMPILED),
    **dict.fromkeys((Kind.GRAPH_BREAK, Kind.XLA_HOST_SYNC), Mark.BROKE),
    Kind.SPECIALIZATION: Mark.SPECIALIZED,
}


@dataclass(slots=True)
class Line:
    function: str = ""
    text: str | None = None
    marks: dict[Mark, dict[str, str]] = field(default_factory=dict)
    """For each mark, the first few labels with their links."""

    @property
    def worst(self) -> Mark | None:
        return next((mark for mark in Mark if mark in self.marks), None)


class Sources:
    def __init__(self) -> None:
        self.files: dict[str, dict[int, Line]] = defaultdict(dict)
        self.stale: set[str] = set()
        """Files on disk that no longer say what the log quotes."""

    def note(self, frame: Frame, mark: Mark | None = None, link: Link | None = None) -> None:
        if frame.origin is Origin.FRAMEWORK:
            return
        lines = self.files[frame.file]
        if frame.line:
            line = lines.get(frame.line) or lines.setdefault(frame.line, Line(frame.plain_function))
            line.text, line.function = line.text or frame.source, line.function or frame.plain_function
            if mark and link and len(links := line.marks.setdefault(mark, {})) < _MOST_LINKS:
                links.setdefault(link.label, link.url)

    def quote_in(self, findings: list[Finding]) -> None:
        """Give a finding the text of its line, if only another record has it."""
        for finding in findings:
            if (place := finding.place) and not place.source:
                line = self.files.get(place.file, {}).get(place.line or 0)
                finding.place = place._replace(source=line.text.strip()) if line and line.text else place

    def read_from_disk(self, root: Path, clean: Callable[[str], str]) -> None:
        """A file is looked for under `root` by the longest end of its logged path."""
        root = root.resolve()
        for file, lines in self.files.items():
            parts = [part for part in file.replace("\\", "/").split("/") if part not in ("", ".", "..")]
            texts = (_read(root, parts[start:]) for start in range(max(len(parts) - 40, 0), len(parts)))
            if (text := next(filter(None, texts), None)) is None:
                continue
            on_disk = dict(enumerate(clean(text).removesuffix("\n").split("\n"), 1))
            if any(line.text and not _agree(line.text, on_disk.get(number)) for number, line in lines.items()):
                self.stale.add(file)
                continue
            for number, content in on_disk.items():
                lines.setdefault(number, Line()).text = content


def _agree(logged: str, on_disk: str | None) -> bool:
    return on_disk is not None and (logged.strip() in on_disk or on_disk.strip() in logged) and bool(on_disk.strip())


def _read(root: Path, parts: list[str]) -> str | None:
    try:
        file = root.joinpath(*parts).resolve()
        if (
            file.suffix == ".py"
            and file.is_relative_to(root)
            and file.is_file()
            and file.stat().st_size < _LARGEST_FILE
        ):
            return file.read_text(encoding="utf-8", errors="replace")
    except (OSError, ValueError, RuntimeError):
        pass
    return None


def _stacks(owner: Records) -> Iterator[Stack]:
    if isinstance(owner, Compile):
        yield owner.stack
    yield from (found.stack for found in owner.breaks)
    yield from (guard.stack for guard in owner.guard_failures)
    yield from (failure.stack for failure in owner.failures)
    shapes: list[Specialization | ShapeGuard | ExportIssue] = [
        *owner.specializations,
        *owner.shape_guards,
        *owner.export_issues,
    ]
    yield from (stack for shape in shapes for stack in (shape.user_stack, shape.stack))
    yield from (symbol.user_stack for symbol in owner.symbols)
    yield from (failure.traceback for failure in owner.failures)
    yield tuple(found.site for found in owner.breaks if found.site)


def _quoted(graph: bytes) -> Iterator[Frame]:
    """A graph repeats its few comments in every layer, so they are made distinct before they are parsed."""
    distinct = dict.fromkeys(re.findall(rb"# File: .*", graph))
    return filter(None, (quoted_frame(comment.decode(errors="replace")) for comment in distinct))


def sources_of(recording: Recording, store: Store, findings: list[Finding], kernels: list[Kernel]) -> Sources:
    sources = Sources()
    stacks = {id(stack): stack for owner in recording.owners() for stack in _stacks(owner)}
    if run := recording.xla:
        stacks |= {
            id(stack): stack
            for stack in (*run.fallbacks, *(cut.stack for cut in dict.fromkeys(run.blocks + run.dumps)))
        }
    frames = [frame for stack in stacks.values() for frame in stack]
    for frame in dict.fromkeys(frames + [frame for found in findings for _, stack in found.stacks for frame in stack]):
        sources.note(frame)
    for owner in recording.owners():
        graph = owner.artifact("dynamo_output_graph", "exported_program", "before_pre_grad_graph")
        link = Link(f"[{owner.id}]", owner.page) if isinstance(owner, Compile) else None
        mark = None if owner.failures or not graph else Mark.COMPILED
        if isinstance(owner, Compile) and owner.place:
            sources.note(owner.place, mark, link)
        for frame in _quoted(store.get(graph)) if graph else ():
            sources.note(frame, mark, link or Link("graph", viewer_page(graph.path if graph else "")))
    for kernel in kernels:
        for frame in kernel.frames:
            sources.note(frame, Mark.KERNEL, Link(kernel.name, viewer_page(kernel.code.path, kernel.line)))
    for lowered in recording.xla.graphs.values() if recording.xla else ():
        for frame in lowered.sources:
            sources.note(frame, Mark.COMPILED, Link(lowered.hash[:8], graph_page(lowered.hash)))
    for finding in findings:
        inner = [stack[-1] for _, stack in finding.stacks[:1] if stack and finding.kind is Kind.GRAPH_BREAK]
        for frame in filter(None, (finding.place, *inner)):
            sources.note(frame, _MARKS.get(finding.kind, Mark.FLAGGED), Link(finding.title, finding.page))
    return sources
