"""A setting of torch, or of the model, is made before anything is compiled."""

import ast
import re
from collections.abc import Iterator, Mapping
from itertools import takewhile
from string import Template

from tracepage.diagnosis.actions.action import Action, Site
from tracepage.diagnosis.actions.compile_calls import compile_calls_for, every_compile_call
from tracepage.diagnosis.actions.trainers import given_to_a_trainer, through_the_trainer, trainer_options_in
from tracepage.model.finding import ActionKind
from tracepage.source_code.files import File, SourceCode
from tracepage.source_code.patches import (
    Change,
    after_the_imports,
    has_its_lines_to_itself,
    import_of,
    insert_after,
    insert_before,
    packages_in,
    replace,
)
from tracepage.source_code.trees import Function, dotted, parsed, statements_in

_EXPORT = ("torch.export.export", "torch.export.draft_export")


class Setting(Action, frozen=True):
    kind = ActionKind.SETTING

    statements: tuple[str, ...]
    imports: tuple[str, ...] = ()

    @property
    def shown(self) -> str:
        return "` and `".join(self.statements)

    def changes(self, site: Site) -> list[Change]:
        """The program's own assignment would undo a new one, so where there is one, that is changed."""
        statements = [_filled(statement, site.blanks) for statement in self.statements]
        if not (all(statements) and site.code.own_files):
            return []
        changes, new = [], []
        for statement in statements:
            name, _, value = statement.partition(" = ")
            # A conditional assignment of the same value cannot undo the setting, so it is ignored.
            made = [
                (file, old)
                for file, old in assignments_to(name, site.code)
                if _can_be_changed(file, old) or file.text_of(old.value) != value
            ]
            if not all(_can_be_changed(file, old) for file, old in made):
                return []
            changes += [replace(file, old.value, value) for file, old in made if file.text_of(old.value) != value]
            new += [] if made else [statement]
        if new:
            script = _first_to_import_torch(site.code.own_files)
            if any(script.imports.get(module, module) != module for module in self.imports):
                return []
            changes += [change for module in self.imports for change in import_of(script, module)]
            changes.append(_with_the_other_settings(script, "".join(f"{one}\n" for one in new)))
        return changes


def _with_the_other_settings(script: File, text: str) -> Change:
    """After the imports, and after the settings of torch that follow them."""
    change = after_the_imports(script, "\n" + text, of="torch")
    following = (statement for statement in script.tree.root.body if script.span(statement)[0] >= change.start)
    settings = list(takewhile(lambda one: re.match(r"torch\.[\w.]*config\.", script.text_of(one)), following))
    return insert_after(script, settings[-1], text) if settings else change


def assignments_to(setting: str, code: SourceCode) -> Iterator[tuple[File, ast.Assign]]:
    for file in code.own_files:
        for statement in statements_in(file.tree.root):
            if isinstance(statement, ast.Assign) and any(
                _is(setting, file.full_name(one)) for one in statement.targets
            ):
                yield file, statement


def _is(setting: str, name: str) -> bool:
    """Newer versions of torch still know the recompile limits by their old names."""
    return setting.replace("cache_size_limit", "recompile_limit") == name.replace("cache_size_limit", "recompile_limit")


def _can_be_changed(file: File, assignment: ast.Assign) -> bool:
    """False if the assignment also sets something else, is conditional, or holds a list of names that must stay."""
    is_always_made = isinstance(file.tree.parent(assignment), ast.Module | Function) or _is_under_main(file, assignment)
    is_a_text = isinstance(assignment.value, ast.Constant) and isinstance(assignment.value.value, str)
    return is_always_made and len(assignment.targets) == 1 and not is_a_text


def _is_under_main(file: File, statement: ast.stmt) -> bool:
    parent = file.tree.parent(statement)
    return isinstance(parent, ast.If) and any(dotted(node) == "__name__" for node in ast.walk(parent.test))


def _first_to_import_torch(files: list[File]) -> File:
    """A script that does not import torch at its top may have to set the environment first."""
    importing = (file for file in files if any("torch" in packages_in(one) for one in file.tree.root.body))
    return next(importing, files[0])


