"""Finds the user names and environment values in a log."""

import re
from collections.abc import Iterator
from functools import cache

from ahocorasick_rs import BytesAhoCorasick, MatchKind

from tracepage.inputs.log import blocks, whole_lines
from tracepage.model.payload import Stretch

_SEPARATOR = rb"(?:/|\\+)"
_NAME = rb"((?:[\w.@$+-]|[\x80-\xff]|\\+u[0-9a-f]{4}){1,256})"
# Guard comments drop the start of a path, so "/home/" may be "ome/" and "/Users/" may be "sers/".
# Clusters put a group, a file system or an initial between the home folder and the name.
_GROUP = (
    rb"(?:staff|grads?|graduate|ugrads?|undergrads?|students?|faculty|phds?|postdocs?|guests?|visitors?|research(?:ers)?"
    rb"|users|people|members|groups?|labs?|dept|ext(?:ernal)?|gpfs|lustre|nfs|beegfs|ceph|network|global|cs|ece|eecs"
    rb"|[A-Z][A-Z_]{2,20}|[a-z]|[a-z]{0,3}\d{1,5})\d{0,3}/"
)
_USER_PATTERNS = (
    rb"ome/(?:(?<=home/)|(?<= ome/))(?:" + _GROUP + rb"){1,3}" + _NAME + rb"/",
    rb"/(?:p?scratch|homes?|u|users|userhome|gpfs|lustre|work)\d*/(?:" + _GROUP + rb"){1,3}" + _NAME + rb"/",
    rb"ome/(?:(?<=home/)|(?<= ome/))" + _NAME,
    rb"ome/(?:(?<=home/)|(?<= ome/))(?:[A-Z]+\\+|\w+(?:\.\w+)*\.(?:com|edu|org|net|gov|local|example)/)" + _NAME,
    rb"sers(?:(?<=[/\\][Uu]sers)|(?<= sers))" + _SEPARATOR + _NAME + rb"(?=[/\\\"'\s])",
    rb"sers(?:(?<=[/\\]Users)|(?<= sers))" + _SEPARATOR + rb"([\w.'\x80-\xff-]+(?: [\w.'\x80-\xff-]+){1,2})[/\\]",
    rb"torchinductor_" + _NAME + rb"(?=[/\\\"'])",
    rb"/(?:scratch|homes?\d*|u|userhome|fsx|checkpoint)(?:/\w(?=/))?/" + _NAME + rb"/",
    rb"/tmp/(?:export|pytest-of)[_-]" + _NAME + rb"/",
)
_OPENINGS = b"ome/ sers /scratch /pscratch /home /u /gpfs /lustre /work torchinductor_ /fsx /checkpoint /tmp/".split()
"""Each of those patterns begins with one of these."""
_REST_OF_A_PATH = re.compile(rb'[^\n"]{0,2000}[\n"]?')
_LOOKS_BACK = 2
_UNDER_ITS_INITIAL = re.compile(rb"/([a-z])/(\1[\w.-]{2,30})/")
ENVIRONMENT = re.compile(rb"""os\.environ\[\\*['"](\w+)\\*['"]\] = \\*['"]((?s:.){0,20000}?)\\*['"](?=\r?\n|\\+n|$)""")
_LINE_END = re.compile(rb"\r?\n\t?|(?:\\+r)?\\+n")
# These say nothing about a person, and are words of the log itself. They are replaced only in paths.
COMMON_WORDS = frozenset(
    b"user users root admin ubuntu runner dev test torch pytorch python app data model models main name line code "
    b"graph stack size rank frame tensor cache self input output node build public shared default local lib src "
    b"dynamo inductor aot eager autograd triton aten cpp cpu cuda breaks recompiles guards dynamic graphs bytecode "
    b"schedule fusion perf hints all trace max min sum add sin cos log true false none yes off auto "
    b"staff grad student students faculty guest research people group groups lab gpfs lustre nfs network global".split()
)


class Secrets:
    """What to replace."""

    def __init__(self) -> None:
        self.users: dict[bytes, None] = {}
        self.values: set[bytes] = set()

    def learn(self, text: bytes) -> None:
        paths = b"\n".join(dict.fromkeys(_paths_in(text)))
        names = [name for pattern in _USER_PATTERNS for name in re.findall(pattern, paths)]
        names += [name for _, name in _UNDER_ITS_INITIAL.findall(text)]
        self.users |= {_unescaped(name).rstrip(b"."): None for name in dict.fromkeys(names)}
        settings = ENVIRONMENT.findall(text) if b"os.environ[" in text else ()
        # A line end is spelled in many ways, so each line of a value is a secret of its own.
        for value in (line for _, whole in settings for line in _LINE_END.split(whole)):
            if len(value) > 3 and not COMMON_WORDS.issuperset(re.findall(rb"[a-z\x80-\xff]+", value.lower())):
                self.values.add(value)

    def add(self, other: "Secrets") -> None:
        self.users |= other.users
        self.values |= other.values


def _paths_in(text: bytes) -> Iterator[bytes]:
    """The paths that may hold a user's name. A log repeats a few, so searching only these is much quicker."""
    for _, start, _ in _opening_searcher().find_matches_as_indexes(text):
        if path := _REST_OF_A_PATH.match(text, start):
            yield text[max(start - _LOOKS_BACK, 0) : path.end()]


@cache
def _opening_searcher() -> BytesAhoCorasick:
    return BytesAhoCorasick(_OPENINGS, matchkind=MatchKind.LeftmostLongest)


def secrets_in(chunk: Stretch) -> Secrets:
    secrets = Secrets()
    for piece in whole_lines(blocks(chunk)):
        secrets.learn(piece)
    return secrets


def _unescaped(text: bytes) -> bytes:
    plain = re.sub(rb"\\+u([0-9a-f]{4})", lambda code: chr(int(code[1], 16)).encode(errors="replace"), text)
    return plain.decode(errors="ignore").encode()
