"""What changed between two runs?"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain, cycle, zip_longest
from typing import NamedTuple

from tracepage.comparison.compiled_code import is_much_less
from tracepage.comparison.findings import finding_changes
from tracepage.comparison.run_times import run_changes
from tracepage.compiles.cache_keys import differences
from tracepage.compiles.common import total
from tracepage.compiles.noise import without_noise
from tracepage.model.analysis import Analysis, Rank
from tracepage.model.changes import (
    Changes,
    FunctionChange,
    GraphChange,
    LoneGraph,
    Loss,
    LostEntry,
    LostLookup,
    RankPair,
    SectionGraphChange,
    SettingChange,
    VersionChange,
)
from tracepage.model.compile import CompileSummary, text_of
from tracepage.model.payload import Read
from tracepage.model.reasons import Cache, CacheLookup, Outcome
from tracepage.model.recording import Gap
from tracepage.model.text import Public

_PATH = re.compile(r'"(?:/|[A-Za-z]:\\)')
_COMMENT_OR_BLANK = re.compile(r"^\s*(?:#.*)?\n", re.MULTILINE)
_MOST_DIFFERENCES = 20


def compare(before: Analysis, after: Analysis, read: Read) -> Changes:
    findings = finding_changes(before, after)
    old_config, new_config = _config(before), _config(after)
    old_versions, new_versions = before.versions, after.versions
    pairs = _rank_pairs(before, after)
    with_graphs = [pair for pair in pairs if not any(Gap.CONSOLE_ONLY in rank.gaps for rank in pair)]
    graphs = [_graphs(*pair, read) for pair in with_graphs]
    return Changes(
        before=before,
        after=after,
        new=findings.new,
        fixed=findings.fixed,
        not_reached=findings.not_reached,
        no_longer_compiled=findings.no_longer_compiled,
        one_sided=findings.one_sided,
        compiles_less=is_much_less(after.amount, than=before.amount),
        recounted=findings.recounted,
        versions=[
            VersionChange(Public(product), old_versions[product], new_versions[product])
            for product in differing(old_versions, new_versions)
        ],
        config=[SettingChange(name, old_config[name], new_config[name]) for name in differing(old_config, new_config)],
        config_is_logged=bool(old_config and new_config),
        functions=_function_times(before, after),
        graphs=[change for one in graphs for change in one.changed],
        graphs_added=[graph for one in graphs for graph in one.added],
        graphs_removed=[graph for one in graphs for graph in one.removed],
        lost_entries=[entry for pair in pairs for entry in _lost_entries(*pair)],
        run_time=run_changes(before, after),
    )


def differing(before: Mapping[str, object], after: Mapping[str, object]) -> list[str]:
    """The names whose values differ. A name on one side only comes from another torch, and not from the user."""
    return [name for name in sorted(before.keys() & after.keys()) if before[name] != after[name]]


def _config(analysis: Analysis) -> dict[str, list[str]]:
    """The logged values of each of torch's settings. Paths are left out, since they depend on the checkout."""
    values: dict[str, set[str]] = defaultdict(set)
    for rank in analysis.ranks:
        config = rank.details.open().config
        differing = ((name, value.json) for name, logged in config.differing.items() for value in logged)
        for name, value in (*config.same.items(), *differing):
            if not _PATH.match(value):
                values[name].add(value)
    return {name: sorted(logged) for name, logged in values.items()}


def _rank_pairs(before: Analysis, after: Analysis) -> list[tuple[Rank, Rank]]:
    """Pairs the ranks that have the same number. If the runs have none in common, their first ranks are paired."""
    earlier = {rank.number: rank for rank in before.ranks}
    pairs = [(earlier[rank.number], rank) for rank in after.ranks if rank.number in earlier]
    return pairs or [(before.ranks[0], after.ranks[0])]


def _by_lineage(rank: Rank) -> dict[object, list[CompileSummary]]:
    functions: dict[object, list[CompileSummary]] = defaultdict(list)
    for compile in rank.compiles:
        functions[compile.function.lineage or compile.function.id].append(compile)
    return functions


def _graph_hash(compile: CompileSummary, read: Read) -> bytes:
    plain = _COMMENT_OR_BLANK.sub("", without_noise(text_of(compile.graph, read)) + "\n")
    return hashlib.sha256(plain.encode()).digest()


class _Graphs(NamedTuple):
    changed: list[GraphChange | SectionGraphChange]
    added: list[LoneGraph]
    removed: list[LoneGraph]