def _filled(statement: str, blanks: Mapping[str, str | int]) -> str:
    """Empty if a blank is missing, or would be more than a name or a value. Blanks come from the log."""
    try:
        filled = statement.format_map(blanks)
    except KeyError:
        return ""
    plain = {name: 0 if isinstance(value, int) else "_" for name, value in blanks.items()}
    is_one_line = filled.isprintable() and "#" not in filled and "\\" not in filled
    return filled if is_one_line and _shape(filled) == _shape(statement.format_map(plain)) else ""


def _shape(statement: str) -> list[type]:
    root = parsed(statement)
    return [type(node) for node in ast.walk(root)] if root else []


class ModelSetting(Action, frozen=True):
    """In its statements, `$model` is what the program compiles or exports."""

    kind = ActionKind.SETTING

    statement: str
    imports: tuple[str, ...] = ()
    suits_any_model: bool = False
    """Whether the setting can be made on every compiled model, without knowing which model is at fault."""

    @property
    def shown(self) -> str:
        return self.statement.replace("$", "")

    def changes(self, site: Site) -> list[Change]:
        calls = every_compile_call(site) if self.suits_any_model else compile_calls_for(site)
        compiled = [(call.file, call.target) for call in calls]
        targets = compiled or _exported(site.code) or _compiled_by_a_trainer(site.code)
        changes = []
        for file, target in targets:
            model, statement = _model_and_its_statement(file, target) if isinstance(target, ast.expr) else ("", None)
            if not (statement and has_its_lines_to_itself(file, statement)):
                continue
            if model:
                changes.append(insert_before(file, statement, self._for(model)))
            elif isinstance(target, ast.Call) and (wrapper := _given_its_result(file, target, statement)):
                changes.append(insert_after(file, statement, self._for(wrapper)))
        files = dict.fromkeys(change.file for change in changes)
        return [*(one for file in files for module in self.imports for one in import_of(file, module)), *changes]

    def _for(self, model: str) -> str:
        return Template(self.statement).substitute(model=model) + "\n"


def _given_its_result(file: File, model: ast.Call, statement: ast.stmt) -> str:
    """`net` in `net = torch.compile(load())`. The wrapper hands out the model's attributes, and compiles later."""
    match statement:
        case ast.Assign(targets=[target], value=call) if call is file.tree.parent(model):
            is_compiled = isinstance(call, ast.Call) and file.full_name(call.func) == "torch.compile"
            if is_compiled and not file.tree.loop_around(statement):
                return dotted(target)
    return through_the_trainer(file, model)


def _compiled_by_a_trainer(code: SourceCode) -> list[tuple[File, ast.expr]]:
    models = given_to_a_trainer(code)
    return models if len(models) == 1 and trainer_options_in(code) else []


def _exported(code: SourceCode) -> list[tuple[File, ast.expr]]:
    calls = code.own_calls
    found = [(file, call.args[0]) for file, call in calls if call.args and file.full_name(call.func) in _EXPORT]
    return found if len(found) == 1 else []


def _model_and_its_statement(file: File, target: ast.expr) -> tuple[str, ast.stmt]:
    """If a loop compiles each of `model.layers`, the result is `model` and that loop."""
    loop = file.tree.loop_around(target)
    if isinstance(loop, ast.For) and dotted(loop.target) == dotted(target):
        return dotted(loop.iter).rpartition(".")[0], loop
    model = dotted(target).removesuffix(".forward")
    is_a_function = any(isinstance(node, Function) and node.name == model for node in ast.walk(file.tree.root))
    # What is compiled in a loop, or was picked from a list, is one of the model's parts.
    is_a_part = loop or any(isinstance(node, ast.Subscript) for node in _last_value_of(file, target))
    return "" if is_a_function or is_a_part else model, file.tree.statement_of(target)


def _last_value_of(file: File, variable: ast.expr) -> list[ast.expr]:
    earlier = (one for one in file.tree.statements_around(variable) if one.lineno < variable.lineno)
    values = [
        one.value for one in earlier if isinstance(one, ast.Assign) and dotted(one.targets[0]) == dotted(variable)
    ]
    return values[-1:]
