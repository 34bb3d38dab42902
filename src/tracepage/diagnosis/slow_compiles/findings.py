"""Finds a graph that repeats itself, or else the one step that took most of the time."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from tracepage.compiles.common import identity_of, keys_of, place_of, total
from tracepage.diagnosis.cause import Circumstances, diagnose
from tracepage.diagnosis.facts import Facts
from tracepage.diagnosis.slow_compiles import causes
from tracepage.diagnosis.slow_compiles.evidence import Repeated, SlowStep
from tracepage.model.compile import Compile, Status, text_of
from tracepage.model.finding import AnyFinding, Finding, Kind, Severity
from tracepage.model.payload import Read
from tracepage.model.recording import Recording
from tracepage.model.shapes import spoken
from tracepage.model.spans import Phase, Span, nested
from tracepage.model.stack import Frame, quoted_frame
from tracepage.model.text import joined

_FEWEST_OPERATIONS = 200
_FEWEST_REPETITIONS = 8
_LEAST_SHARE = 0.5
_LEAST_SECONDS_OF_A_GRAPH = 1
_LEAST_SECONDS_OF_A_STEP = 5
_LEAST_SECONDS_OF_KERNELS = 30
_GRAVE_SAVING_ON_BLOCKS = 30
_GRAVE_SAVING_ON_A_LOOP = 10
_GRAVE_STEP = 60

_BLOCK = re.compile(r"(.*?)\._modules\['(\d+)'\]")
_NODE = re.compile(r"^ +([A-Za-z_]\w*?)(?:_\d+)?(?::.*?)? = (?![Ll]_|None)", re.MULTILINE)
_ENTRY_ARGUMENT = re.compile(r"^(?:args\[0\]|fn|self)(?=[.\[]|$)")


def find(facts: Facts) -> Iterator[AnyFinding]:
    """Looks only at each function's slowest compile, since its other compiles are slow for the same reason."""
    slowest: dict[str, Compile] = {}
    for compile in facts.recording.compiles:
        if compile.status in (Status.OK, Status.GRAPH_BREAK) and (compile.seconds or 0) >= _LEAST_SECONDS_OF_A_GRAPH:
            rival = slowest.setdefault(compile.function.id, compile)
            if (compile.seconds or 0) > (rival.seconds or 0):
                slowest[compile.function.id] = compile
    for compile in slowest.values():
        if finding := _repetition(compile, facts.recording, facts.read) or _slow_step(compile, facts.recording):
            yield finding
    # The pieces of one function are added up, since each piece alone may be quick.
    pieces: dict[str, list[Compile]] = defaultdict(list)
    for work in facts.recording.without_id:
        if work.status is Status.OK:
            pieces[work.function.id].append(work)
    yield from filter(None, (_slow_step(_as_one(own), facts.recording) for own in pieces.values()))


def _as_one(pieces: list[Compile]) -> Compile:
    return replace(
        pieces[0],
        seconds=total(piece.seconds for piece in pieces),
        spans=[span for piece in pieces for span in piece.spans],
        phases={phase: sum(piece.phases.get(phase, 0) for piece in pieces) for phase in Phase},
    )


def _blocks(compile: Compile) -> tuple[str, int, float] | None:
    """Finds the module list whose identical blocks hold the most inputs. Gives its name, the number of those blocks,
    and their share of all inputs.
    """
    members: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for tensor in compile.inputs:
        if match := _BLOCK.match(tensor.source):
            members[match[1]][match[2]].add(f"{tensor.source[match.end() :]} {tensor.shape}")
    alike = [
        (len(tensors) * count, name, count)
        for name, blocks in members.items()
        for tensors, count in Counter(map(frozenset, blocks.values())).most_common(1)
    ]
    tensors, name, count = max(alike, default=(0, "", 0))
    if count < _FEWEST_REPETITIONS or tensors < _LEAST_SHARE * len(compile.inputs):
        return None
    return _ENTRY_ARGUMENT.sub("model", spoken(name)), count, tensors / len(compile.inputs)


