"""Findings for bypasses, and for misses that have an earlier key to compare with."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tracepage.compiles.cache_keys import differences, differing, is_a_setting
from tracepage.compiles.common import compiles_among, function_of, keys_of, place_of, total
from tracepage.compiles.noise import without_folders, without_noise
from tracepage.diagnosis.caches import causes
from tracepage.diagnosis.caches.evidence import BypassedCache, MissedCache
from tracepage.diagnosis.cause import Circumstances, diagnose
from tracepage.diagnosis.facts import Facts
from tracepage.diagnosis.message import Message
from tracepage.model.compile import Compile, Records
from tracepage.model.finding import AnyFinding, Finding, Kind, Severity
from tracepage.model.reasons import CacheKey, CacheLookup, Outcome
from tracepage.model.recording import Recording, Release
from tracepage.model.text import joined

_CANDIDATES = 8


class _Miss(NamedTuple):
    compile: Compile
    lookup: CacheLookup
    evidence: MissedCache


def find(facts: Facts) -> Iterator[AnyFinding]:
    bypasses: dict[str, list[tuple[Records, CacheLookup]]] = defaultdict(list)
    for owner in facts.recording.owners():
        for lookup in owner.caches:
            if lookup.outcome is Outcome.BYPASS:
                bypasses[without_noise(lookup.reason or "no reason logged")].append((owner, lookup))
    yield from (_bypass(reason, hits, facts.recording.release) for reason, hits in bypasses.items())

    misses: dict[str, list[_Miss]] = defaultdict(list)
    for miss in _misses(facts.recording):
        settings = tuple(difference.component for difference in miss.evidence.settings)
        lineage = () if settings else miss.compile.function.lineage
        misses[joined(Kind.CACHE_MISS, lineage, settings, bool(settings or miss.evidence.consequences))].append(miss)
    yield from (_miss(identity, hits) for identity, hits in misses.items())


def _misses(recording: Recording) -> Iterator[_Miss]:
    """Misses that have an earlier key to compare with: for the same graph of the same function."""
    earlier: dict[tuple[object, ...], dict[str | None, tuple[CacheKey, Compile]]] = defaultdict(dict)
    for compile in recording.compiles:
        lookups_so_far: Counter[object] = Counter()
        for lookup in compile.caches:
            lookups_so_far[lookup.cache] += 1
            key = lookup.components
            if not (key and key.shared):
                continue
            known = earlier[compile.function.id, lookup.cache, lookups_so_far[lookup.cache]]
            if lookup.outcome is Outcome.MISS and known:
                yield _Miss(compile, lookup, _against_the_nearest(lookup, key, list(known.values())))
            known.pop(lookup.key, None)
            known[lookup.key] = key, compile
            if len(known) > _CANDIDATES:
                del known[next(iter(known))]


def _against_the_nearest(lookup: CacheLookup, key: CacheKey, earlier: list[tuple[CacheKey, Compile]]) -> MissedCache:
    # If two keys are equally near, the later one wins.
    nearest_key, nearest = min(reversed(earlier), key=lambda candidate: len(differing(candidate[0], key)))
    changes = differences(nearest_key, key)
    return MissedCache(
        cache=lookup.cache,
        nearest=nearest.id,
        settings=[change for change in changes if is_a_setting(change.component)],
        consequences=[change for change in changes if not is_a_setting(change.component)],
        guard_miss=lookup.guard_miss,
    )


def _miss(identity: str, hits: list[_Miss]) -> Finding[MissedCache]:
    compile, lookup, evidence = hits[0]
    diagnosis = diagnose(causes.MISSES, evidence, Circumstances())
    # AOTAutograd's time includes Inductor's.
    in_one_cache = total(hit.lookup.seconds for hit in hits if hit.lookup.cache is lookup.cache)
    return Finding(
        kind=Kind.CACHE_MISS,
        severity=Severity.INFO if diagnosis.is_normal else Severity.WARNING,
        diagnosis=diagnosis,
        evidence=evidence,
        plain_identity=identity,
        function=compile.function,
        place=place_of(compile),
        count=len(hits),
        seconds=in_one_cache or total(hit.lookup.seconds for hit in hits),
        compiles=keys_of(hit.compile for hit in hits),
    )


def _bypass(reason: str, hits: list[tuple[Records, CacheLookup]], release: Release) -> Finding[BypassedCache]:
    first_owner, compiles = hits[0][0], compiles_among(owner for owner, _ in hits)
    diagnosis = diagnose(causes.BYPASSES, Message(text=reason), Circumstances(release=release))
    return Finding(
        kind=Kind.CACHE_BYPASS,
        severity=Severity.INFO if diagnosis.is_normal else Severity.WARNING,
        diagnosis=diagnosis,
        evidence=BypassedCache(caches=list(dict.fromkeys(lookup.cache for _, lookup in hits)), reason=reason),
        plain_identity=joined(Kind.CACHE_BYPASS, without_folders(reason)),
        function=function_of(first_owner),
        place=place_of(first_owner),
        count=len(hits),
        seconds=total(compile.metrics.backend for compile in compiles if compile.metrics),
        compiles=keys_of(compiles),
    )
