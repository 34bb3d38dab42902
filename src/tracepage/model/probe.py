"""What the probe wrote in the processes of a command. The records are its format, a line of JSON each."""

from typing import Annotated

from msgspec import Meta, Struct

from tracepage.model.stack import Frame, Stack
from tracepage.model.text import Term
from tracepage.model.trials import Fix

Count = Annotated[int, Meta(ge=0, le=2**62)]
Amount = Annotated[float, Meta(ge=0, le=1e200)]
Seconds = Annotated[float, Meta(ge=0, le=1e9)]

BACKWARD = "backward"
"""The name under which gradients are recorded, in place of that of a callee."""


class Role(Term):
    """What one run of the command is for."""

    UNCOMPILED = "uncompiled"
    COMPILED = "compiled"
    CHECKED = "checked"
    """Dynamo's graphs run uncompiled. Each call is also made compiled, on copies, and the two are compared."""
    REPEATED = "repeated"
    """Uncompiled once more."""
    TRACED = "traced"
    """Dynamo traces the program, and its graphs run uncompiled, with no check."""
    MATCHED = "matched"
    """Compiled, with Inductor told to draw random numbers and to round as uncompiled code does."""
    AOT = "aot"
    FIX = "fix"
    """Not a run, but tracepage's own record of the trials of `fix`."""


class Stage(Term):
    DYNAMO = "dynamo"
    AOT = "aot"
    INDUCTOR = "inductor"


class ValueKind(Term):
    INPUT = "input"
    OUTPUT = "output"
    MUTATED = "mutated"
    STATE = "state"
    GRADIENT = "gradient"


class _Record(Struct, tag_field="record", tag=str.lower, frozen=True, kw_only=True):
    pass


class Process(_Record, frozen=True):
    """The first record of each process."""

    role: Role
    rank: Annotated[int, Meta(ge=0, le=10**9)] | None
    label: str
    """The same for this process in each run."""
    started: float


class Module(_Record, frozen=True):
    name: str
    type: str
    parent: str | None
    forward: Frame | None
    scope: Frame | None
    """The function that holds the variable with which the module's name begins."""
    has_parameters: bool = True


class Entry(_Record, frozen=True):
    """One call of `torch.compile`."""

    number: int
    name: str
    owner: str | None
    """The module that it compiles, or whose method it compiles."""
    is_a_module: bool
    is_in_place: bool
    """Whether the call is `module.compile()`."""
    stack: Stack
    target: Frame | None
    backend: str | None
    filters_guards: bool
    is_a_wrapper: bool = False
    """Whether the call is `torch.compile(module)`, whose wrapper changes the keys of `state_dict`."""


class Circumstance(Term):
    CALLED = "called"
    TURNED_OFF = "turned off"
    UNDER_A_MODE = "under a mode"
    STANCE = "stance"
    GUARDS_SKIPPED = "guards skipped"


class Notice(_Record, frozen=True):
    entry: int
    what: Circumstance


class Begun(_Record, frozen=True):
    kind: str
    """The callee, and whether gradients were on."""
    is_outermost: bool


class Digest(Struct, frozen=True):
    part: ValueKind
    name: str
    shape: tuple[int, ...]
    dtype: str
    norm: Amount
    sketch: Annotated[bytes, Meta(min_length=64, max_length=64)]
    """Eight doubles. The distance between two sketches is about that between their tensors."""
    nans: Count
    infinities: Count


class Call(_Record, frozen=True):
    callee: str
    step: int
    digests: tuple[Digest, ...]
    drew: tuple[str, ...] = ()
    """The libraries whose random generators moved."""
    raised: str | None = None


class Step(_Record, frozen=True):
    number: Count
    seconds: Seconds | None
    has_compiled: bool
    is_profiled: bool
    pace: Seconds
    """How long a fixed piece of work took during this step, which shows how busy the machine was."""
    peak_bytes: Count | None
    was_crowded: bool = False
    """Whether torch's threads had to wait for cores, which can slow a step down far more than `pace` shows."""


class Manner(Term):
    GRAPH = "graph"
    EAGER = "eager"
    EXCLUDED = "excluded"
    OPTIMIZER = "optimizer"


class Row(Struct, frozen=True):
    """The operators that ran in one place, with their backward."""

    modules: tuple[str, ...]
    """The modules whose calls were running, the outermost first."""
    functions: Stack
    entry: int | None
    manner: Manner
    operators: Amount
    seconds: Seconds


class Work(_Record, frozen=True):
    """One profiled call."""

    kind: str
    is_settled: bool
    rows: tuple[Row, ...]


class Check(_Record, frozen=True):
    """A call of a graph whose compiled results were right."""

    step: int
    largest: Amount
    """The largest difference, relative to the value."""
    shares_otherwise: bool
    """Whether other inputs and outputs share memory than when the graph runs uncompiled."""
    calls_other_code: bool


class FaultKind(Term):
    MUTATION = "mutation"
    ALIAS = "alias"
    FAKE_KERNEL = "fake kernel"
    FROZEN = "frozen"
    FROZEN_WEIGHTS = "frozen weights"
    CUSTOM_PASS = "custom pass"
    BACKEND = "backend"
    COMPILER = "compiler"


class Fault(_Record, frozen=True):
    """A call of a graph whose compiled results were wrong."""

    step: int
    part: ValueKind
    size: Amount
    stage: Stage | None
    kind: FaultKind
    stack: Stack = ()
    operator: str | None = None
    argument: str | None = None
    script: str | None = None


class Draw(_Record, frozen=True):
    """The first operator of a graph that draws random numbers."""

    step: int
    stack: Stack


class SuspectKind(Term):
    HOOK = "hook"
    QUESTION = "question"
    CONSTANT = "constant"
    CACHE = "cache"


class Suspect(_Record, frozen=True):
    """Something that may make tracing itself give other results."""

    kind: SuspectKind
    step: int
    name: str
    place: Frame | None


class SkippedHook(_Record, frozen=True):
    """A graph ran a module without a hook of the user's that the module had."""

    step: Count
    name: str
    """The module's."""
    place: Frame
    is_late: bool
    """Whether the hook is newer than the graph. If not, the graph was compiled for another module of that class."""


class Task(Term):
    LOAD = "load"
    WATCH = "watch"
    RESULTS = "results"
    PROFILE = "profile"
    CHECK = "check"


class Trouble(_Record, frozen=True):
    task: Task
    message: str


class End(_Record, frozen=True):
    was_stopped: bool


Record = (
    Process
    | Module
    | Entry
    | Notice
    | Begun
    | Call
    | Step
    | Work
    | Check
    | Fault
    | Draw
    | Suspect
    | SkippedHook
    | Trouble
    | End
    | Fix
)
