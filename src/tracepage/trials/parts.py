"""Which modules to compile in place of an entry: the largest that no problem lies in, or the repeated blocks."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from tracepage.diagnosis.actions.placement import EACH, Part
from tracepage.measurements.work import entry_of, rows_of
from tracepage.model.journals import Journal
from tracepage.model.probe import Entry, Module
from tracepage.model.stack import Frame, Origin

_WORTH_COMPILING = 0.02
_WORTH_COMPILING_ALONE = 0.1
"""The least share of the time for one of torch's own layers, since it has nothing that could be fused."""
_MOST_PARTS = 6
MOST_LOST = 0.35
"""The largest share of a model's own work that a cure may leave uncompiled.

That work was compiled between the graph breaks, so giving up more of it is no cure.
"""
_LAST_INDEX = re.compile(r"(.*)\[\d+\](.*)")


class Selection(NamedTuple):
    parts: list[Part]
    share: float
    """The share of the uncompiled run's time that is spent in these parts."""
    untraceable: float
    """The share of that time which may be left uncompiled when only these parts are compiled."""


class _Group(NamedTuple):
    name: str
    example: str
    """The name of one of its modules."""
    share: float


def _is_torchs_own(module: Module) -> bool:
    return module.forward is None or module.forward.origin is Origin.FRAMEWORK


class Parts:
    """The modules that run inside some calls of `torch.compile`, as the uncompiled run saw them."""

    def __init__(self, uncompiled: Journal, entries: list[Entry]) -> None:
        self._modules = uncompiled.modules()
        self._owners = {entry.owner for entry in entries if entry.is_a_module}
        self._functions = {entry.target for entry in entries if entry.target and not entry.is_a_module}
        rows, first_entries = rows_of(uncompiled), uncompiled.entries()
        names = {entry.name for entry in entries}
        self._known = {
            *(one for row in rows for one in row.functions),
            *(one.forward for one in self._modules.values()),
        }
        in_all = sum(row.seconds for row in rows) or 1
        self._paths: list[tuple[tuple[str, ...], float]] = []
        self._outside_the_models = 0.0
        """The share of a step function's own code, with its losses and metrics."""
        for row in rows:
            entry = entry_of(row, first_entries)
            owner = next((position for position, name in enumerate(row.modules) if name in self._owners), None)
            if owner is not None or (entry and entry.name in names):
                self._paths.append((row.modules[0 if owner is None else owner + 1 :], row.seconds / in_all))
                is_in_a_model = any(name in self._modules and self._is_a_model(name) for name in row.modules)
                self._outside_the_models += 0 if is_in_a_model else row.seconds / in_all

    def _function_at(self, frame: Frame) -> Frame | None:
        """The log gives the line that is running, and the probe the first line of each function."""
        alike = (one for one in self._known if one and (one.file, one.function) == (frame.file, frame.plain_function))
        return max(
            (one for one in alike if (one.line or 0) <= (frame.line or 0)), key=lambda one: one.line or 0, default=None
        )

    def clean(self, at_fault: Iterable[Frame]) -> Selection:
        """A module is not clean if a problem's stack goes through its `forward`, or that of a module that it calls."""
        functions = {*map(self._function_at, at_fault), *self._functions} - {None}
        unclean = {name for name, module in self._modules.items() if module.forward in functions}
        for path, _ in self._paths:
            last = max((position for position, name in enumerate(path) if name in unclean), default=0)
            unclean.update(path[:last])
        return self._first_on_each_path(lambda name: name not in unclean)

    def blocks(self) -> Selection:
        """The items of the lists that hold several modules of one class."""
        lists: dict[str, list[str]] = defaultdict(list)
        for name, module in self._modules.items():
            if (item := _LAST_INDEX.fullmatch(name)) and not item[2]:
                lists[item[1]].append(module.type)
        alike = {name for name, types in lists.items() if len(types) > 1 and len(set(types)) == 1}
        return self._first_on_each_path(lambda name: name.endswith("]") and name.rpartition("[")[0] in alike)

    def _first_on_each_path(self, is_wanted: Callable[[str], bool]) -> Selection:
        shares: dict[str, float] = defaultdict(float)
        for path, share in self._paths:
            if name := next((name for name in path if name in self._modules and is_wanted(name)), None):
                shares[name] += share
        in_the_entries = sum(share for _, share in self._paths)
        groups = [group for group in self._grouped(shares) if self._is_worth_it(group, in_the_entries)]
        chosen = sorted(groups, key=lambda group: -group.share)[:_MOST_PARTS]
        modules = [(group.name, self._modules[group.example]) for group in groups if group in chosen]
        left = in_the_entries - sum(group.share for group in chosen)
        return Selection(
            parts=[Part(name, _is_torchs_own(module), module.scope) for name, module in modules],
            share=in_the_entries - left,
            untraceable=min(left, self._outside_the_models + MOST_LOST * in_the_entries),
        )

    def _is_a_model(self, name: str) -> bool:
        return self._modules[name].has_parameters

    def _is_worth_it(self, group: _Group, in_the_entries: float) -> bool:
        has_children = any(module.parent == group.example for module in self._modules.values())
        is_a_layer = _is_torchs_own(self._modules[group.example]) and not has_children
        least = _WORTH_COMPILING_ALONE if is_a_layer else _WORTH_COMPILING
        return self._is_a_model(group.example) and group.share >= least * in_the_entries

    def _grouped(self, shares: dict[str, float]) -> Iterator[_Group]:
        """If the same part is wanted in every item of a list, those parts become one, such as `layers[*].mlp`."""
        members: dict[str, list[str]] = defaultdict(list)
        for name in shares:
            members[_LAST_INDEX.sub(rf"\1{EACH}\2", name)].append(name)
        items = Counter(name.rpartition("[")[0] for name in self._modules if re.search(r"\[\d+\]$", name))
        for pattern, names in members.items():
            are_alike = len({_is_torchs_own(self._modules[name]) for name in names}) == 1
            if EACH in pattern and are_alike and len(names) == items[pattern.partition(EACH)[0]] > 1:
                yield _Group(pattern, names[0], sum(shares[name] for name in names))
            else:
                yield from (_Group(name, name, shares[name]) for name in names)


def part_named(name: str, uncompiled: Journal) -> Part | None:
    module = uncompiled.modules().get(name)
    return Part(name, _is_torchs_own(module), module.scope) if module else None


def part_around(names: set[str | None], uncompiled: Journal) -> Part | None:
    """The innermost module that calls all the named modules. None unless there are several of them."""
    paths = [row.modules for row in rows_of(uncompiled) if not names.isdisjoint(row.modules)]
    callers = [name for name in (paths[0] if paths else ()) if name not in names and all(name in one for one in paths)]
    return part_named(callers[-1], uncompiled) if callers and len(names) > 1 else None
