"""`--redact`: stand-ins for home folders, user names, environment values and given words."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from tracepage.model.stack import Frame
from tracepage.model.text import Holds
from tracepage.redaction.rewriting import Field, Rewriter
from tracepage.redaction.secrets import COMMON_WORDS, ENVIRONMENT, Secrets

_JSON_STRING = re.compile(rb'("[^"\\]*(?:\\.[^"\\]*)*")')
_LONGEST_CACHED = 30_000
# Each starts with the name itself and then looks back, since a search for fixed bytes is many times quicker.
_IN_PATH = rb"@(?:(?<=ome/@)|(?<=sers[/\\]@)|(?<=sers\\\\@)|(?<=torchinductor_@)|(?<=scratch/@))(?![\w-])"
_AS_WORD = rb"@(?:(?<![a-z]@)|(?<=\\[nrt]@))(?![a-z])"
_ELLIPSIS = "…".encode()
# The pages look these up by name.
_TORCHS_ARTIFACT = re.compile(
    r"dynamo_(?:output_graph|cpp_guards_str|guards|error)|(?:before|after|inductor)_(?:pre|post)_grad_graph|xla_graph"
    r"|inductor_(?:output_code|aot_(?:wrapper_)?code|provenance_tracking_node_mappings)|compiled_autograd_graph"
    r"|exported_program|make_fx_fail_partial|aot_(?:joint|forward|backward|inference)_graph"
)


def _spellings(text: bytes) -> Iterator[bytes]:
    """As it is, and as it is inside JSON, once and twice over."""
    for variant in dict.fromkeys(
        change(text.decode(errors="ignore")) for change in (str, str.lower, str.upper, str.title)
    ):
        for _ in range(3):
            yield variant.encode().lower()
            variant = json.dumps(variant)[1:-1]


class WordRedactor:
    def __init__(self, secrets: Secrets, words: Sequence[str]) -> None:
        rules: dict[bytes, tuple[bytes, bytes]] = {}

        def add(text: bytes, stand_in: str, pattern: bytes = b"@") -> None:
            for spelling in filter(None, _spellings(text)):
                rules.setdefault(spelling, (pattern.replace(b"@", re.escape(spelling)), stand_in.encode()))

        for number, word in enumerate(words, 1):
            add(word.encode(errors="replace"), f"redacted{number}")
        for number, value in enumerate(sorted(secrets.values), 1):
            add(value, f"env{number}")
        for number, user in enumerate(filter(None, secrets.users), 1):
            if user.lower() in COMMON_WORDS or len(user) < 3 or user.isdigit():
                add(user, f"anon{number}", _IN_PATH)
            else:
                # A short name may be part of an ordinary word. An escape such as \n before it is not a letter.
                add(user, f"anon{number}", b"@" if len(user) > 4 else _AS_WORD)
        longest_first = sorted(rules, key=len, reverse=True)
        self._rules = [(needle, re.compile(rules[needle][0]), rules[needle][1]) for needle in longest_first]

    def data(self, data: bytes) -> bytes:
        """`data` itself if nothing in it changes."""
        if b"os.environ[" in data:
            data = ENVIRONMENT.sub(self._without_value, data)
        lower = data.lower()
        hits = [
            (match.start(), order, match.end(), stand_in)
            for order, (needle, pattern, stand_in) in enumerate(self._rules)
            if needle in lower
            for match in pattern.finditer(lower)
        ]
        if _ELLIPSIS in data:
            hits += self._clipped(lower)
        pieces, position = [], 0
        for start, _, end, stand_in in sorted(hits):
            if start >= position:
                pieces += [data[position:start], stand_in]
            position = max(position, end)
        return b"".join((*pieces, data[position:])) if hits else data

    def _clipped(self, lower: bytes) -> Iterator[tuple[int, int, int, bytes]]:
        """The reader shortens long texts, which may leave the start of a secret before the ellipsis."""
        for end in (ellipsis.start() for ellipsis in re.finditer(_ELLIPSIS, lower)):
            for needle, _, stand_in in self._rules:
                starts = (
                    end - length for length in range(len(needle) - 1, 2, -1) if lower.endswith(needle[:length], 0, end)
                )
                yield from ((start, len(self._rules), end, stand_in) for start in starts)

    def _without_value(self, setting: re.Match[bytes]) -> bytes:
        """A value that is too plain to replace everywhere still goes from the line that sets it."""
        is_known = any(needle == setting[2].lower() for needle, _, _ in self._rules)
        start, end = (at - setting.start() for at in setting.span(2))
        return setting[0] if is_known else setting[0][:start] + b"env" + setting[0][end:]

    def text(self, text: str) -> str:
        return self.data(text.encode(errors="replace")).decode(errors="replace")

    def json(self, data: bytes) -> bytes:
        """Only the strings change, so it stays JSON."""
        if self.data(data) is data:
            return data
        parts = _JSON_STRING.split(data)
        parts[1::2] = [(_string if len(part) > _LONGEST_CACHED else _cached_string)(self, part) for part in parts[1::2]]
        return b"".join(parts)

    def payload(self, data: bytes) -> bytes:
        return self.json(data) if data[:1] in (b"{", b"[") and _is_json(data) else self.data(data)


class WordRewriter(Rewriter):
    def __init__(self, redactor: WordRedactor) -> None:
        super().__init__()
        self._redactor = redactor

    def text(self, text: str, holds: Holds | None) -> str:
        return text if holds is Holds.ARTIFACT and _TORCHS_ARTIFACT.fullmatch(text) else self._redactor.text(text)

    def record(self, record: Any, its_fields: list[Field]) -> Any:
        copy = super().record(record, its_fields)
        return copy._replace(settled_origin=record.origin) if isinstance(record, Frame) else copy


def _string(redactor: WordRedactor, string: bytes) -> bytes:
    if redactor.data(string) is string:
        return string
    try:
        return json.dumps(redactor.text(json.loads(string))).encode()
    except ValueError:
        return redactor.data(string)


# Keys, paths and settings come again in every record.
_cached_string = lru_cache(maxsize=2048)(_string)


def _is_json(data: bytes) -> bool:
    try:
        json.loads(data)
    except (ValueError, RecursionError):
        return False
    return True