def _rounds(graph: str) -> tuple[Frame, int, float] | None:
    """A line that the graph holds again and again, how often, and the share of the operations that are repeated."""
    counts: Counter[tuple[Frame, str]] = Counter()
    for statements in graph.split("\n\n"):
        if frame := quoted_frame(statements):
            counts.update((frame, name) for name in _NODE.findall(statements))
    repeated = {node: count for node, count in counts.items() if count >= _FEWEST_REPETITIONS}
    share = sum(repeated.values()) / (counts.total() or 1)
    if share < _LEAST_SHARE:
        return None
    # A line that has one operator twice counts double, so the rounds are the count that most lines have.
    rounds = Counter(sorted(repeated.values())).most_common(1)[0][0]
    return next(frame for (frame, _), count in repeated.items() if count == rounds), rounds, share


def _repetition(compile: Compile, recording: Recording, read: Read) -> Finding[Repeated] | None:
    operations = (compile.metrics and compile.metrics.ops) or 0
    # An optimizer's step loops over the parameters, and that is what compiling it is for.
    if operations < _FEWEST_OPERATIONS or (compile.place and compile.place.short_file.startswith("torch/optim/")):
        return None
    blocks = _blocks(compile)
    loop = None if blocks else _rounds(text_of(compile.graph, read))
    if not (found := blocks or loop):
        return None
    _, times, share = found
    # Repetitions that each have their own parameters are layers, and not a loop that the user wrote.
    if loop and sum(tensor.is_parameter for tensor in compile.inputs) >= 2 * times:
        return None
    evidence = Repeated(
        times=times,
        operations=operations,
        compile_seconds=compile.seconds or 0,
        graph=compile.graph,
        blocks=blocks[0] if blocks else None,
    )
    saving = round(evidence.compile_seconds * share * (1 - 1 / times), 6)
    grave = _GRAVE_SAVING_ON_BLOCKS if blocks else _GRAVE_SAVING_ON_A_LOOP
    circumstances = Circumstances(release=recording.release, library=loop[0].library if loop else None)
    return Finding(
        kind=Kind.SLOW_COMPILE,
        severity=Severity.WARNING if saving >= grave else Severity.INFO,
        diagnosis=diagnose(causes.REPETITIONS, evidence, circumstances),
        evidence=evidence,
        plain_identity=joined(Kind.SLOW_COMPILE, *compile.function.lineage, *identity_of(loop[0] if loop else None)),
        function=compile.function,
        place=place_of(compile, (loop[0],) if loop else ()),
        seconds=saving,
        compiles=[compile.key],
    )


def _seconds(span: Span) -> float:
    return (span.last - span.start) / 1e6


def _dominant_step(compile: Compile) -> tuple[Span, Phase | None, float] | None:
    """The step that takes most of the time. Compiling kernels and autotuning each count as one step; otherwise the
    innermost such step is chosen.
    """
    enough = max(_LEAST_SHARE * (compile.seconds or 0), _LEAST_SECONDS_OF_A_STEP)
    for phase, least in ((Phase.AUTOTUNING, enough), (Phase.KERNELS, max(enough, _LEAST_SECONDS_OF_KERNELS))):
        spans = [span for span in compile.spans if span.phase is phase]
        if spans and compile.phases.get(phase, 0) >= least:
            return max(spans, key=_seconds), phase, compile.phases[phase]
    innermost = None
    for span, around in nested(span for span in compile.spans if _seconds(span) >= enough):
        phase_of_it = next((outer.phase for outer in reversed([*around, span]) if outer.phase), None)
        innermost = span, phase_of_it, min(_seconds(span), compile.seconds or 0)
    return innermost if innermost and innermost[1] not in (Phase.KERNELS, Phase.AUTOTUNING) else None


def _slow_step(compile: Compile, recording: Recording) -> Finding[SlowStep] | None:
    if not (dominant := _dominant_step(compile)):
        return None
    span, phase, seconds = dominant
    evidence = SlowStep(
        step=span.name,
        phase=phase,
        compile_seconds=compile.seconds or 0,
        slowest_kernel=max(compile.kernel_times, key=lambda kernel: kernel.seconds, default=None),
    )
    diagnosis = diagnose(causes.STEPS, evidence, Circumstances(release=recording.release))
    if not diagnosis.cause:
        return None
    return Finding(
        kind=Kind.SLOW_COMPILE,
        severity=Severity.WARNING if seconds >= _GRAVE_STEP else Severity.INFO,
        diagnosis=diagnosis,
        evidence=evidence,
        plain_identity=joined(Kind.SLOW_COMPILE, *compile.function.lineage, diagnosis.cause),
        function=compile.function,
        place=place_of(compile),
        seconds=round(seconds, 6),
        compiles=keys_of([compile]),
    )
