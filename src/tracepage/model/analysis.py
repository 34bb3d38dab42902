"""The one value that analysis gives. Pages, exports, the terminal, `diff` and `check` all read it."""

from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

from msgspec import Struct

from tracepage.model.compile import Compile, CompileSummary
from tracepage.model.divergence import Comparison
from tracepage.model.finding import AnyFinding, Folded, Severity, folded
from tracepage.model.kernels import Kernel, Tuning
from tracepage.model.measurement import Measurement, of_the_job
from tracepage.model.pickled import Pickled
from tracepage.model.pieces import EntryPoint
from tracepage.model.profile import RunTime, TimedCall, together
from tracepage.model.reasons import GuardFailure
from tracepage.model.recording import Gap, Input, Recording, Release, Skipped
from tracepage.model.sections import Outline, Section
from tracepage.model.sources import Provenance, SourceFile
from tracepage.model.spans import Phase
from tracepage.model.text import Holds, LogPath, Private, Public, Version
from tracepage.model.trials import Fix
from tracepage.model.verdict import Verdict
from tracepage.model.vllm import CompileCall


class Timing(Struct):
    total: float | None = None
    phases: dict[Phase, float] = {}
    recompiles: float = 0
    restarts: float = 0
    saved: float = 0
    without_id: float = 0


class Family(Struct, frozen=True):
    """The compiles of one function, or one compile of no known function."""

    compiles: list[Compile]
    blamed: dict[Public, GuardFailure]
    """The failed guard that explains each recompile, by the recompile's key."""


class ConfigValue(Struct, frozen=True):
    json: str
    compiles: int
    """How many compiles logged this value."""
    examples: list[CompileSummary]


class Config(Struct):
    """Torch's settings, by names such as "inductor.max_autotune"."""

    same: dict[str, str] = {}
    differing: dict[str, list[ConfigValue]] = {}


Summaries = Mapping[Any, CompileSummary]
"""The summary of each compile."""


class Details(Struct, kw_only=True):
    """What only a rank's own pages need."""

    recording: Recording
    findings: list[AnyFinding]
    families: list[Family]
    sections: list[Section]
    sources: list[SourceFile]
    provenance: Private[list[Provenance]]
    entries: list[EntryPoint]
    vllm: Private[list[CompileCall]]
    tunings: list[Tuning]
    calls: list[TimedCall]
    """The calls of compiled code, from a profile."""
    config: Private[Config]


class Unlogged(NamedTuple):
    """What a log shows signs of, and has no record of."""

    graph_breaks: int
    recompiles: int


class Amount(NamedTuple):
    """How much code is in the graphs."""

    operations: int
    lines: dict[Annotated[str, Holds.IDENTITY], int]
    """By the text of each line of source, how often the graphs have it."""


class Rank(Struct, kw_only=True, eq=False):
    """The analysis of one rank. A program that is not distributed has one, with no number."""

    number: int | None
    inputs: list[Input]
    versions: dict[Public, Version]
    release: Release
    gaps: list[Gap]
    compiles: list[CompileSummary]
    timing: Timing
    break_sites: frozenset[Public]
    failures: int
    execution_order: list[int] | None
    """Positions in `compiles`."""
    outlines: list[Outline]
    was_traced: bool
    """Whether the rank has any compiles or exports."""
    unlogged: Unlogged
    amount: Amount | None
    kernels: list[Kernel]
    run_time: RunTime | None
    measurement: Measurement | None
    fix: Fix | None
    details: Pickled[Details]

    @property
    def compiled_something(self) -> bool:
        return self.was_traced or any(outline.graphs is not None for outline in self.outlines)


class Totals(NamedTuple):
    compiles: int
    recompiles: int
    graph_breaks: int
    failures: int
    compile_seconds: float | None


class Analysis(Struct, kw_only=True):
    ranks: list[Rank]
    findings: list[AnyFinding]
    """Most important first. One that ranks share appears once."""
    comparison: Comparison | None = None
    """Set only for a job, in which each rank has a report of its own."""
    skipped: list[Skipped] = []
    left_out: list[LogPath] = []
    """Logs of other runs."""
    unreadable: list[Input] = []
    """The logs of ranks that gave nothing."""
    verdict: Verdict = Verdict()
    """In the analysis of one rank of a job, this is the verdict on the whole job."""
    patched: "Analysis | None" = None
    """The analysis of the same command, run with the patch of `fix`."""

    @property
    def is_job(self) -> bool:
        return self.comparison is not None

    @property
    def inputs(self) -> list[Input]:
        return [source for rank in self.ranks for source in rank.inputs] + self.unreadable

    @property
    def versions(self) -> dict[str, str]:
        """The logged version of each product, torch's first."""
        seen: dict[str, dict[str, None]] = {}
        for rank in self.ranks:
            for product, version in rank.versions.items():
                seen.setdefault(product, {})[version] = None
        return {product: ", ".join(seen[product]) for product in sorted(seen, key=lambda name: name != "torch")}

    @property
    def totals(self) -> Totals:
        compiles = [compile for rank in self.ranks for compile in rank.compiles]
        seconds = [rank.timing.total for rank in self.ranks if rank.timing.total is not None]
        return Totals(
            compiles=len(compiles),
            recompiles=sum(compile.is_recompile for compile in compiles),
            graph_breaks=len({site for rank in self.ranks for site in rank.break_sites}),
            failures=sum(rank.failures for rank in self.ranks),
            compile_seconds=round(sum(seconds), 6) if seconds else None,
        )

    @property
    def was_traced(self) -> bool:
        return any(rank.was_traced for rank in self.ranks)

    @property
    def problems(self) -> Folded:
        """The root findings that are errors or warnings, the costliest first, each with its consequences."""
        return {root: led_to for root, led_to in folded(self.findings).items() if root.severity is not Severity.INFO}

    @property
    def release(self) -> Release:
        return max((rank.release for rank in self.ranks), default=(0, 0))

    @property
    def amount(self) -> Amount | None:
        """The amount on the rank that compiled most, so that jobs of different sizes can be compared."""
        return max((rank.amount for rank in self.ranks if rank.amount), key=lambda one: one.operations, default=None)

    @property
    def run_time(self) -> RunTime | None:
        return together([rank.run_time for rank in self.ranks if rank.run_time])

    @property
    def measurement(self) -> Measurement | None:
        return of_the_job([rank.measurement for rank in self.ranks if rank.measurement])

    @property
    def fix(self) -> Fix | None:
        """What `fix` did. It covers the whole job, and is stored with one of the ranks."""
        return next((rank.fix for rank in self.ranks if rank.fix), None)

    @property
    def section_counts(self) -> dict[str, int]:
        """The counts that other formats logged, summed over the ranks, by their labels."""
        counts: Counter[str] = Counter()
        for outline in (outline for rank in self.ranks for outline in rank.outlines):
            counts.update({count.label: count.value for count in outline.counts if count.value is not None})
            if outline.graphs:
                counts[f"{outline.label} graphs"] += len(outline.graphs)
        return counts

    @property
    def timing(self) -> Timing:
        summed = Timing(self.totals.compile_seconds)
        for timing in (rank.timing for rank in self.ranks):
            summed.recompiles += timing.recompiles
            summed.restarts += timing.restarts
            summed.without_id += timing.without_id
            summed.saved += timing.saved
            for phase, seconds in timing.phases.items():
                summed.phases[phase] = summed.phases.get(phase, 0) + seconds
        return summed
