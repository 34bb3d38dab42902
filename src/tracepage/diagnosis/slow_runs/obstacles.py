"""What the log alone shows to stand in the way of speed. Nothing measures it, so each is `info`."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median
from typing import TypeVar

from tracepage.compiles.common import keys_of, named, place_of
from tracepage.diagnosis.cause import AnyCause, Circumstances, diagnosis_of
from tracepage.diagnosis.slow_runs import causes
from tracepage.diagnosis.slow_runs.evidence import DeviceCopy, SlowGuards, TinyGraphs, Tuned
from tracepage.model.compile import Compile, Metrics
from tracepage.model.finding import AnyFinding, Finding, Kind, Severity
from tracepage.model.kernels import Program, Tuning
from tracepage.model.pieces import EntryPoint
from tracepage.model.recording import Recording, Release
from tracepage.model.stack import Frame
from tracepage.model.text import joined

Evidence = TypeVar("Evidence")

_SLOW_GUARD_SECONDS = 0.002
_MANY_GUARDS = 1000
_BEYOND_NOISE_SECONDS = 0.02
_FEWEST_FRAGMENTS = 8
_TINY_OPERATIONS = 5


def find(
    recording: Recording, programs: list[Program], tunings: list[Tuning], entries: list[EntryPoint]
) -> Iterator[AnyFinding]:
    compiles = recording.compiles_by_key()
    copies: dict[Frame | None, list[Compile]] = defaultdict(list)
    for program in (program for program in programs if program.compile and not program.backward):
        for frame in program.copies:
            copies[frame].append(compiles[program.compile])
    for frame, owners in copies.items():
        yield _finding(causes.DEVICE_COPY, DeviceCopy(), owners, frame)

    if not recording.profiles:
        yield from _slow_guards(recording)
    for entry in entries:
        yield from _tiny_graphs(entry, compiles)

    if tuned := [compiles[tuning.compile] for tuning in tunings if tuning.compile]:
        kept = sum(tuning.kept_the_library for tuning in tunings)
        evidence = Tuned(operators=len(tunings), choices=sum(tuning.choices for tuning in tunings), kept=kept)
        yield _finding(causes.TUNING_IN_VAIN if kept == len(tunings) else causes.TUNING_CHOSE, evidence, tuned)


def _slow_guards(recording: Recording) -> Iterator[Finding[SlowGuards]]:
    by_function: dict[str, list[tuple[float, int | None, Compile]]] = defaultdict(list)
    for compile in recording.compiles:
        metrics = compile.metrics or Metrics()
        # It is timed once, so on a busy machine a few guards may seem slow.
        least = _SLOW_GUARD_SECONDS if (metrics.guards or 0) >= _MANY_GUARDS else _BEYOND_NOISE_SECONDS
        if metrics.guard_seconds and metrics.guard_seconds >= least:
            by_function[compile.function.id].append((metrics.guard_seconds, metrics.guards, compile))
    for slow in by_function.values():
        seconds, guards, _ = min(slow, key=lambda one: one[0])
        compiles = [compile for _, _, compile in slow]
        yield _finding(causes.SLOW_GUARDS, SlowGuards(seconds, guards), compiles, release=recording.release)


def _tiny_graphs(entry: EntryPoint, compiles: dict[str | None, Compile]) -> Iterator[Finding[TinyGraphs]]:
    graphs = [segment for segment in entry.segments if segment.operations]
    sizes = [graph.operations or 0 for graph in graphs]
    if entry.cuts and len(sizes) >= _FEWEST_FRAGMENTS and median(sizes) <= _TINY_OPERATIONS:
        evidence = TinyGraphs(graphs=len(sizes), usual_operations=round(median(sizes)))
        # The first graph to run may be a helper's, but the function that is cut was the first to compile.
        keys = [*(cut.compile for cut in entry.cuts), *(segment.compiles[0].key for segment in entry.segments)]
        in_order = sorted((compiles[key] for key in keys), key=lambda compile: compile.number)
        yield _finding(causes.TINY_GRAPHS, evidence, in_order)


def _finding(
    cause: AnyCause, evidence: Evidence, compiles: list[Compile], at: Frame | None = None, release: Release = (0, 0)
) -> Finding[Evidence]:
    place = place_of(compiles[0], (at,) if at else ())
    return Finding(
        kind=Kind.SLOW_RUN,
        severity=Severity.INFO,
        diagnosis=diagnosis_of(cause, None, Circumstances(release=release)),
        evidence=evidence,
        plain_identity=joined(Kind.SLOW_RUN, *named(place), cause.name),
        function=compiles[0].function,
        place=place,
        compiles=keys_of(compiles),
    )
