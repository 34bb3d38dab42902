"""What a torch.profiler trace measured, before and after it is joined with a log. Times are in seconds."""

from typing import NamedTuple

from msgspec import Struct, field

from tracepage.model.stack import Frame, Stack
from tracepage.model.text import Operator, Public, Term, joined, short_hash

MOST_CALLS = 100_000
FEWEST_STEPS = 3
"""The fewest steps that show how much a step's time varies."""


class Tally(Struct, eq=False, gc=False):
    """The calls and the time of one thing, without the time of anything inside it that has its own tally."""

    calls: int = 0
    host: float = 0
    device: float = 0
    hidden: float = 0
    """The part of `device` in which the device did other work too. That time is counted for the other work."""
    communicating: float = 0
    """The part of `device` in kernels that talk to other ranks."""


class Occurrence(NamedTuple):
    """An operator, as one of the several of its name that a call may run."""

    name: str
    number: int
    """How many operators of that name came before it in the same call."""


class Body(Struct, eq=False):
    """All the calls of something that runs operators."""

    own: Tally = field(default_factory=Tally)
    operators: dict[Occurrence, Tally] = {}
    replayed: dict[str, Tally] = {}
    """The kernels of the CUDA graphs that it launched, by their names on the device."""


class GraphName(NamedTuple):
    is_inductors: bool
    """If False, it is autograd's function around Inductor's graphs."""
    key: str | None
    """Inductor's cache key, unless the cache was bypassed."""
    backward: bool
    position: int
    """Its position among the graphs of one call."""


class Region(Struct, eq=False):
    """All the calls of one compile."""

    label: Public | None
    """The compile's id. None if torch is old, or if only the compile's backward is in the profile."""
    first_call: float
    """In microseconds since the epoch."""
    body: Body = field(default_factory=Body)
    guards: float = 0
    wrappers: Tally = field(default_factory=Tally)
    graphs: dict[GraphName, Body] = {}


class Scope(NamedTuple):
    """What an operator outside any compile was called from."""

    frames: tuple[Frame, ...] = ()
    """They are known only under `with_stack=True`. Each frame has its function's first line."""
    is_an_optimizers: bool = False


class TimedCall(NamedTuple):
    label: Public | None
    backward: bool
    thread: int
    start: float
    """In microseconds since the epoch, as is the end."""
    end: float
    compile: Public | None = None
    """The compile's key, once the profile is joined with the log."""


class Profile(Struct):
    pids: set[int] = set()
    has_a_clock: bool = False
    seconds: float = 0
    """The time from the first operator to the last, without compiling."""
    compiling: Tally = field(default_factory=Tally)
    probing: Tally = field(default_factory=Tally)
    """The probe's own work, which is no part of the program."""
    guards: Tally = field(default_factory=Tally)
    loading: Tally = field(default_factory=Tally)
    """The time in a `DataLoader`."""
    communication: Tally = field(default_factory=Tally)
    """The work on gloo's own threads. The program spent the part that is not hidden waiting for it."""
    steps: int = 0
    step_seconds: list[float] = []
    host_share: float = 1
    """The time in which any thread ran something, over the sum of the threads' times."""
    optimizers: set[str] = set()
    outside: Body = field(default_factory=Body)
    """The CUDA graphs that were replayed outside any compile's call."""
    device_busy: float | None = None
    regions: dict[Public | None, Region] = {}
    eager: dict[tuple[Scope, str], Tally] = {}
    python: dict[Stack, float] = {}
    """Each stack's own time outside operators and compiled code, under `with_stack=True`."""
    calls: list[TimedCall] = []
    """The first `MOST_CALLS` calls of compiled code."""


class Activity(Term):
    GENERATED = "Generated kernels"
    EXTERN = "Extern calls"
    FALLBACK = "Fallbacks"
    COLLECTIVE = "Collectives"
    BACKEND = "Other backends"
    OVERHEAD = "Guards and wrappers"
    EAGER = "Eager operators"
    LOADING = "Loading data"
    PYTHON = "Python and waiting"
    IDLE = "Idle device"


class Timed(NamedTuple):
    name: Operator
    calls: int
    seconds: float


class RunTime(Struct, kw_only=True):
    """Where the profiled time of a rank or a job went. Work is timed on the device, if there is one."""

    parts: dict[Activity, float]
    compiled_seconds: float
    tuned_seconds: float
    """The time in matmuls, convolutions and attention that a library runs."""
    compiling_seconds: float
    steps: int
    """0 unless the program called `step()` on the profiler."""
    step_seconds: list[float]
    """The time of each step that did not compile, whether or not the program marked its steps."""
    work: Public
    """A hash of which graphs, kernels and operators ran, and how often each ran relative to the rarest."""
    hidden_seconds: float
    """The time of work on the device that overlapped other work. It is in none of the `parts`."""
    is_on_a_device: bool
    eager: list[Timed]
    regions: list[Timed]
    """The compiles that no log explains, by their ids."""

    @property
    def seconds(self) -> float:
        return sum(self.parts.values())


def summed(timed: list[Timed]) -> list[Timed]:
    """Adds up the entries that have the same name, the costliest first."""
    by_name: dict[str, Timed] = {}
    for name, calls, seconds in timed:
        earlier = by_name.get(name, Timed(name, 0, 0))
        by_name[name] = Timed(name, earlier.calls + calls, earlier.seconds + seconds)
    return sorted(by_name.values(), key=lambda one: -one.seconds)


def together(run_times: list[RunTime]) -> RunTime | None:
    if not run_times:
        return None
    parts = {part: sum(one.parts.get(part, 0) for one in run_times) for part in Activity}
    return RunTime(
        parts={part: seconds for part, seconds in parts.items() if seconds > 0},
        compiled_seconds=sum(one.compiled_seconds for one in run_times),
        tuned_seconds=sum(one.tuned_seconds for one in run_times),
        compiling_seconds=sum(one.compiling_seconds for one in run_times),
        steps=sum(one.steps for one in run_times) if all(one.steps for one in run_times) else 0,
        step_seconds=[seconds for one in run_times for seconds in one.step_seconds],
        work=short_hash(joined(*sorted({one.work for one in run_times}))),
        hidden_seconds=sum(one.hidden_seconds for one in run_times),
        is_on_a_device=any(one.is_on_a_device for one in run_times),
        eager=summed([timed for one in run_times for timed in one.eager]),
        regions=summed([timed for one in run_times for timed in one.regions]),
    )
