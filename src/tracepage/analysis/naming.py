"""Tells apart functions of one name, such as every `forward` in a file, without using their lines."""

import re
from collections import Counter

from tracepage.analysis.common import identity_of
from tracepage.model.compile import Compile
from tracepage.model.recording import Recording
from tracepage.store.artifacts import Store

_SELF = re.compile(rb"GuardManager: source=L\['self'\], [^\n]*?type=<class '(?:[^'\n]*\.)?([^'.\n]{1,200})'>")


def _class_of(compiles: list[Compile], store: Store) -> str | None:
    """Only the guards name it, from about torch 2.8."""
    guards = next(filter(None, (compile.guards for compile in compiles)), None)
    found = _SELF.search(store.get(guards)) if guards else None
    return found[1].decode(errors="replace") if found else None


def name_functions(recording: Recording, store: Store) -> None:
    seen: Counter[tuple[object, ...]] = Counter()
    for place, compiles in sorted(recording.functions().items(), key=lambda function: function[0].line or 0):
        class_name = _class_of(compiles, store)
        name = (*identity_of(place)[:2], class_name, bool(place.resumes))
        for compile in compiles:
            compile.class_name, compile.function_key = class_name, (*name, seen[name])
        seen[name] += 1
