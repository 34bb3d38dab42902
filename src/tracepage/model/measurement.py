"""The three answers of `measure`: how much is compiled, whether it is faster, and whether it is right."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from tracepage.model.probe import FaultKind, Role, Stage, SuspectKind, Task, ValueKind
from tracepage.model.stack import Frame, Stack
from tracepage.model.text import Holds, Operator, Private, Public, Term, Variable

LARGELY_UNCOMPILED = 0.5
"""A compiled share below this is a warning."""


class Reason(Term):
    """Why some work runs uncompiled."""

    BREAK = "break"
    LIMIT = "recompile-limit"
    FAILURE = "failure"
    EXCLUDED = "excluded"
    AROUND_THE_WRAPPER = "around-the-wrapper"
    TORCHS_OWN_MODULE = "torchs-own-module"
    SKIPPED_FOR_GOOD = "skipped-for-good"
    TURNED_OFF = "turned-off"
    STANCE = "stance"
    NOT_ASKED = "not-asked"
    UNKNOWN = "unknown"


class Uncompiled(Struct, kw_only=True):
    name: Variable
    reason: Reason
    share: float
    place: Frame | None
    compiled_at: Frame | None = None
    """The user's call of `torch.compile` that was meant to cover it."""
    compiled_name: Variable | None = None
    reaches_forward: bool = False
    """Whether `torch.compile` was given a module there, and the work is inside a call of that module."""
    compiles: list[Public] = []
    """The keys of the compiles that left it uncompiled."""


class Node(Struct, kw_only=True):
    """A module, or a compiled function's own code. The shares are of the uncompiled run's time, with the children."""

    name: Variable
    type: str | None
    place: Frame | None
    share: float = 0
    compiled: float = 0
    children: list["Node"] = []


class Coverage(Struct, kw_only=True):
    share: float
    uncompiled: list[Uncompiled]
    """The costliest first."""
    tree: list[Node]


class Speed(Struct, kw_only=True):
    """The speed over the steps that were timed in both runs. Each triple is a low, a middle and a high value."""

    uncompiled: tuple[float, float, float]
    compiled: tuple[float, float, float]
    speedup: tuple[float, float, float]
    steps: int
    peak_bytes: tuple[int, int] | None
    was_crowded: bool
    """Whether, in most steps of either run, torch's threads had to wait for cores."""

    @property
    def is_faster(self) -> bool:
        return self.speedup[0] > 1

    @property
    def is_slower(self) -> bool:
        return self.speedup[2] < 1


class Agreement(Term):
    """From the best to the worst."""

    SAME = "same"
    ROUNDING = "rounding"
    RANDOM = "random"
    UNKNOWN = "unknown"
    DIFFERS = "differs"

    @property
    def is_harmless(self) -> bool:
        return self in (Agreement.SAME, Agreement.ROUNDING, Agreement.RANDOM)


class Why(Term):
    """What stands behind a verdict, where that is not a fault in a graph."""

    NOTHING_COMPARED = "nothing compared"
    ENDED_EARLY = "ended early"
    RUN_MISSING = "run missing"
    DOES_NOT_REPEAT = "does not repeat"
    UNEXPLAINED = "unexplained"
    ERROR_LOST = "error lost"
    SHARED_MEMORY = "shared memory"
    GUARDS_SKIPPED = "guards skipped"
    HOOK_IN_A_SHARED_GRAPH = "hook in a shared graph"
    TRACING = "tracing"
    WHOLE_RUNS = "whole runs"
    """The graphs could not be checked one by one."""


class Difference(Struct, frozen=True, kw_only=True):
    """The one value in which a call differs most between two runs."""

    callee: Variable
    step: int
    is_the_first_call: bool
    part: ValueKind
    name: Variable
    size: float
    """The difference relative to the value. Infinite for another shape or type, other NaNs, or an error on one side."""
    bits: int
    """The bits of its type, or 0 for whole numbers."""
    raised: Annotated[str | None, Holds.ERROR] = None
    """The error that only the uncompiled call raised."""


class LostHook(Struct, frozen=True, kw_only=True):
    """A hook that compiled code did not run."""

    why: Why | SuspectKind
    module: Variable
    place: Frame
    step: int


class Results(Struct, kw_only=True):
    agreement: Agreement
    why: Why | FaultKind | SuspectKind | None = None
    stage: Stage | None = None
    steps: int = 0
    """How many steps were compared."""
    parts: tuple[ValueKind, ...] = ()
    first: Difference | None = None
    largest: float = 0
    stack: Stack = ()
    operator: Operator | None = None
    name: Variable | None = None
    """The name of the argument, the module or the function that `why` is about."""
    script: Private[str | None] = None
    wants: Role | None = None
    """The run that would tell more."""
    lost_hook: LostHook | None = None


class Obstacle(Struct, frozen=True):
    task: Task
    message: Private[str]


class Measurement(Struct, kw_only=True):
    coverage: Coverage | None
    speed: Speed | None
    results: Results
    steps: int
    steps_since_a_compile: int
    compile_seconds: float | None
    was_stopped: bool
    runs: int
    obstacles: list[Obstacle]


def of_the_job(ranks: Sequence[Measurement]) -> Measurement | None:
    """The worst of each answer. The ranks of a job wait for each other, so they have one speed."""
    if not ranks:
        return None

    def gravity(results: Results) -> tuple[int, bool, bool]:
        return list(Agreement).index(results.agreement), bool(results.lost_hook), bool(results.stack)

    return replace(
        ranks[0],
        coverage=min((one.coverage for one in ranks if one.coverage), key=lambda one: one.share, default=None),
        speed=next((one.speed for one in ranks if one.speed), None),
        results=max((one.results for one in ranks), key=gravity),
        steps_since_a_compile=min(one.steps_since_a_compile for one in ranks),
        was_stopped=any(one.was_stopped for one in ranks),
        obstacles=list(dict.fromkeys(obstacle for one in ranks for obstacle in one.obstacles)),
    )
