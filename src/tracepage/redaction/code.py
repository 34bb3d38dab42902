"""`--redact-code`: a text stays only if its field says what it holds, and `vocabulary.py` lets that through."""

import hashlib
import re
from typing import Any

from tracepage.model.compile import Artifact
from tracepage.model.reasons import Change, GuardFailure
from tracepage.model.shapes import plain_source
from tracepage.model.stack import Frame, Origin
from tracepage.model.text import Holds
from tracepage.redaction import vocabulary
from tracepage.redaction.rewriting import Field, Rewriter

HIDDEN = "(redacted)"

_ACCESSOR = re.compile(r"(\.(?:size|stride)\(\)\[\d+\])$")
_STAND_IN_DIGITS = 6


class CodeRewriter(Rewriter):
    """Replaces the user's names with stand-ins, which are salted hashes."""

    def __init__(self, salt: bytes) -> None:
        super().__init__()
        self._salt = salt

    def _hash(self, text: str) -> str:
        return hashlib.sha256(self._salt + text.encode(errors="replace")).hexdigest()

    def _stand_in(self, noun: str, text: str) -> str:
        return f"{noun}_{self._hash(text)[:_STAND_IN_DIGITS]}"

    def _if_allowed(self, allowed: vocabulary.Allowed, text: str) -> str:
        return text if re.fullmatch(allowed.pattern, text) else self._stand_in(allowed.noun, text)

    def text(self, text: str, holds: Holds | None) -> str:
        if not text:
            return text
        if holds is Holds.IDENTITY:
            return self._hash(text)
        if holds is Holds.VARIABLE:
            return self._variable(text)
        if holds is Holds.BREAK:
            return next((kind for kind in vocabulary.BREAKS if kind in text), self._stand_in("reason", text))
        if holds is Holds.METRICS:
            return "\n".join(re.findall(vocabulary.METRIC, text))
        if holds is Holds.VERSION:
            number = re.match(vocabulary.VERSION, text)
            return number[0] if number else HIDDEN
        if holds is Holds.REGISTRY:
            return text if re.fullmatch(vocabulary.REGISTRY, text) else ""
        return self._if_allowed(vocabulary.BY_FIELD.get(holds, vocabulary.NOTHING), text)

    def _variable(self, source: str) -> str:
        name, *accessor = _ACCESSOR.split(plain_source(source))
        owner = "self." if name.startswith("self.") else ""
        return owner + self._stand_in("var", name) + "".join(accessor)

    def field(self, value: Any, field: Field) -> Any:
        if field.holds is not Holds.PRIVATE:
            return super().field(value, field)
        if field.may_be_none:
            return None
        return HIDDEN if isinstance(value, str) else type(value)()

    def record(self, record: Any, its_fields: list[Field]) -> Any:
        if isinstance(record, Artifact):
            return None
        if isinstance(record, Frame):
            return self._frame(record)
        copy = super().record(record, its_fields)
        return self._guard(record, copy) if isinstance(record, GuardFailure) else copy

    def _frame(self, frame: Frame) -> Frame:
        origin, resumes = frame.origin, frame.resumes
        # Only a file that is installed as part of torch is sure not to be the user's.
        if re.search(vocabulary.INSTALLED, frame.file) and origin is Origin.FRAMEWORK and not resumes:
            return Frame(f"/site-packages/{frame.short_file}", frame.line, frame.function, settled_origin=origin)
        file = self._stand_in("file", frame.file) + ".py"
        file = {Origin.USER: file, Origin.LIBRARY: f"/site-packages/{file}"}.get(origin, f"<{file}>")
        function = self._if_allowed(vocabulary.FUNCTION, frame.plain_function)
        if resumes:
            function = f"torch_dynamo_resume_in_{function}_at_{resumes.line}"
        return Frame(file, frame.line, function, settled_origin=origin)

    def _guard(self, guard: GuardFailure, copy: GuardFailure) -> GuardFailure:
        """What the fields of a failed guard hold depends on the kind of guard."""
        if guard.change is Change.GLOBAL_STATE:
            return copy._replace(subject=self._if_allowed(vocabulary.GLOBAL_STATE, guard.subject))
        if guard.change in (Change.CONSTANT, Change.GLOBAL, Change.KEYS):
            return copy._replace(
                old=self.rewrite(guard.old, Holds.CONSTANT), new=self.rewrite(guard.new, Holds.CONSTANT)
            )
        return copy
