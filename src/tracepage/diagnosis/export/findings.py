"""One finding for each obstacle, and one for what a default export had to assume."""

import re
from collections import defaultdict
from collections.abc import Iterator

from tracepage.compiles.common import function_of, identity_of, keys_of, place_of, stack_of, symbols_read_from_data
from tracepage.diagnosis.cause import Circumstances, diagnose
from tracepage.diagnosis.export import causes
from tracepage.diagnosis.export.evidence import Assumed, ExportObstacle
from tracepage.diagnosis.facts import Facts
from tracepage.model.compile import Records, text_of
from tracepage.model.finding import AnyFinding, Finding, Kind, Severity
from tracepage.model.payload import Read
from tracepage.model.recording import Recording
from tracepage.model.shapes import Export, ExportIssue, Obstacle, spoken
from tracepage.model.stack import Frame, Origin, Stack, is_under_onnx, quoted_frame, user_frame
from tracepage.model.text import joined
from tracepage.source_code.files import SourceCode

_SYMBOL = re.compile(r"\b[su]\d+")
_FIXED_SIZE = re.compile(r"Eq\(s\d+, \d+\)")
_OF_THE_DATA = re.compile(r"\bu\d")
_TIES_TWO_SIZES = re.compile(r"Eq\(s\d+, s\d+\)")


def find(facts: Facts) -> Iterator[AnyFinding]:
    yield from _obstacles(facts.recording, facts.read)
    # What a default export had to assume matters only if it may have raised.
    if facts.recording.has_succeeded:
        return
    for owner in facts.recording.owners():
        if not (owner.export_issues or owner.failures):
            assumed = (_assumed(export, facts.code) for export in owner.exports if not export.gave_program)
            yield from filter(None, assumed)


def _is_plainly_static(export: Export, code: SourceCode) -> bool:
    """Whether the whole call of export is known, and marks nothing as dynamic."""
    line = code.line_at(export.stack[-1] if export.stack else None)
    calls = line.calls("export") if line.is_whole else []
    return any(
        len(call.args) <= 3 and {None, "dynamic_shapes"}.isdisjoint(one.arg for one in call.keywords) for call in calls
    )


def _assumed(export: Export, code: SourceCode) -> Finding[Assumed] | None:
    """A non-strict export logs no failure. If it raised an error, the reason is among its assumptions."""
    sources = {symbol.name: spoken(symbol.source) for symbol in export.symbols if symbol.source}
    # A size that was fixed is a finding of its own.
    guards = [guard for guard in export.guards if not _FIXED_SIZE.fullmatch(guard.expression)]
    # What is assumed of the data is checked when the program runs, and has nothing to do with `dynamic_shapes`.
    guards = [guard for guard in guards if not _OF_THE_DATA.search(guard.expression)]
    assumptions = (_SYMBOL.sub(lambda name: sources.get(name[0], name[0]), guard.expression) for guard in guards)
    inputs = [] if _is_plainly_static(export, code) else export.inputs
    batches_of_one = (tensor for tensor in inputs if tensor.shape and tensor.shape[0] == 1)
    evidence = Assumed(
        assumptions=list(dict.fromkeys(assumptions)),
        inputs_with_a_one=[f"{spoken(tensor.source)}.shape[0]" for tensor in batches_of_one if not tensor.is_parameter],
        stack=guards[0].user_stack or guards[0].stack if guards else export.stack,
    )
    diagnosis = diagnose(causes.ASSUMPTIONS, evidence, Circumstances())
    if not diagnosis.cause:
        return None
    place = user_frame(evidence.stack, export.stack)
    # Every export whose inputs share a `Dim` assumes that they are equal.
    is_usual = bool(guards) and all(_TIES_TWO_SIZES.fullmatch(guard.expression) for guard in guards)
    return Finding(
        kind=Kind.EXPORT,
        severity=Severity.INFO if is_usual and not evidence.inputs_with_a_one else Severity.WARNING,
        diagnosis=diagnosis,
        evidence=evidence,
        plain_identity=joined(Kind.EXPORT, diagnosis.cause, *identity_of(place)),
        place=place,
    )


def _obstacles(recording: Recording, read: Read) -> Iterator[Finding[ExportObstacle]]:
    programs = [program for owner in recording.owners() if (program := owner.artifact("exported_program"))]
    program = programs[-1] if programs else None
    program_text = text_of(program, read)
    grouped: dict[tuple[Obstacle, str, Frame | None], list[tuple[Records, ExportIssue]]] = defaultdict(list)
    for owner in recording.owners():
        # Under TORCH_DTRACE, an ordinary compile logs its guards and its graph breaks in the same way.
        if stack_of(owner) and not program:
            continue
        for issue in owner.export_issues:
            if issue.obstacle is Obstacle.TRACE_STOPPED and _was_tried_again(owner, recording):
                continue
            stack = _read_at(owner, issue) or issue.user_stack or _call_of(issue.subject, program_text)
            place = place_of(owner, stack, issue.stack)
            grouped[issue.obstacle, issue.subject, place].append((owner, issue._replace(user_stack=stack)))

    for (obstacle, subject, place), hits in grouped.items():
        owner = hits[0][0]
        fullest = max((issue for _, issue in hits), key=lambda issue: issue.origin is not None)
        partial_graph = owner.artifact("make_fx_fail_partial")
        graph = text_of(partial_graph, read)
        clue = causes.Stop(
            fullest, is_in_transformers="/transformers/" in graph, is_packed=_stopped_in_a_packed_layer(graph)
        )
        diagnosis = diagnose(causes.CAUSES, clue, Circumstances(library=place and place.library), {"what": subject})
        yield Finding(
            kind=Kind.EXPORT,
            severity=Severity.ERROR,
            diagnosis=diagnosis,
            evidence=ExportObstacle(issue=fullest, program=program, partial_graph=partial_graph),
            plain_identity=joined(Kind.EXPORT, obstacle, *identity_of(place), _SYMBOL.sub("", subject)),
            function=function_of(owner),
            place=place or user_frame(*(export.stack for export in reversed(owner.exports))),
            compiles=keys_of(owner for owner, _ in hits),
        )


def _stopped_in_a_packed_layer(graph: str) -> bool:
    last = quoted_frame(graph)
    return "aten._pack_padded_sequence" in graph and last is not None and last.short_file.endswith("/rnn.py")


def _was_tried_again(owner: Records, recording: Recording) -> bool:
    """When a default export fails, `torch.onnx.export` tries a strict one, and here that worked."""
    is_for_onnx = bool(owner.exports) and all(is_under_onnx(export.stack) for export in owner.exports)
    return is_for_onnx and recording.has_succeeded and not owner.failures


def _read_at(owner: Records, issue: ExportIssue) -> Stack:
    """The stack at which the undecided number was read. The graph itself quotes only lines of a `forward`."""
    if issue.obstacle is not Obstacle.TRACE_STOPPED or not issue.user_stack:
        return ()
    last = issue.user_stack[-1]
    for symbol in reversed(symbols_read_from_data(owner, issue.subject)):
        lines = [frame.file_and_line for frame in symbol.user_stack]
        if last.origin is Origin.FRAMEWORK or last.file_and_line in lines:
            return symbol.user_stack
    return ()


def _call_of(operator: str, program: str) -> Stack:
    """A fake kernel's record has no stack, but the exported program says where its operator is called."""
    before, called, _ = program.partition(f"torch.ops.{operator}(")
    frame = quoted_frame(before) if called else None
    return (frame,) if frame else ()
