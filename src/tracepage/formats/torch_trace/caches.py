"""Cache lookups and their keys."""

import re
from collections.abc import Iterable

from msgspec import Struct

from tracepage.formats.torch_trace.context import Common, Handler, Logged, Target
from tracepage.formats.torch_trace.decoding import decode_or_none
from tracepage.formats.torch_trace.schemas import CacheFields, PickleFailureFields, typed
from tracepage.model.reasons import Cache, CacheKey, CacheLookup, Component, Outcome
from tracepage.spelling import clip

_CACHES = {"fx_graph": Cache.INDUCTOR, "fx_graph_bundled": Cache.INDUCTOR, "aotautograd": Cache.AOT_AUTOGRAD}
_OUTCOMES = {outcome.value: outcome for outcome in Outcome}
_COMPONENT = re.compile(r"\[(\w+)\] (.*?):(?: |$)")
_LONGEST_VALUE = 300
_LONGEST_COMPONENT = 1000

RECORD_NAMES = [
    "precompile_cache_bypass",
    *(f"{cache}_cache_{ending}" for cache in _CACHES for ending in ("hit", "miss", "bypass", "hash")),
]


class LoggedLookup(Struct, frozen=True):
    lookup: CacheLookup
    components: list[str]
    """Each is "[hash] name: value"."""


def _parse(record: Logged) -> LoggedLookup | None:
    fields = typed(CacheFields, decode_or_none(record.payload))
    cache, _, ending = record.name.partition("_cache_")
    outcome = _OUTCOMES.get(ending) or _OUTCOMES.get(fields.get("cache_state", ""))
    if outcome is None:
        return None
    lookup = CacheLookup(
        cache=_CACHES.get(cache, Cache.PRECOMPILE),
        outcome=outcome,
        key=fields.get("key"),
        guard_miss=fields.get("cache_status_detailed") == "guard_miss",
        reason=fields.get("cache_bypass_reason") or fields.get("reason"),
        seconds=_seconds(fields, outcome),
    )
    # A value can be a whole graph, but the hash at its start is what is compared.
    texts = [text[:_LONGEST_COMPONENT] for text in fields.get("components", ())]
    return LoggedLookup(lookup, list(map(record.seen.setdefault, texts, texts)))


def _seconds(fields: CacheFields, outcome: Outcome) -> float | None:
    if "time_saved_ms" in fields:
        return fields["time_saved_ms"] / 1e3
    nanoseconds = fields.get("time_saved_ns") if outcome is Outcome.HIT else fields.get("time_taken_ns")
    return None if nanoseconds is None else nanoseconds / 1e9


def _add(target: Target, logged: LoggedLookup | None) -> None:
    if logged is None:
        return
    lookup, common = logged.lookup, target.writer.common
    lookup.backward = target.compile.in_backward or target.compile.has_an_early_backward
    if lookup.key and logged.components:
        if lookup.key not in common.keys:
            common.keys[lookup.key] = _key(lookup.cache, logged.components, common)
        lookup.components = common.keys[lookup.key]
    target.owner.caches.append(lookup)


def _key(cache: Cache, logged: list[str], common: Common) -> CacheKey:
    """The key is stored as its difference from the first key of that cache."""
    if cache not in common.first_keys:
        common.first_keys[cache] = frozenset(logged), _components(logged)
    first_texts, shared = common.first_keys[cache]
    texts = set(logged)
    absent: dict[str, Component | None] = dict.fromkeys(_components(sorted(first_texts - texts)))
    return CacheKey(shared, absent | _components(sorted(texts - first_texts)))


def _components(texts: Iterable[str]) -> dict[str, Component]:
    return {
        match[2]: Component(match[1], clip(text[match.end() :], _LONGEST_VALUE))
        for text in texts
        if (match := _COMPONENT.match(text))
    }


def _parse_unpicklable_entry(record: Logged) -> LoggedLookup:
    fields = typed(PickleFailureFields, decode_or_none(record.payload))
    where = f" (in {fields['field']})" if "field" in fields else ""
    reason = f"The compiled graph could not be pickled: {fields.get('error', 'no error logged')}{where}"
    return _bypass(Cache.AOT_AUTOGRAD, reason)


def _parse_missing_backend(_: Logged) -> LoggedLookup:
    """The record names the graph only by a generated id."""
    return _bypass(Cache.PRECOMPILE, "The compiled code of one of its graphs was not stored")


def _bypass(cache: Cache, reason: str) -> LoggedLookup:
    return LoggedLookup(CacheLookup(cache=cache, outcome=Outcome.BYPASS, reason=reason), [])


LOOKUP = Handler(_parse, _add)
UNPICKLABLE_ENTRY = Handler(_parse_unpicklable_entry, _add)
MISSING_BACKEND = Handler(_parse_missing_backend, _add)
