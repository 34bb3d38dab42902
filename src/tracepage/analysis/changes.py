"""What changed between two runs?"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import NamedTuple

from tracepage.analysis.caches import differences
from tracepage.analysis.common import total
from tracepage.model.causes import Cache, CacheLookup, Outcome
from tracepage.model.digest import Brief, Digest, Result
from tracepage.model.finding import Finding, Severity
from tracepage.model.pages import diff_page
from tracepage.model.stack import Frame

SIDES = ("before/", "after/")
_PATH = re.compile(r'"(?:/|[A-Za-z]:\\)')


class Setting(NamedTuple):
    name: str
    before: list[str]
    after: list[str]
    """The values that it had, as JSON."""


class FunctionChange(NamedTuple):
    title: str
    place: Frame | None
    page: str
    compiles: tuple[int, int]
    seconds: tuple[float | None, float | None]


class GraphChange(NamedTuple):
    title: str
    ids: tuple[str, str]
    page: str


class LostEntry(NamedTuple):
    title: str
    page: str
    cache: Cache
    reasons: list[str]


@dataclass
class Changes:
    new: list[Finding]
    fixed: list[Finding]
    recounted: list[tuple[Finding, Finding]]
    versions: list[Setting]
    config: list[Setting]
    config_is_logged: bool
    functions: list[FunctionChange]
    graphs: list[GraphChange]
    lost_entries: list[LostEntry]

    def __bool__(self) -> bool:
        return any((self.new, self.fixed, self.recounted, self.versions, self.config, self.graphs, self.lost_entries))


def _functions(digest: Digest) -> dict[tuple[object, ...], list[Brief]]:
    functions: dict[tuple[object, ...], list[Brief]] = defaultdict(list)
    for brief in digest.compiles:
        functions[brief.function_key].append(brief)
    return functions


def _pairs(before: Result, after: Result) -> Iterator[tuple[Digest, Digest]]:
    """Rank with rank; or, if the runs have no rank in common, their first."""
    earlier = {digest.rank: digest for digest in before.digests}
    pairs = [(earlier[digest.rank], digest) for digest in after.digests if digest.rank in earlier]
    yield from pairs or [(before.digests[0], after.digests[0])]


def _settings(before: dict[str, list[str]], after: dict[str, list[str]]) -> list[Setting]:
    """A setting that one side lacks comes with another version of torch, and is no choice of the user's."""
    settings = (Setting(name, before[name], after[name]) for name in sorted(before.keys() & after.keys()))
    return [setting for setting in settings if setting.before != setting.after]


def _config(result: Result) -> dict[str, list[str]]:
    """Without folders, which follow the checkout."""
    values: dict[str, set[str]] = defaultdict(set)
    for digest in result.digests:
        for name, logged in digest.config.items():
            values[name].update(value for value in logged if not _PATH.match(value))
    return {name: sorted(found) for name, found in values.items() if found}


def _why_lost(before: CacheLookup, after: CacheLookup) -> list[str]:
    if before.outcome is Outcome.BYPASS or after.outcome is Outcome.HIT:
        return []
    if after.outcome is Outcome.BYPASS:
        return [f"The cache was bypassed: {after.reason or 'no reason logged'}"]
    if before.key == after.key:
        gone = "its shape guards failed" if after.guard_miss else "the cache was empty or another one"
        return [f"The key is the same, so {gone}."] if before.outcome is Outcome.HIT else []
    found = differences(before, after) if before.shared and after.shared else []
    return [str(change) for change in found[:20]] or ["The key differs, and torch logged none of its components."]


def _compare_compiles(changes: Changes, before: Digest, after: Digest) -> None:
    earlier = _functions(before)
    old_home, new_home = SIDES[0] + before.home, SIDES[1] + after.home
    for function, briefs in _functions(after).items():
        known = {brief.graph_hash for brief in earlier.get(function, ())}
        for old, new in zip(earlier.get(function, ()), briefs, strict=False):
            title = new.title + (f" on rank {after.rank}" if after.home else "")
            if new.graph_hash not in known:
                both = diff_page(old_home + old.graph, new_home + new.graph) if old.graph and new.graph else None
                changes.graphs.append(GraphChange(title, (old.id, new.id), both or new_home + new.page))
            for cache in Cache:
                lookups = ([lookup for lookup in brief.caches if lookup.cache is cache] for brief in (old, new))
                if reasons := [reason for pair in zip(*lookups, strict=False) for reason in _why_lost(*pair)]:
                    entry = LostEntry(f"[{new.id}] {title}", new_home + new.page, cache, list(dict.fromkeys(reasons)))
                    changes.lost_entries.append(entry)
    old_graphs, new_graphs = (
        {graph.hash: graph for graph in digest.xla.graphs} if digest.xla else {} for digest in (before, after)
    )
    gone = [graph for key, graph in old_graphs.items() if key not in new_graphs]
    for lost, fresh in zip_longest(gone, (graph for key, graph in new_graphs.items() if key not in old_graphs)):
        if fresh and old_graphs:
            page = new_home + fresh.page
            if lost and lost.path and fresh.path:
                page = diff_page(old_home + lost.path, new_home + fresh.path)
            changes.graphs.append(GraphChange("XLA graph", (lost.hash[:8] if lost else "none", fresh.hash[:8]), page))


def _function_times(before: Result, after: Result) -> list[FunctionChange]:
    found: dict[tuple[object, ...], tuple[list[Brief], list[Brief]]] = defaultdict(lambda: ([], []))
    examples: dict[tuple[object, ...], tuple[Brief, str]] = {}
    for side, result in enumerate((before, after)):
        for digest in result.digests:
            for function, briefs in _functions(digest).items():
                if not found[function][side]:
                    examples[function] = briefs[0], SIDES[side] + digest.home + briefs[0].page
                found[function][side].extend(briefs)
    rows = [
        FunctionChange(
            examples[function][0].title,
            examples[function][0].place,
            examples[function][1],
            (len(old), len(new)),
            (total(brief.seconds for brief in old), total(brief.seconds for brief in new)),
        )
        for function, (old, new) in found.items()
    ]
    return sorted(rows, key=lambda row: -abs((row.seconds[1] or 0) - (row.seconds[0] or 0)))


def compare(before: Result, after: Result) -> Changes:
    old, new = (
        {finding.fingerprint: replace(finding, home=side + finding.home) for finding in result.findings}
        for side, result in zip(SIDES, (before, after), strict=True)
    )

    def is_news(finding: Finding, others: dict[str, Finding]) -> bool:
        other = others.get(finding.fingerprint)
        return other is None or (other.severity is Severity.INFO and finding.severity is not Severity.INFO)

    old_config, new_config = _config(before), _config(after)
    changes = Changes(
        [finding for finding in new.values() if is_news(finding, old)],
        [finding for finding in old.values() if is_news(finding, new)],
        [(old[key], finding) for key, finding in new.items() if key in old and old[key].count != finding.count],
        _settings(*({name: [text] for name, text in result.versions.items()} for result in (before, after))),
        _settings(old_config, new_config),
        bool(old_config and new_config),
        _function_times(before, after),
        [],
        [],
    )
    for pair in _pairs(before, after):
        _compare_compiles(changes, *pair)
    return changes
