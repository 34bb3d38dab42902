"""Why did the cache miss?"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from tracepage.analysis.common import first_match, function_identity, keys_of, name_of, place_of, total
from tracepage.model.causes import CacheLookup, Outcome
from tracepage.model.compile import Compile, Records
from tracepage.model.finding import Finding, Kind, Severity
from tracepage.model.noise import without_noise
from tracepage.model.recording import Recording
from tracepage.model.words import clip, some
from tracepage.store.artifacts import Store

_CANDIDATES = 8
_FOLLOWS_FROM_GRAPH = re.compile(r"gm$|example_inputs|fx_kwargs|inputs_to_check|aot_config|triton_kernel")
_METADATA = re.compile(r"\w+=(?:torch\.Size\(.*?\)|device\(.*?\)|\(.*?\)|[^,)]*)")
_TURNED_OFF = r"disabled|not enabled"
_BYPASS_ADVICE = (
    (r"custom.*pass", "Make the pass a `torch._inductor.custom_graph_pass.CustomGraphPass` with a `uuid()`."),
    (r"[Ff]reezing", "Turn `torch._inductor.config.freezing` off, if compile time matters more than what it gains."),
    (_TURNED_OFF, "Turn the cache on, unless you turned it off on purpose."),
)


class Difference(NamedTuple):
    component: str
    before: str
    after: str

    def __str__(self) -> str:
        if self.component == "gm":
            return "the graph itself differs"
        if self.before == self.after:
            return f"`{self.component}` differs beyond the start of its text"
        return f"`{self.component}`: {clip(self.before, 120)} to {clip(self.after, 120)}"


def _shown(before: str, after: str) -> tuple[str, str]:
    """Of two long values, only the part that differs."""
    if before.startswith("TensorMetadata(") and after.startswith("TensorMetadata("):
        old, new = _METADATA.findall(before), _METADATA.findall(after)
        changed = [
            (one, other) for one, other in zip(old, new, strict=False) if one != other and "…" not in one + other
        ]
        if changed:
            return ", ".join(one for one, _ in changed[:2]), ", ".join(other for _, other in changed[:2])
    alike = takewhile(lambda pair: pair[0] == pair[1], zip(before, after, strict=False))
    start = max(len(list(alike)) - 30, 0)
    return ("…" + before[start:], "…" + after[start:]) if start > 30 else (before, after)


def _differing(before: CacheLookup, after: CacheLookup) -> list[str]:
    names = {name for name, _ in before.own.items() ^ after.own.items()}
    if before.shared is not after.shared:
        names = {*before.shared, *after.shared, *before.own, *after.own}
    # The text of a component holds addresses, so it is the hashes that are compared.
    return [name for name in names if (before.component(name) or "-")[0] != (after.component(name) or "-")[0]]


def differences(before: CacheLookup, after: CacheLookup) -> list[Difference]:
    found = []
    for name in sorted(_differing(before, after), key=lambda name: (bool(_FOLLOWS_FROM_GRAPH.match(name)), name)):
        old, new = before.component(name), after.component(name)
        found.append(Difference(name, *_shown(old.value if old else "absent", new.value if new else "absent")))
    return found


def nearest(candidates: Iterable[CacheLookup], miss: CacheLookup) -> CacheLookup | None:
    """The earlier of two that are as near loses."""
    return min(reversed(list(candidates)), key=lambda other: len(_differing(other, miss)), default=None)


def find(recording: Recording, store: Store) -> Iterator[Finding]:
    bypasses: dict[str, list[tuple[Records, CacheLookup]]] = defaultdict(list)
    misses: dict[tuple[object, ...], list[_Miss]] = defaultdict(list)
    for owner in recording.owners():
        for lookup in owner.caches:
            if lookup.outcome is Outcome.BYPASS:
                bypasses[without_noise(lookup.reason or "no reason logged")].append((owner, lookup))
    for miss in _misses(recording):
        settings = tuple(found.component for found in miss.changes if not _FOLLOWS_FROM_GRAPH.match(found.component))
        function = () if settings else function_identity(miss.compile)
        misses[function, settings, bool(miss.changes)].append(miss)
    yield from (_bypass(reason, hits) for reason, hits in bypasses.items())
    yield from (_miss(identity, hits) for identity, hits in misses.items())


class _Miss(NamedTuple):
    compile: Compile
    lookup: CacheLookup
    near: Compile
    changes: list[Difference]


def _misses(recording: Recording) -> Iterator[_Miss]:
    """Misses that have an earlier key to compare with: for the same graph of the same function."""
    earlier: dict[tuple[object, ...], dict[str | None, tuple[CacheLookup, Compile]]] = defaultdict(dict)
    for compile in recording.compiles:
        positions: Counter[object] = Counter()
        for lookup in compile.caches:
            positions[lookup.cache] += 1
            if not lookup.shared:
                continue
            known = earlier[compile.place, lookup.cache, positions[lookup.cache]]
            if lookup.outcome is Outcome.MISS and (near := nearest((other for other, _ in known.values()), lookup)):
                yield _Miss(compile, lookup, known[near.key][1], differences(near, lookup))
            known.pop(lookup.key, None)
            known[lookup.key] = lookup, compile
            if len(known) > _CANDIDATES:
                del known[next(iter(known))]


def _miss(identity: tuple[object, ...], hits: list[_Miss]) -> Finding:
    compile, lookup, near, changes = hits[0]
    settings = [f"`{found.component}`" for found in changes if not _FOLLOWS_FROM_GRAPH.match(found.component)]
    if settings:
        cause, advice = f"{some(settings, 2)} changed", "Keep these settings the same for every compile and every run."
    elif changes:
        cause, advice = "its graph or inputs changed", "This is normal: a new graph or shape needs a new entry."
    elif lookup.guard_miss:
        cause, advice = "the entry's shape guards failed", "This is normal when sizes leave the range of the entry."
    else:
        cause = "the entry for the same key was gone"
        advice = "Check that `TORCHINDUCTOR_CACHE_DIR` is writable, and that nothing clears or changes it."
    lines = [f"The nearest key is that of [{near.id}]; " + ("what differs:" if changes else "it is the same.")]
    lines += map(str, changes[:4])
    lines += [f"and {len(changes) - 4} more"] if len(changes) > 4 else []
    return Finding(
        Kind.CACHE_MISS,
        Severity.INFO if not settings and (changes or lookup.guard_miss) else Severity.WARNING,
        identity,
        f"{name_of(compile)} missed the {lookup.cache} cache because {cause}",
        "\n".join(lines),
        advice,
        place_of(compile),
        len(hits),
        # AOTAutograd's time includes Inductor's.
        total(hit.lookup.seconds for hit in hits if hit.lookup.cache is lookup.cache)
        or total(hit.lookup.seconds for hit in hits),
        keys_of(hit.compile for hit in hits),
        listings=[
            ("Components that differ", "\n".join("{}\n  - {}\n  + {}".format(*found) for found in changes[:200]))
        ],
    )


def _bypass(reason: str, hits: list[tuple[Records, CacheLookup]]) -> Finding:
    caches = " and ".join(dict.fromkeys(lookup.cache for _, lookup in hits))
    compiles = {owner: None for owner, _ in hits if isinstance(owner, Compile)}
    return Finding(
        Kind.CACHE_BYPASS,
        Severity.INFO if re.search(_TURNED_OFF, reason) else Severity.WARNING,
        (re.sub(r"\S*[/\\]", "", reason),),
        f"The {caches} cache{'s were' if ' ' in caches else ' was'} bypassed: " + clip(reason.partition("\n")[0], 110),
        f"{clip(reason, 500)}\nNothing was stored, so every run compiles this again.",
        first_match(_BYPASS_ADVICE, reason, "Remove what the reason names, or try a newer torch, which caches more."),
        place_of(hits[0][0]),
        len(hits),
        total(compile.metrics.backend for compile in compiles if compile.metrics),
        keys_of(compiles),
    )
