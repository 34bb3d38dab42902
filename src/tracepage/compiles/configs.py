"""Torch's settings: each once, with the compiles that had each value."""

import json
from collections import defaultdict
from functools import lru_cache
from typing import Any, NamedTuple

from tracepage.compiles.noise import without_noise
from tracepage.model.analysis import Config, ConfigValue, Summaries
from tracepage.model.compile import Compile
from tracepage.model.recording import Recording

_EXAMPLES = 8


class _Logged(NamedTuple):
    part: str
    """Such as "inductor_config"."""
    text: str


@lru_cache(maxsize=32)  # the ranks of a job log the same settings
def _settings(logged: _Logged) -> dict[str, str]:
    """Maps each setting's name, such as "inductor.max_autotune", to its value as JSON."""
    try:
        parsed: Any = json.loads(logged.text)
    except (ValueError, RecursionError):
        return {}
    prefix = logged.part.removesuffix("_config")
    return {f"{prefix}.{name}": _as_json(value) for name, value in parsed.items()} if isinstance(parsed, dict) else {}


def _as_json(value: object) -> str:
    if isinstance(value, list):
        value = sorted(value, key=str)  # sets are logged as lists in any order
    return without_noise(json.dumps(value)) if isinstance(value, str | list) else json.dumps(value)


def config_of(recording: Recording, summaries: Summaries) -> Config:
    users: dict[_Logged, list[Compile]] = {}
    for owner in recording.owners():
        for logged in map(_Logged._make, owner.configs.items()):
            compiles = users.setdefault(logged, [])
            if isinstance(owner, Compile):
                compiles.append(owner)

    same: dict[str, str] = {}
    differing: set[str] = set()
    for logged in users:
        settings = _settings(logged)
        differing.update(name for name in settings.keys() & same.keys() if settings[name] != same[name])
        same |= settings

    groups: dict[str, dict[str, list[list[Compile]]]] = defaultdict(lambda: defaultdict(list))
    for logged, compiles in users.items():
        for name in differing.intersection(_settings(logged)):
            groups[name][_settings(logged)[name]].append(compiles)
            same.pop(name, None)
    return Config(
        same=same,
        differing={
            name: [
                ConfigValue(value, sum(map(len, having)), [summaries[compile] for compile in having[0][:_EXAMPLES]])
                for value, having in groups[name].items()
            ]
            for name in sorted(groups)
        },
    )
