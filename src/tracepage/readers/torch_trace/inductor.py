"""Cache lookups, and what Inductor logs for comparing ranks."""

import re
from collections.abc import Iterable
from typing import Any

from tracepage.model.causes import Cache, CacheLookup, Component, Outcome
from tracepage.model.compile import Compile, InductorGraph, Operation
from tracepage.model.words import clip
from tracepage.readers.torch_trace.context import Record, Shared
from tracepage.readers.torch_trace.decoding import as_text, decode_or_none
from tracepage.readers.torch_trace.schemas import CacheFields, Operations, Output, typed

CACHES = {"fx_graph": Cache.INDUCTOR, "aotautograd": Cache.AOT_AUTOGRAD}
_OUTCOMES = {outcome.value: outcome for outcome in Outcome}
_COMPONENT = re.compile(r"\[(\w+)\] (.*?):(?: |$)")
_COLLECTIVE = re.compile(
    rb"^[ \t]*(?:\w+ = )?(torch\.ops\.(?:_?c10d\w*|_dtensor|symm_mem)\.[\w.]+)\("
    rb"|aoti_torch_\w{1,40}?_(_c10d_functional_\w+)\(",
    re.MULTILINE,
)
_LONGEST_VALUE = 300


def _components(texts: Iterable[str]) -> dict[str, Component]:
    return {
        found[2]: Component(found[1], clip(text[found.end() : found.end() + 2 * _LONGEST_VALUE], _LONGEST_VALUE))
        for text in texts
        if (found := _COMPONENT.match(text))
    }


def _add_components(lookup: CacheLookup, logged: list[Any], shared: Shared) -> None:
    if lookup.cache not in shared.first_keys:
        first = [text for text in logged if isinstance(text, str)]
        shared.first_keys[lookup.cache] = frozenset(first), _components(first)
    first_texts, lookup.shared = shared.first_keys[lookup.cache]
    if lookup.key not in shared.keys:
        texts = {text for text in logged if isinstance(text, str)}
        own: dict[str, Component | None] = dict.fromkeys(_components(sorted(first_texts - texts)))
        shared.keys[lookup.key or ""] = own | _components(sorted(texts - first_texts))
    lookup.own = shared.keys[lookup.key or ""]


def cache_lookup(record: Record) -> None:
    fields = typed(CacheFields, decode_or_none(record.payload))
    name, _, ending = record.name.partition("_cache_")
    outcome = _OUTCOMES.get(ending) or _OUTCOMES.get(fields.get("cache_state", ""))
    if outcome is None:
        return
    nanoseconds = fields.get("time_saved_ns") if outcome is Outcome.HIT else fields.get("time_taken_ns")
    lookup = CacheLookup(
        CACHES.get(name, Cache.PRECOMPILE),
        outcome,
        record.progress.in_backward,
        fields.get("key"),
        fields.get("cache_status_detailed") == "guard_miss",
        fields.get("cache_bypass_reason") or fields.get("reason"),
        fields["time_saved_ms"] / 1e3 if "time_saved_ms" in fields else nanoseconds and nanoseconds / 1e9,
    )
    if lookup.key and (components := fields.get("components")):
        _add_components(lookup, components, record.writer.shared)
    record.owner.caches.append(lookup)


def _graph(record: Record, part: str) -> InductorGraph:
    """The graph being compiled: the last one, unless it has this part already."""
    graph, backward = record.progress.graph, record.progress.in_backward
    if graph is None or getattr(graph, part) is not None or graph.backward != backward:
        graph = record.progress.graph = InductorGraph(record.folder, backward)
        record.owner.graphs.append(graph)
    return graph


def output_code(record: Record) -> None:
    code = record.payload or b""
    calls = _COLLECTIVE.findall(code) if b"c10d_functional" in code else []
    _graph(record, "emitted").emitted = tuple((python or cpp).decode() for python, cpp in calls)


def collective_schedule(record: Record) -> None:
    if isinstance(names := decode_or_none(record.payload), list):
        _graph(record, "schedule").schedule = tuple("unnamed" if name is None else as_text(name) for name in names)


def _tensors(outputs: list[Output]) -> str:
    """Some versions list outputs that are no tensors, and some leave them out."""
    told = (f"{one['dtype']}{one.get('shape')}, stride {one.get('stride')}" for one in outputs if "dtype" in one)
    return "; ".join(told) or "no tensor"


def operations(record: Record) -> None:
    if "ops" in (fields := typed(Operations, decode_or_none(record.payload))):
        _graph(record, "operations").operations = tuple(
            Operation(
                op.get("name", "unnamed"),
                op.get("estimated_runtime_ns"),
                _tensors(op.get("outputs", [])),
            )
            for op in fields["ops"]
        )


def execution_order(record: Record) -> None:
    logged = decode_or_none(record.payload)
    runs = logged.get("graph_execution_order") if isinstance(logged, dict) else None
    if isinstance(runs, list):
        labels = (as_text(run.get("compile_id") if isinstance(run, dict) else run).partition("_")[0] for run in runs)
        found = (record.writer.by_label.get(label) for label in labels)
        order = [progress.records for progress in found if progress and isinstance(progress.records, Compile)]
        recording = record.writer.shared.recording
        recording.execution_order = (recording.execution_order or []) + order
