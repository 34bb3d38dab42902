"""The options with which a program has transformers' `Trainer`, or accelerate, call `torch.compile` for it."""

import ast
from collections.abc import Container
from itertools import groupby
from typing import NamedTuple

from tracepage.source_code.files import File, SourceCode
from tracepage.source_code.patches import Change
from tracepage.source_code.trees import called, keyword

_ARGUMENT_OF = {
    "torch_compile": None,
    "torch_compile_backend": "backend",
    "torch_compile_mode": "mode",
    "dynamo_backend": "backend",
}


class TrainerOptions(NamedTuple):
    file: File
    statement: ast.stmt
    """The model is set up by the time that this one runs."""
    options: str
    """As `torch.compile` takes them."""
    removal: list[Change]
    condition: str
    """Empty if it always compiles."""


def is_prepare(node: ast.AST) -> bool:
    """With this call accelerate takes a model, and gives back a wrapper of it."""
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and called(node) == "prepare"


def given_to_a_trainer(code: SourceCode) -> list[tuple[File, ast.expr]]:
    """The model of each `Trainer`, or else what accelerate is given first."""
    models = []
    for file, call in code.own_calls():
        if called(call).endswith("Trainer"):
            given = keyword(call, "model")
            models += [(file, model) for model in ([given.value] if given else call.args[:1])]
    if models or not any(keyword(call, "dynamo_backend") for _, call in code.own_calls()):
        return models
    return [(file, model) for file, call in code.own_calls() if is_prepare(call) for model in call.args[:1]]


def trainer_options_in(code: SourceCode) -> TrainerOptions | None:
    calls = [(file, call) for file, call in code.own_calls() if any(one.arg in _ARGUMENT_OF for one in call.keywords)]
    if len(calls) != 1:
        return None
    file, call = calls[0]
    named = ((_ARGUMENT_OF.get(given.arg or ""), given.value) for given in call.keywords)
    options = ", ".join(f"{name}={file.text_of(value)}" for name, value in named if name)
    switch = keyword(call, "torch_compile")
    condition = file.text_of(switch.value) if switch and not isinstance(switch.value, ast.Constant) else ""
    removal = without_keywords(file, call, _ARGUMENT_OF)
    prepares = (one for its_file, one in code.own_calls() if its_file is file and is_prepare(one))
    handing_over = next(prepares, call) if keyword(call, "dynamo_backend") else call
    return TrainerOptions(file, file.tree.statement_of(handing_over), options, removal, condition)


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
