"""The words for a cache that was missed or bypassed."""

import os
import re

from tracepage.compiles.titles import subject_of
from tracepage.diagnosis.caches.causes import DETAILED_LOGGING
from tracepage.diagnosis.caches.evidence import BypassedCache, MissedCache
from tracepage.diagnosis.phrases import Wording, advice_of, as_code, explanation_of, lines, phrase_of
from tracepage.model.changes import Loss, LostEntry, LostLookup
from tracepage.model.finding import Finding
from tracepage.model.reasons import KeyDifference
from tracepage.spelling import clip, first_line, some

_TENSOR_PROPERTY = re.compile(r"\w+=(?:torch\.Size\(.*?\)|device\(.*?\)|\(.*?\)|[^,)]*)")
_CONTEXT = 30
_MOST_IN_DETAIL = 4
_MOST_LISTED = 200


def _what_differs(difference: KeyDifference) -> tuple[str, str]:
    """Of two long values, only the part that differs."""
    before, after = ("absent" if value is None else value for value in (difference.before, difference.after))
    if before.startswith("TensorMetadata(") and after.startswith("TensorMetadata("):
        properties = zip(_TENSOR_PROPERTY.findall(before), _TENSOR_PROPERTY.findall(after), strict=False)
        changed = [(old, new) for old, new in properties if old != new and "…" not in old + new][:2]
        if changed:
            return ", ".join(old for old, _ in changed), ", ".join(new for _, new in changed)
    start = len(os.path.commonprefix([before, after])) - _CONTEXT
    return ("…" + before[start:], "…" + after[start:]) if start > _CONTEXT else (before, after)


def _in_a_line(difference: KeyDifference) -> str:
    if difference.component == "gm":
        return "the graph itself differs"
    before, after = _what_differs(difference)
    if before == after:
        return f"`{difference.component}` differs beyond the start of its text"
    return f"`{difference.component}`: {clip(before, 120)} to {clip(after, 120)}"


def _in_full(difference: KeyDifference) -> str:
    before, after = _what_differs(difference)
    return f"{difference.component}\n  - {before}\n  + {after}"


def miss(finding: Finding[MissedCache]) -> Wording:
    evidence = finding.evidence
    differences = evidence.settings + evidence.consequences
    why = phrase_of(finding) or f"{some(as_code(setting.component for setting in evidence.settings), 2)} changed"
    more = len(differences) - _MOST_IN_DETAIL
    return Wording(
        title=f"{subject_of(finding.function)} missed the {evidence.cache} cache because {why}",
        detail=lines(
            f"The most similar cache key is that of compile [{evidence.nearest}]. "
            f"{'What differs:' if differences else 'The two keys are the same.'}",
            *map(_in_a_line, differences[:_MOST_IN_DETAIL]),
            f"and {more} more" if more > 0 else None,
        ),
        advice=advice_of(finding),
        listings=[("Components that differ", lines(*map(_in_full, differences[:_MOST_LISTED])))],
    )


def bypass(finding: Finding[BypassedCache]) -> Wording:
    caches, reason = finding.evidence.caches, finding.evidence.reason
    were = "caches were" if len(caches) > 1 else "cache was"
    return Wording(
        title=f"The {' and '.join(caches)} {were} bypassed: {phrase_of(finding) or clip(first_line(reason), 110)}",
        detail=lines(
            clip(reason, 500), explanation_of(finding), "Nothing was stored, so every run compiles this again."
        ),
        advice=advice_of(finding),
    )


def why_lost(entry: LostEntry) -> list[str]:
    """For `tracepage diff`."""
    return list(dict.fromkeys(reason for lookup in entry.lookups for reason in _reasons(lookup)))


def _reasons(lookup: LostLookup) -> list[str]:
    if lookup.differences and all(DETAILED_LOGGING.search(one.component) for one in lookup.differences):
        return ["Only one of the runs was recorded with `--detailed`, whose settings are part of the key."]
    if lookup.differences:
        return list(map(_in_a_line, lookup.differences))
    reasons = {
        Loss.BYPASSED: f"The cache was bypassed: {lookup.bypass_reason or 'no reason logged'}",
        Loss.GUARDS_FAILED: "The key is the same, so the shape guards of the cached entry failed.",
        Loss.GONE: "The key is the same, so either the cache was empty or the run used a different cache.",
        Loss.OTHER_KEY: "The key differs, and torch logged none of its components.",
    }
    return [reasons[lookup.loss]]
