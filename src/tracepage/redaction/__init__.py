"""From a finished analysis to one that can be shared. It changes words, and never a diagnosis."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TypeVar

from msgspec import Struct

from tracepage.formats.chunks import cut
from tracepage.inputs.log import BLOCK, Log, head_of
from tracepage.model.analysis import Analysis, Details
from tracepage.model.changes import Changes
from tracepage.model.mapping import Map
from tracepage.model.pickled import Pickled
from tracepage.model.recording import Gap
from tracepage.redaction.code import CodeRewriter
from tracepage.redaction.secrets import Secrets, secrets_in
from tracepage.redaction.words import WordRedactor, WordRewriter

Value = TypeVar("Value")

_LINE_END = re.compile(b"\n")


class Redaction(Struct, frozen=True):
    words: WordRedactor | None = None
    """This also cleans the payloads and the raw records, as they are written."""
    salt: bytes | None = None
    """Set under `--redact-code`."""

    def analysis(self, analysis: Analysis, map: Map) -> Analysis:
        if not self.words:
            return analysis
        redacted = _rewritten(self, analysis)
        self._finish(redacted, map)
        if redacted.patched:
            self._finish(redacted.patched, map)
        return redacted

    def changes(self, changes: Changes, map: Map) -> Changes:
        if not self.words:
            return changes
        redacted = _rewritten(self, changes)
        self._finish(redacted.before, map)
        self._finish(redacted.after, map)
        return redacted

    def _finish(self, copy: Analysis, map: Map) -> None:
        """Rewrites the pickled details of each rank, which the first pass skips so that workers can do them."""
        details = map(partial(_rewritten_details, self), [rank.details for rank in copy.ranks])
        for rank, rewritten in zip(copy.ranks, details, strict=True):
            rank.details = rewritten
            if self.salt:
                rank.gaps.append(Gap.CODE_REDACTED)


def _rewritten(redaction: Redaction, value: Value) -> Value:
    if redaction.salt:
        value = CodeRewriter(redaction.salt).rewrite(value)
    return WordRewriter(redaction.words).rewrite(value) if redaction.words else value


def _rewritten_details(redaction: Redaction, details: Pickled[Details]) -> Pickled[Details]:
    return Pickled(_rewritten(redaction, details.open()), sealed=details.is_sealed)


def learn(logs: list[Log], analyses: list[Analysis], map: Map, *, words: Sequence[str], hide_code: bool) -> Redaction:
    """Searches all the logs for secrets before anything is replaced, since a name may first show near the end."""
    secrets = Secrets()
    for path in (*(log.path for log in logs), *_unread_paths(analyses)):
        secrets.learn(f" {path} ".encode(errors="replace"))
    if hide_code:
        # With a salt from the logs, all ranks get the same stand-ins, and nobody without the logs can test a guess.
        salt = hashlib.sha256()
        for log in logs:
            salt.update(head_of(log.content, BLOCK))
        return Redaction(WordRedactor(secrets, words), salt.digest())
    for learnt in map(secrets_in, [chunk for log in logs for chunk in cut(log.content, _LINE_END)]):
        secrets.add(learnt)
    for text in _files_from_disk(analyses):
        secrets.learn(text.encode(errors="replace"))
    return Redaction(WordRedactor(secrets, words))


def _unread_paths(analyses: list[Analysis]) -> Iterator[str]:
    for analysis in analyses:
        yield from analysis.left_out
        yield from (file.path for file in analysis.skipped)


def _files_from_disk(analyses: list[Analysis]) -> Iterator[str]:
    """The text of the source files that were read, which may name people whom the logs do not."""
    for rank in (rank for analysis in analyses for rank in analysis.ranks):
        for file in rank.details.open().sources:
            if file.is_from_disk:
                yield "\n".join(line.place.source or "" for line in file.lines.values())
