"""An argument of `torch.compile` is given, changed or dropped."""

import ast
import re

from tracepage.diagnosis.actions.action import Action, Site
from tracepage.diagnosis.actions.compile_calls import CompileCall, compile_calls_for
from tracepage.model.finding import ActionKind
from tracepage.source_code.files import File
from tracepage.source_code.patches import Change, replace
from tracepage.source_code.trees import keyword

_EXCLUDE_EACH_OTHER = {"mode", "options"}


class Argument(Action, frozen=True):
    kind = ActionKind.ARGUMENT

    name: str
    value: str

    @property
    def shown(self) -> str:
        return f"{self.name}={self.value}"

    def changes(self, site: Site) -> list[Change]:
        return [change for call in compile_calls_for(site) for change in self._in(call.file, call.node)]

    def _in(self, file: File, call: ast.expr) -> list[Change]:
        text, end = self.shown.format(), file.span(call)[1]
        if not isinstance(call, ast.Call):
            return [Change(file, end, end, f"({text})")]
        given = {one.arg for one in call.keywords}
        # `**options` may hold the argument already, and options that the user gave must not be lost.
        if None in given or (self.name in _EXCLUDE_EACH_OTHER and "options" in given):
            return []
        if self.name == "options" and "mode" in given:
            return []
        if old := keyword(call, self.name):
            return [replace(file, old, text)] if file.text_of(old) != text else []
        if call.keywords:
            end = file.span(call.keywords[-1])[1]
            return [Change(file, end, end, f", {text}")]
        if not call.args:
            return [Change(file, end - 1, end - 1, text)]
        # Brackets around the last argument are no part of its node.
        last_end = file.span(call.args[-1])[1]
        brackets = re.compile(r"(?:\s*\))*").match(file.text, last_end, end - 1)
        end = brackets.end() if brackets else last_end
        return [Change(file, end, end, f", {text}")]


class DroppedArgument(Action, frozen=True):
    kind = ActionKind.ARGUMENT

    name: str
    value: str = ""
    """If this is set, an argument that clearly has a different value is not dropped."""

    @property
    def shown(self) -> str:
        return f"{self.name}={self.value}"

    def changes(self, site: Site) -> list[Change]:
        calls = compile_calls_for(site, self._given_in)
        return [_without(call, given) for call in calls if (given := self._given_in(call))]

    def _given_in(self, call: CompileCall) -> ast.keyword | None:
        if not isinstance(call.node, ast.Call) or any(isinstance(one, ast.Starred) for one in call.node.args):
            return None
        given = keyword(call.node, self.name)
        if given and self.value and isinstance(given.value, ast.Constant):
            return given if given.value.value == ast.literal_eval(self.value) else None
        return given


def _without(compile_call: CompileCall, argument: ast.keyword) -> Change:
    file, call = compile_call.file, compile_call.node
    assert isinstance(call, ast.Call)
    start, end = file.span(argument)
    after = re.compile(r"[ \t]*,?[ \t]*").match(file.text, end)
    assert after, "the pattern matches anywhere"
    line_start = file.offset(argument.lineno)
    if not file.text[line_start:start].strip():
        # A comment on its line stays.
        is_alone = file.text[after.end()] in "\r\n"
        next_line = file.offset((argument.end_lineno or 0) + 1)
        return Change(file, line_start, next_line, "") if is_alone else Change(file, start, after.end(), "")
    if call.args or argument is not call.keywords[0]:
        return Change(file, max(file.text.rfind(",", line_start, start), line_start), end, "")
    if call.keywords == [argument] and isinstance(compile_call.target, ast.FunctionDef):
        return Change(file, file.span(call.func)[1], file.span(call)[1], "")
    return Change(file, start, after.end(), "")
