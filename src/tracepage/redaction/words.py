"""`--redact`: stand-ins for home folders, user names, environment values and given words."""

import copy
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

from tracepage.model.compile import Artifact
from tracepage.model.recording import Problem

_SEPARATOR = rb"(?:/|\\+)"
_NAME = rb"((?:[\w.@$+-]|[\x80-\xff]|\\+u[0-9a-f]{4})+)"
# Guard comments drop the start of a path, so "/home/" may be "ome/" and "/Users/" may be "sers/".
_USER_PATTERNS = (
    rb"ome/(?:(?<=home/)|(?<= ome/))" + _NAME,
    rb"ome/(?:(?<=home/)|(?<= ome/))(?:[A-Z]+\\+|\w+(?:\.\w+)*\.(?:com|edu|org|net|gov|local|example)/)" + _NAME,
    rb"sers(?:(?<=[/\\][Uu]sers)|(?<= sers))" + _SEPARATOR + _NAME + rb"(?=[/\\\"'\s])",
    rb"sers(?:(?<=[/\\]Users)|(?<= sers))" + _SEPARATOR + rb"([\w.'\x80-\xff-]+(?: [\w.'\x80-\xff-]+){1,2})[/\\]",
    rb"torchinductor_" + _NAME + rb"(?=[/\\\"'])",
    rb"/(?:scratch|homes?\d*|u|userhome)(?:/\w(?=/))?/" + _NAME + rb"/",
    rb"/tmp/(?:export|pytest-of)[_-]" + _NAME + rb"/",
)
_USERS = [re.compile(pattern) for pattern in _USER_PATTERNS]
_ENVIRONMENT = re.compile(rb"""os\.environ\[\\*['"](\w+)\\*['"]\] = \\*['"]((?:(?!\\n)[^\n])*?)\\*['"](?=\n|\\+n|$)""")
_JSON_STRING = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"')
# These say nothing about a person, and are words of the log itself. They are replaced only in paths.
_COMMON_WORDS = frozenset(
    b"user users root admin ubuntu runner dev test torch pytorch python app data model models main name line code "
    b"graph stack size rank frame tensor cache self input output node build public shared default local lib src "
    b"dynamo inductor aot eager autograd triton aten cpp cpu cuda breaks recompiles guards dynamic graphs bytecode "
    b"schedule fusion perf hints all trace max min sum add sin cos log true false none yes off auto".split()
)
# Analysis looks these up by name.
_OWN_ARTIFACT = re.compile(
    r"dynamo_(?:output_graph|cpp_guards_str|guards|error)|(?:before|after|inductor)_(?:pre|post)_grad_graph|xla_graph"
    r"|inductor_(?:output_code|aot_(?:wrapper_)?code|provenance_tracking_node_mappings)|compiled_autograd_graph"
    r"|exported_program|make_fx_fail_partial|aot_(?:joint|forward|backward|inference)_graph"
)
_ELLIPSIS = "…".encode()


class Secrets:
    """What to replace. All logs are searched first, since a name may show in a path only near the end."""

    def __init__(self) -> None:
        self.users: dict[bytes, None] = {}
        self.values: set[bytes] = set()

    def learn(self, text: bytes) -> None:
        for pattern in _USERS:
            self.users |= {_unescaped(name).rstrip(b"."): None for name in dict.fromkeys(pattern.findall(text))}
        for _, value in _ENVIRONMENT.findall(text) if b"os.environ[" in text else ():
            if len(value) > 3 and not _COMMON_WORDS.issuperset(re.findall(rb"[a-z\x80-\xff]+", value.lower())):
                self.values.add(value)


