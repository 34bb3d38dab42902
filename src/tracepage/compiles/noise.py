"""Text that differs between two runs of the same thing. The browser's diff uses these patterns too."""

import re

NOISE = (
    (r"\b0x[0-9a-f]{6,}\b", "0x…"),
    (r"\b\d{14,15}\b", "<id>"),
    (r"/tmp/[\w./-]+", "/tmp/…"),
    (r"\b[cfa][a-z2-7]{51}\b", "<key>"),
    (r"__compiled_fn_\w+", "__compiled_fn"),
    (r"<eval_with_key>\.\d+", "<eval_with_key>"),
    (r"^Guard latency = .*", "Guard latency = …"),
    (r", metadata=\{.*\}", ""),
    (r", (?:location|scope)=[^,]*", ""),
    (r' (?:"[^"]*"\(#loc\d*\)|loc\(#loc\d*\)|\[unknown\])', ""),
)
NUMBERING = (
    (r"\b(buf|arg|s|u|op)\d+", "$1#"),
    (r"([A-Za-z#])_\d+\b", "$1"),
    (r"(%[A-Za-z_-]*)[\d.]*\d", "$1"),
    (r"\b(IrToHlo|SyncTensorsGraph)\.\d+", "$1"),
)
"""One added node renumbers all that follow it."""

_NOISE = [(re.compile(pattern, re.MULTILINE), stand_in) for pattern, stand_in in NOISE]


def without_noise(text: str) -> str:
    for pattern, stand_in in _NOISE:
        text = pattern.sub(stand_in, text)
    return text