def _graphs(before: Rank, after: Rank, read: Read) -> _Graphs:
    """Compares the graphs of two ranks. A new graph is paired with the one that it most likely replaces, if any."""
    old, new = ({one: _graph_hash(one, read) for one in rank.compiles if one.graph} for rank in (before, after))
    kept = set(old.values()) & set(new.values())
    gone = dict.fromkeys(compile for compile, graph in old.items() if graph not in kept)
    earlier, replaces = _by_lineage(before), dict[CompileSummary, CompileSummary]()
    for lineage, compiles in _by_lineage(after).items():
        namesakes = [compile for compile in earlier[lineage] if compile.graph]
        fresh = (compile for compile in compiles if compile.graph)
        replaces.update(zip(fresh, chain(namesakes, cycle(namesakes[-1:])), strict=False))
    replaced = set(replaces.values())
    # The function may have another name now, as when a block is compiled in place of the model.
    others = (compile for compile in gone if compile not in replaced)
    changes = [
        GraphChange(RankPair(before.number, after.number), earlier_one, compile)
        for compile, graph in new.items()
        if graph not in kept and (earlier_one := replaces.get(compile) or next(others, None))
    ]
    paired = {compile for change in changes for compile in (change.before, change.after)}
    return _Graphs(
        changed=[*changes, *_changed_sections(before, after)],
        added=[LoneGraph(after.number, one) for one, graph in new.items() if graph not in kept and one not in paired],
        removed=[LoneGraph(before.number, compile) for compile in gone if compile not in paired],
    )


def _changed_sections(before: Rank, after: Rank) -> Iterator[SectionGraphChange]:
    earlier = {outline.name: outline.graphs or [] for outline in before.outlines}
    for outline in after.outlines:
        old = {graph.hash: graph for graph in earlier.get(outline.name, ())}
        new = {graph.hash: graph for graph in outline.graphs or ()}
        gone = (graph for key, graph in old.items() if key not in new)
        added = (graph for key, graph in new.items() if key not in old)
        for lost, fresh in zip_longest(gone, added):
            if fresh and old:
                yield SectionGraphChange(
                    ranks=RankPair(before.number, after.number),
                    section=outline.name,
                    label=outline.label,
                    before=lost.hash if lost else None,
                    after=fresh.hash,
                    texts=(lost.artifact if lost else None, fresh.artifact),
                )


def _lost_entries(before: Rank, after: Rank) -> Iterator[LostEntry]:
    old_lookups, new_lookups = (
        {compile.key: compile.caches for compile in rank.details.open().recording.compiles} for rank in (before, after)
    )
    earlier = _by_lineage(before)
    for lineage, compiles in _by_lineage(after).items():
        for old, new in zip(earlier[lineage], compiles, strict=False):
            for cache in Cache:
                first = (lookup for lookup in old_lookups[old.key] if lookup.cache is cache)
                second = (lookup for lookup in new_lookups[new.key] if lookup.cache is cache)
                if lost := list(filter(None, map(_why_lost, first, second))):
                    yield LostEntry(after.number, new, cache, lost)


def _why_lost(before: CacheLookup, after: CacheLookup) -> LostLookup | None:
    if before.outcome is Outcome.BYPASS or after.outcome is Outcome.HIT:
        return None
    if after.outcome is Outcome.BYPASS:
        return LostLookup(Loss.BYPASSED, bypass_reason=after.reason)
    if before.key == after.key:
        if before.outcome is not Outcome.HIT:
            return None
        return LostLookup(Loss.GUARDS_FAILED if after.guard_miss else Loss.GONE)
    if not (before.components and after.components):
        return LostLookup(Loss.OTHER_KEY)
    listed = differences(before.components, after.components)
    return LostLookup(Loss.OTHER_KEY, differences=tuple(listed[:_MOST_DIFFERENCES]))


def _on_all_ranks(analysis: Analysis) -> dict[object, list[tuple[Rank, CompileSummary]]]:
    functions: dict[object, list[tuple[Rank, CompileSummary]]] = defaultdict(list)
    for rank in analysis.ranks:
        for lineage, compiles in _by_lineage(rank).items():
            functions[lineage] += [(rank, compile) for compile in compiles]
    return functions


def _function_times(before: Analysis, after: Analysis) -> list[FunctionChange]:
    """The compile time of each function in both runs, the largest change first."""
    earlier, later = _on_all_ranks(before), _on_all_ranks(after)
    rows = []
    for lineage in list(earlier | later):
        old, new = earlier[lineage], later[lineage]
        rank, example = (new or old)[0]
        rows.append(
            FunctionChange(
                example=example,
                example_rank=rank.number,
                is_in_after=bool(new),
                compiles=(len(old), len(new)),
                seconds=(total(compile.seconds for _, compile in old), total(compile.seconds for _, compile in new)),
            )
        )
    return sorted(rows, key=lambda row: -abs((row.seconds[1] or 0) - (row.seconds[0] or 0)))