def _unescaped(text: bytes) -> bytes:
    plain = re.sub(rb"\\+u([0-9a-f]{4})", lambda code: chr(int(code[1], 16)).encode(errors="replace"), text)
    return plain.decode(errors="ignore").encode()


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
        self._secrets, self._words = secrets, words
        rules: dict[bytes, tuple[bytes, bytes]] = {}

        def add(text: bytes, stand_in: str, pattern: bytes = b"%b") -> None:
            for spelling in filter(None, _spellings(text)):
                rules.setdefault(spelling, (pattern % re.escape(spelling), stand_in.encode()))

        for number, word in enumerate(words, 1):
            add(word.encode(errors="replace"), f"redacted{number}")
        for number, value in enumerate(sorted(secrets.values), 1):
            add(value, f"env{number}")
        for number, user in enumerate(filter(None, secrets.users), 1):
            if user.lower() in _COMMON_WORDS or len(user) < 3 or user.isdigit():
                add(user, f"anon{number}", _IN_PATH)
            else:
                # A short name may be part of an ordinary word. An escape such as \n before it is not a letter.
                add(user, f"anon{number}", b"%b" if len(user) > 4 else rb"(?:(?<![a-z])|(?<=\\[nrt]))%b(?![a-z])")
        longest_first = sorted(rules, key=len, reverse=True)
        self._rules = [(needle, re.compile(rules[needle][0]), rules[needle][1]) for needle in longest_first]

    def data(self, data: bytes) -> bytes:
        if b"os.environ[" in data:
            data = _ENVIRONMENT.sub(self._without_value, data)
        lower = data.lower()
        found = [
            (match.start(), order, match.end(), stand_in)
            for order, (needle, pattern, stand_in) in enumerate(self._rules)
            if needle in lower
            for match in pattern.finditer(lower)
        ]
        found += self._clipped(lower) if _ELLIPSIS in data else ()
        pieces, position = [], 0
        for start, _, end, stand_in in sorted(found):
            if start >= position:
                pieces += [data[position:start], stand_in]
            position = max(position, end)
        return b"".join((*pieces, data[position:])) if found else data

    def _clipped(self, lower: bytes) -> Iterator[tuple[int, int, int, bytes]]:
        """The reader shortens long texts, which may leave the start of a secret before the ellipsis."""
        for end in (ellipsis.start() for ellipsis in re.finditer(_ELLIPSIS, lower)):
            for needle, _, stand_in in self._rules:
                starts = (
                    end - length for length in range(len(needle) - 1, 2, -1) if lower.endswith(needle[:length], 0, end)
                )
                yield from ((start, len(self._rules), end, stand_in) for start in starts)

    def source_file(self, text: str) -> str:
        """A file from disk may name people whom the logs do not."""
        secrets = copy.deepcopy(self._secrets)
        secrets.learn(text.encode(errors="replace"))
        return WordRedactor(secrets, self._words).text(text)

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

        def clean(string: re.Match[bytes]) -> bytes:
            if self.data(string[0]) is string[0]:
                return string[0]
            try:
                return json.dumps(self.text(json.loads(string[0]))).encode()
            except ValueError:
                return self.data(string[0])

        return _JSON_STRING.sub(clean, data)

    def payload(self, data: bytes) -> bytes:
        return self.json(data) if data[:1] in (b"{", b"[") and _is_json(data) else self.data(data)

    def model(self, value: Any) -> Any:
        """Clean every text in a part of the model, in place where it can be changed."""
        return _Walk(self).clean(value)


_IN_PATH = rb"(?:(?<=ome/)|(?<=sers/)|(?<=sers\\)|(?<=sers\\\\)|(?<=torchinductor_)|(?<=scratch/))%b(?![\w-])"


def _is_json(data: bytes) -> bool:
    try:
        json.loads(data)
    except (ValueError, RecursionError):
        return False
    return True


class _Walk:
    def __init__(self, redactor: WordRedactor) -> None:
        self._redactor = redactor
        self._texts: dict[str, str] = {}
        # Keeps what is shared shared. The original is held so that its id is not used again.
        self._done: dict[int, tuple[Any, Any]] = {}

    def clean(self, value: Any) -> Any:
        if isinstance(value, Enum | Problem):
            return value
        if isinstance(value, str):
            if value not in self._texts:
                self._texts[value] = self._redactor.text(value)
            return self._texts[value]
        if not isinstance(value, tuple | list | dict) and not is_dataclass(value):
            return value
        if id(value) not in self._done:
            self._done[id(value)] = value, value
            self._done[id(value)] = value, self._container(value)
        return self._done[id(value)][1]

    def _container(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.clean(key): self.clean(item) for key, item in value.items()}
        if isinstance(value, tuple | list):
            items: Iterable[Any] = map(self.clean, value)
            return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
        for name in _cleaned_fields(value):
            setattr(value, name, self.clean(getattr(value, name)))
        return value


def _cleaned_fields(value: Any) -> list[str]:
    if isinstance(value, Artifact):  # the store cleaned its path as it wrote it
        return ["piece"] if _OWN_ARTIFACT.fullmatch(value.name) else ["piece", "name"]
    return [part.name for part in fields(value)]
