"""The hook with which transformers turns on the gradient of the embedding's output is taken off."""

import ast

from tracepage.diagnosis.actions.action import Edit, Site, Write
from tracepage.diagnosis.actions.compile_calls import compile_calls_for
from tracepage.diagnosis.actions.trainers import given_to_a_trainer, through_the_trainer, without_keywords
from tracepage.source_code.files import File
from tracepage.source_code.patches import Change, has_its_lines_to_itself, insert_after, insert_before, one_indent
from tracepage.source_code.trees import called, dotted, keyword

_CHECKPOINT = '{}.gradient_checkpointing_enable(gradient_checkpointing_kwargs={{"use_reentrant": False}})\n'
_OF_THE_TRAINER = ("gradient_checkpointing", "gradient_checkpointing_kwargs")


def _take_the_hook_off(site: Site, write: Write) -> list[Change]:
    """Only reentrant checkpointing needs the hook. `Trainer` would add it again when it turns checkpointing on, so the
    patch turns checkpointing on beforehand.
    """
    calls = site.code.own_calls
    if any(called(call) == "register_forward_hook" for _, call in calls) or not (found := _model_in(site)):
        return []
    file, model = found
    statement, name = file.tree.statement_of(model), dotted(model).removesuffix(".forward")
    insert = insert_before if name else insert_after
    name = name or through_the_trainer(file, model)
    asking = [(its_file, call) for its_file, call in calls if keyword(call, "gradient_checkpointing")]
    if not (name and has_its_lines_to_itself(file, statement)) or any(its_file is not file for its_file, _ in asking):
        return []
    given = (one.value for _, call in calls for one in call.keywords if one.arg == "gradient_checkpointing_kwargs")
    if not all(map(_only_chooses_the_kind, given)):
        return []
    is_on = any(called(call) == "gradient_checkpointing_enable" for _, call in calls)
    text, removals = _CHECKPOINT.format(name) if is_on and not asking else "", list[Change]()
    for _, call in asking[:1]:
        condition = next(file.text_of(one.value) for one in call.keywords if one.arg == "gradient_checkpointing")
        text = ("" if condition == "True" else f"if {condition}:\n{one_indent(file)}") + _CHECKPOINT.format(name)
        removals = without_keywords(file, call, _OF_THE_TRAINER)
    return [*removals, insert(file, statement, text + write(model=name) + "\n")]


def _only_chooses_the_kind(options: ast.expr) -> bool:
    """Any other option of the user's would be lost."""
    return isinstance(options, ast.Dict) and all(getattr(key, "value", None) == "use_reentrant" for key in options.keys)


def _model_in(site: Site) -> tuple[File, ast.expr] | None:
    """The model that the program gives to its only trainer, or else to its only `torch.compile`."""
    found: list[tuple[File, object]] = [*given_to_a_trainer(site.code)]
    found = found or [(call.file, call.target) for call in compile_calls_for(site)]
    return (found[0][0], found[0][1]) if len(found) == 1 and isinstance(found[0][1], ast.expr) else None


TAKE_THE_HOOK_OFF = Edit("$model.get_input_embeddings()._forward_hooks.clear()", _take_the_hook_off)
