"""How two keys of a cache differ."""

import re

from tracepage.model.reasons import CacheKey, Component, KeyDifference

_FOLLOWS_FROM_GRAPH = re.compile(r"gm$|example_inputs|fx_kwargs|inputs_to_check|aot_config|triton_kernel")


def _hash(component: Component | None) -> str | None:
    return component.hash if component else None


def differing(before: CacheKey, after: CacheKey) -> list[str]:
    if before.shared is after.shared:
        names = {name for name, _ in before.own.items() ^ after.own.items()}
    else:
        names = {*before.shared, *after.shared, *before.own, *after.own}
    # The text of a component holds addresses, so it is the hashes that are compared.
    return [name for name in names if _hash(before.component(name)) != _hash(after.component(name))]


def is_a_setting(name: str) -> bool:
    return not _FOLLOWS_FROM_GRAPH.match(name)


def differences(before: CacheKey, after: CacheKey) -> list[KeyDifference]:
    """The components in which the two keys differ, the settings first."""
    listed = []
    for name in sorted(differing(before, after), key=lambda name: (not is_a_setting(name), name)):
        old, new = before.component(name), after.component(name)
        listed.append(KeyDifference(name, old.value if old else None, new.value if new else None))
    return listed
