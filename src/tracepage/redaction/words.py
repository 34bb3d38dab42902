"""`--redact`: stand-ins for home folders, user names, environment values and given words."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from ahocorasick_rs import BytesAhoCorasick, MatchKind

from tracepage.formats.torch_trace.decoding import decode
from tracepage.model.stack import Frame
from tracepage.model.text import Holds
from tracepage.redaction.rewriting import Field, Rewriter
from tracepage.redaction.secrets import COMMON_WORDS, ENVIRONMENT, Secrets

_JSON_STRING = re.compile(rb'("[^"\\]*(?:\\.[^"\\]*)*")')
_ESCAPE_OF_A_STAND_IN = re.compile(rb"\\redacted")
_LONGEST_CACHED = 30_000
# Each is matched where the name was found, and looks back from there.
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


class _Rule(NamedTuple):
    order: int
    pattern: bytes
    """A regular expression in which @ stands for the text to replace."""
    stand_in: bytes


class _Needles(list[bytes]):
    """The texts to replace, the longest first. They are all searched for in one pass, however many they are."""

    @cached_property
    def _apart(self) -> BytesAhoCorasick:
        return BytesAhoCorasick(self, matchkind=MatchKind.LeftmostLongest)

    @cached_property
    def _overlapping(self) -> BytesAhoCorasick:
        return BytesAhoCorasick(self)

    def found_in(self, text: bytes) -> Iterator[tuple[bytes, int, int]]:
        """A search that lets matches overlap is many times slower, so it looks only where the other found one."""
        windows: list[list[int]] = []
        for _, start, end in self._apart.find_matches_as_indexes(text):
            if windows and start <= windows[-1][1]:
                windows[-1][1] = end + len(self[0])
            else:
                windows.append([start, end + len(self[0])])
        for offset, stop in windows:
            for index, start, end in self._overlapping.find_matches_as_indexes(text[offset:stop], overlapping=True):
                yield self[index], offset + start, offset + end

    def __reduce__(self) -> tuple[type, tuple[list[bytes]]]:
        return _Needles, (list(self),)


@lru_cache(maxsize=4096)
def _compiled(pattern: bytes, needle: bytes) -> re.Pattern[bytes]:
    return re.compile(pattern.replace(b"@", re.escape(needle)))


class WordRedactor:
    def __init__(self, secrets: Secrets, words: Sequence[str]) -> None:
        rules: dict[bytes, tuple[bytes, bytes]] = {}

        def add(text: bytes, stand_in: str, pattern: bytes = b"@") -> None:
            for spelling in filter(None, _spellings(text)):
                rules.setdefault(spelling, (pattern, stand_in.encode()))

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
        self._rules = {needle: _Rule(order, *rules[needle]) for order, needle in enumerate(longest_first)}
        self._needles = _Needles(self._rules)
        self._alphabet = sorted(self._rules)

    def data(self, data: bytes) -> bytes:
        """Replaces the secrets in the bytes. If there are none, it returns the very same object."""
        if data.find(b"os.environ[") >= 0:
            data = ENVIRONMENT.sub(self._without_value, data)
        lower = data.lower()
        hits = []
        for needle, start, end in self._needles.found_in(lower):
            order, pattern, stand_in = self._rules[needle]
            if pattern == b"@" or _compiled(pattern, needle).match(lower, start):
                hits.append((start, order, end, stand_in))
        if not data.isascii():
            hits += self._clipped(lower)
        if not hits:
            return data
        pieces, position = [], 0
        for start, _, end, stand_in in sorted(hits):
            if start >= position:
                pieces += [data[position:start], stand_in]
            position = max(position, end)
        return b"".join((*pieces, data[position:]))

    def _clipped(self, lower: bytes) -> Iterator[tuple[int, int, int, bytes]]:
        """The reader shortens long texts, which may leave the start of a secret before the ellipsis."""
        longest = len(self._needles[0]) if self._needles else 0
        for end in (ellipsis.start() for ellipsis in re.finditer(_ELLIPSIS, lower)):
            for start in range(max(end - longest, 0), end - 2):
                # The secrets that begin with this text are neighbours in sorted order.
                position = bisect_left(self._alphabet, lower[start:end])
                if self._alphabet[position : position + 1] and self._alphabet[position].startswith(lower[start:end]):
                    yield start, len(self._rules), end, self._rules[self._alphabet[position]].stand_in

    def _without_value(self, setting: re.Match[bytes]) -> bytes:
        """A value that is too common to replace everywhere is still removed from the line that sets it."""
        is_known = setting[2].lower() in self._rules
        start, end = (at - setting.start() for at in setting.span(2))
        return setting[0] if is_known else setting[0][:start] + b"env" + setting[0][end:]

    def text(self, text: str) -> str:
        return self.data(text.encode(errors="replace")).decode(errors="replace")

    def json(self, data: bytes) -> bytes:
        """Replaces secrets only inside the strings, so that the text stays valid JSON."""
        cleaned = self.data(data)
        # A stand-in outside a string makes the JSON invalid. One after a backslash may pass, so it is looked for.
        if cleaned is data or (not _ESCAPE_OF_A_STAND_IN.search(cleaned) and _is_json(cleaned)):
            return cleaned
        parts = _JSON_STRING.split(data)
        parts[1::2] = [(_string if len(part) > _LONGEST_CACHED else _cached_string)(self, part) for part in parts[1::2]]
        return b"".join(parts)

    def payload(self, data: bytes) -> bytes:
        cleaned = self.data(data)
        is_json = cleaned is not data and data[:1] in (b"{", b"[") and _is_json(data)
        return self.json(data) if is_json else cleaned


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
        decode(data, exact=False)
    except ValueError:
        return False
    return True
