"""The options with which a program has transformers' `Trainer`, or accelerate, call `torch.compile` for it."""

import ast
from collections.abc import Container
from itertools import groupby
from typing import NamedTuple

from tracepage.source_code.files import File, SourceCode
from tracepage.source_code.patches import Change, as_an_operand
from tracepage.source_code.trees import called, dotted, keyword, targets_of

_ARGUMENT_OF = {"torch_compile": None, "torch_compile_backend": "backend", "torch_compile_mode": "mode"}
_OF_ACCELERATE = "dynamo_backend"


class TrainerOptions(NamedTuple):
    file: File
    statement: ast.stmt
    """A statement that runs after the model has been set up."""
    options: str
    """The options, written as arguments of `torch.compile`."""
    removal: list[Change]
    condition: str
    """The condition under which the program compiles. Empty if it always does."""


def _given_to_accelerate(code: SourceCode) -> list[tuple[File, ast.expr]]:
    """The models among the arguments of `prepare`: its only argument, or else those whose parameters are used."""
    calls = code.own_calls
    makers = (file.tree.statement_of(call) for file, call in calls if keyword(call, _OF_ACCELERATE))
    methods = {f"{dotted(target)}.prepare" for statement in makers for target in targets_of(statement)}
    given = [(file, argument) for file, call in calls if dotted(call.func) in methods for argument in call.args]
    owners = {dotted(call.func).rpartition(".")[0] for _, call in calls if called(call).endswith("parameters")} - {""}
    return given if len(given) == 1 else [(file, argument) for file, argument in given if dotted(argument) in owners]


def given_to_a_trainer(code: SourceCode) -> list[tuple[File, ast.expr]]:
    """The model of each `Trainer`, or else those that accelerate compiles."""
    models = []
    for file, call in code.own_calls:
        if called(call).endswith("Trainer"):
            given = keyword(call, "model")
            models += [(file, model) for model in ([given.value] if given else call.args[:1])]
    return models or _given_to_accelerate(code)


def through_the_trainer(file: File, model: ast.expr) -> str:
    """`trainer.model` after `trainer = Trainer(load())`. It compiles only once training starts."""
    match file.tree.statement_of(model):
        case ast.Assign(targets=[target], value=call) if called(call).endswith("Trainer") and dotted(target):
            return f"{dotted(target)}.model"
    return ""


def trainer_options_in(code: SourceCode) -> TrainerOptions | None:
    calls = [(file, call) for file, call in code.own_calls if any(one.arg in _ARGUMENT_OF for one in call.keywords)]
    if len(calls) != 1:
        return None if calls else _options_of_accelerate(code)
    file, call = calls[0]
    named = ((_ARGUMENT_OF.get(given.arg or ""), given.value) for given in call.keywords)
    options = ", ".join(f"{name}={file.text_of(value)}" for name, value in named if name)
    switch = keyword(call, "torch_compile")
    condition = file.text_of(switch.value) if switch and not isinstance(switch.value, ast.Constant) else ""
    removal = without_keywords(file, call, _ARGUMENT_OF)
    return TrainerOptions(file, file.tree.statement_of(call), options, removal, condition)


def _options_of_accelerate(code: SourceCode) -> TrainerOptions | None:
    """accelerate also takes a backend's name in capitals, and "no" or `None` to turn compiling off."""
    given = [(file, call, one.value) for file, call in code.own_calls if (one := keyword(call, _OF_ACCELERATE))]
    match given, _given_to_accelerate(code):
        case [(file, call, value)], [(its_file, model)] if its_file is file:
            text = file.text_of(value)
            if isinstance(value, ast.Constant):
                backend, condition = text.lower(), ""
            else:
                backend, condition = text, f'{as_an_operand(value, text)} not in (None, "no")'
            removal = without_keywords(file, call, {_OF_ACCELERATE})
            return TrainerOptions(file, file.tree.statement_of(model), f"backend={backend}", removal, condition)
    return None


def without_keywords(file: File, call: ast.Call, names: Container[str]) -> list[Change]:
    arguments: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
    changes = []
    for goes, group in groupby(enumerate(arguments), lambda item: getattr(item[1], "arg", "") in names):
        positions = [position for position, _ in group]
        if not goes:
            continue
        first, last = positions[0], positions[-1]
        start, end = file.span(arguments[first])[0], file.span(arguments[last])[1]
        begins_its_line = not file.text[file.offset(arguments[first].lineno) : start].strip()
        if last + 1 < len(arguments) and (begins_its_line or not first):
            end = file.span(arguments[last + 1])[0]
        elif first:
            start = file.span(arguments[first - 1])[1]
        changes.append(Change(file, start, end, ""))
    return changes
