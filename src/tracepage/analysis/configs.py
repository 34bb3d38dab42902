"""Torch's settings: each once, with the compiles that had each value."""

import json
from collections import defaultdict
from functools import lru_cache
from typing import Any

from tracepage.model.compile import Compile
from tracepage.model.noise import without_noise
from tracepage.model.recording import Recording


@lru_cache(maxsize=32)  # the ranks of a job have the same
def _settings(text: str) -> dict[str, str]:
    try:
        parsed: Any = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    if not isinstance(parsed, dict):
        return {}
    # Sets are logged as lists in any order.
    ordered = {name: sorted(value, key=str) if isinstance(value, list) else value for name, value in parsed.items()}
    return {
        name: without_noise(json.dumps(value)) if isinstance(value, str | list) else json.dumps(value)
        for name, value in ordered.items()
    }


def config_values(recording: Recording) -> dict[str, dict[str, list[list[Compile]]]]:
    """For "inductor.max_autotune", each value as JSON, with the groups of compiles that logged it."""
    users: dict[tuple[str, str], list[Compile]] = defaultdict(list)
    for owner in recording.owners():
        for part, text in owner.configs.items():
            users[part, text] += [owner] if isinstance(owner, Compile) else []
    values: dict[str, dict[str, list[list[Compile]]]] = defaultdict(lambda: defaultdict(list))
    for (part, text), compiles in users.items():
        for name, value in _settings(text).items():
            values[f"{part}.{name}"][value].append(compiles)
    return values
