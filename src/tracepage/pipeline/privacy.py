"""The one seam for redaction: everything that is read passes through a `Privacy` before it is written."""

import hashlib
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tracepage.inputs.log import Log, blocks, whole_lines
from tracepage.model.recording import Recording
from tracepage.pipeline.options import Options
from tracepage.redaction.secrets import Secrets
from tracepage.redaction.walk import Walk
from tracepage.redaction.words import WordRedactor

if TYPE_CHECKING:
    from tracepage.redaction.code import CodeRedactor


@dataclass(frozen=True)
class Privacy:
    words: WordRedactor | None = None
    code: "CodeRedactor | None" = None
    """Set under `--redact-code`, where no payload and no raw record is written."""

    @classmethod
    def learn(cls, logs: list[Log], other_paths: list[str], options: Options) -> "Privacy":
        if not (options.redact or options.redact_code or options.redact_words):
            return cls()
        from tracepage.redaction.code import CodeRedactor  # its patterns are slow to compile

        secrets, salt = Secrets(), hashlib.sha256()
        for path in (*(log.path for log in logs), *other_paths):
            secrets.learn(f" {path} ".encode(errors="replace"))
        for log in logs:
            for piece in whole_lines(blocks(log.file, size=log.size)):
                if options.redact_code:
                    salt.update(piece)
                    break
                secrets.learn(piece)
        return cls(
            WordRedactor(secrets, options.redact_words), CodeRedactor(salt.digest()) if options.redact_code else None
        )

    def recording(self, recording: Recording) -> Recording:
        if self.code:
            recording = self.code.recording(recording)
        return Walk(self.words.text).clean(recording) if self.words else recording

    def path(self, path: str) -> str:
        if self.code:
            return self.code.name("file", path)
        return self.words.text(path) if self.words else path
