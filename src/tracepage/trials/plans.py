"""What the probe is asked to do in one run. `probe/plan.py` reads it, and explains the fields."""

from collections import Counter

from msgspec import Struct
from msgspec.structs import replace

from tracepage.measurements.results import drew_from
from tracepage.model.journals import Runs
from tracepage.model.probe import End, Role, Step

MOST_STEPS = 100
_ROOM_FOR_MORE = 50
"""A patch may turn one step into many, and wrong results may keep a loop from ending."""

ConfigValue = tuple[str, str, object]
_SAME_DRAWS: ConfigValue = ("torch._inductor.config", "fallback_random", True)
_NUMPYS_DRAWS: ConfigValue = ("torch._dynamo.config", "use_numpy_random_stream", True)
_SAME_ROUNDING: ConfigValue = ("torch._inductor.config", "emulate_precision_casts", True)
_BACKENDS = {Role.TRACED: "eager", Role.AOT: "aot_eager"}


class Plan(Struct, frozen=True, kw_only=True):
    role: Role
    folder: str = ""
    cache: str = ""
    most_steps: int | None
    is_brief: bool = False
    calls: dict[str, int] = {}
    steps: int = 0
    stops_with_the_first_run: bool = False
    backend: str | None = None
    settings: list[ConfigValue] = []
    files: dict[str, str] = {}


def first_plan(steps: int | None) -> Plan:
    return Plan(role=Role.UNCOMPILED, most_steps=steps or MOST_STEPS, is_brief=steps is None)


def plan_for(role: Role, earlier: Runs) -> Plan:
    """The plan for a later run, which goes as far as the uncompiled run did."""
    calls: Counter[str] = Counter()
    for journal in earlier[Role.UNCOMPILED]:
        calls |= journal.calls_by_kind()
    steps = max((len(journal.all(Step)) for journal in earlier[Role.UNCOMPILED]), default=0)
    plan = Plan(
        role=role,
        most_steps=_ROOM_FOR_MORE * (steps + 1),
        calls=calls,
        steps=steps,
        stops_with_the_first_run=any(end.was_stopped for end in earlier.all(Role.UNCOMPILED, End)),
        backend=_BACKENDS.get(role),
    )
    return plan if role in (Role.COMPILED, Role.REPEATED) else replace(plan, settings=_settings(role, earlier))


def _settings(role: Role, earlier: Runs) -> list[ConfigValue]:
    """Each setting changes the cache's key or what is traced, so it is used only where it can affect the results."""
    is_wanted = {
        _SAME_DRAWS: drew_from(earlier, "torch"),
        _NUMPYS_DRAWS: drew_from(earlier, "numpy"),
        _SAME_ROUNDING: role is Role.MATCHED,
    }
    return [setting for setting in is_wanted if is_wanted[setting]]
