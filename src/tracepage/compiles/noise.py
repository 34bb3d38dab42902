"""Text that differs between two runs of the same thing."""

import re

OBJECT_ID = (r"\b\d{14,15}\b", "<id>")
_TEMPORARY = (r"/tmp/[\w./-]+", "/tmp/…")
NOISE = (
    (r"\b0x[0-9a-f]{6,}\b", "0x…"),
    OBJECT_ID,
    _TEMPORARY,
    (r"\b[cfa][a-z2-7]{51}\b", "<key>"),
    (r"__compiled_fn_\w+", "__compiled_fn"),
    (r"<eval_with_key>\.\d+", "<eval_with_key>"),
    (r"^Guard latency = .*", "Guard latency = …"),
    (r", metadata=\{.*\}", ""),
    (r", (?:location|scope)=[^,]*", ""),
    (r' (?:"[^"]*"\(#loc\d*\)|loc\(#loc\d*\)|\[unknown\])', ""),
)
"""Stored fingerprints depend on these patterns, so they must not change."""
SHOWN_OBJECT_ID = (r"(?<![^\W_])\d{14,15}(?![^\W_])", "<id>")
SHOWN_NOISE = (
    *(noise for noise in NOISE if noise not in (OBJECT_ID, _TEMPORARY)),
    (r"/tmp/(?:tmp|torchinductor)[\w./-]+", "/tmp/…"),
    (r"\b(__builtins_dict__|__resume_at_\d+|__gen_rand_values|___unnamed_scope)_\w+", "$1"),
    (r"(?<=\d{14})_c\d+\b", "_c…"),
)
"""For the browser's diff, which compares the ids of objects if both sides are of one process."""

_NOISE = [(re.compile(pattern, re.MULTILINE), stand_in) for pattern, stand_in in NOISE]


def without_folders(text: str) -> str:
    return re.sub(r"(?<!\S)\S*[/\\]", "", text)


def without_paths(text: str) -> str:
    return re.sub(r"(?<!\S)\S*[/\\]\S*", "", text)


def without_noise(text: str) -> str:
    for pattern, stand_in in _NOISE:
        text = pattern.sub(stand_in, text)
    return text
