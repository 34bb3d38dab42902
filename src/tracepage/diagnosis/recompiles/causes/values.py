"""Python values other than numbers, and containers."""

import ast
import re

from tracepage.diagnosis.cause import Cause, Cure
from tracepage.diagnosis.recompiles.changed import Changed, changed
from tracepage.model.finding import Trait
from tracepage.model.reasons import Change
from tracepage.source_code.lines import Line
from tracepage.source_code.trees import Function

_CONSTANT = (Change.CONSTANT, Change.GLOBAL)


def _is_or_was_none(clue: Changed) -> bool:
    return bool(re.search(r"\bNoneType\b|\bis (?:not )?None$", clue.guard.text)) and len(clue.values) <= 2


def _is_set_up_late(clue: Changed) -> bool:
    guard = clue.guard
    if guard.change is Change.ATTRIBUTE or guard.subject.endswith(".__dict__"):
        return True
    # An attribute that keeps changing is a counter that began as None, and not late set-up.
    return guard.subject.startswith("self.") and guard.old == "None" and clue.times == 1


def _has_other_arguments(clue: Changed) -> bool:
    """Without the function's source, only the usual names `args` and `kwargs` can be recognized."""
    scopes = (clue.line.tree.scope_of(statement) for statement in clue.line.statements)
    signatures = [scope.args for scope in scopes if isinstance(scope, Function)]
    names = {rest.arg for signature in signatures for rest in (signature.vararg, signature.kwarg) if rest}
    return clue.guard.change in (Change.LENGTH, Change.KEYS) and clue.guard.subject in {*names, "args", "kwargs"}


def _grows(clue: Changed) -> object:
    is_sized = clue.guard.change in (Change.LENGTH, Change.KEYS)
    counts_up = clue.times > 2 and clue.values == list(map(str, range(len(clue.values))))
    return is_sized and clue.times > 1 and (counts_up or _adds_an_item(clue.line))


def _adds_an_item(line: Line) -> bool:
    for node in line.nodes:
        match node:
            case ast.AugAssign(value=ast.List()) | ast.Assign(targets=[ast.Subscript()]):
                return True
    return bool(line.calls("append", "extend", "insert", "add"))


CAUSES: list[Cause[Changed]] = [
    Cause(
        name="hooks-changed",
        refines=("lazy-set-up",),
        shows=changed(
            subject=r"_(?:forward|backward)(?:_pre)?_hooks\w*(?:\[[^\]]*\]|\)+(?:\[\d+\]\]?)?)*(?:\.__code__)?$"
        ),
        explanation="A module's hooks are traced into the graph.",
        cures=(
            Cure(
                "register-the-hooks-once",
                "Register the hooks of `{of}` once, before the first call, and leave them in place.",
            ),
        ),
    ),
    Cause(
        name="lazy-set-up",
        refines=("optional-argument", "growing-list"),
        shows=_is_set_up_late,
        explanation="This state was set up during or after the first call, so the second call found it changed.",
        cures=(
            Cure(
                "set-up-before-the-call",
                "Do that set-up before the first compiled call, for instance in `__init__`.",
                safe=True,
            ),
        ),
        traits=(Trait.BOUNDED,),
    ),
    Cause(
        name="optional-argument",
        refines=("flag", "argument-type", "new-object"),
        shows=_is_or_was_none,
        phrase="`{of}` changed between `None` and a value",
        normal="This is normal: the code needs one compile with the optional value and one without it.",
        traits=(Trait.HANDED_DOWN, Trait.FROM_SHARING),
    ),
    Cause(
        name="flag",
        refines=("changing-constant",),
        shows=lambda clue: clue.guard.change in _CONSTANT and clue.guard.old in ("True", "False"),
        normal="This is normal: each value of a flag needs one compile.",
        traits=(Trait.HANDED_DOWN, Trait.FROM_SHARING),
    ),
    Cause(
        name="growing-list",
        refines=("call-signature",),
        shows=_grows,
        explanation="This container keeps growing, and each length needs a compile of its own.",
        cures=(
            Cure(
                "grow-the-list-outside",
                "Keep `{of}` out of the compiled function. Return the new item, add it outside, and pass in only the "
                "items that the code reads.",
                edits=True,
                safe=True,
            ),
        ),
        traits=(Trait.ENDLESS,),
    ),
    Cause(
        name="call-signature",
        refines=("container-length", "container-keys"),
        shows=lambda clue: clue.times <= 2 and _has_other_arguments(clue),
        phrase="it was called with other arguments",
        normal="This is normal: each set of arguments needs one compile, as for a prompt and for a single token.",
        traits=(Trait.FROM_SHARING,),
    ),
    Cause(
        name="container-length",
        shows=changed(Change.LENGTH),
        explanation="The length of a Python container is never dynamic.",
        cures=(
            Cure(
                "stack-the-items",
                "Join the items into one tensor before the call, with `torch.stack({of})` or `torch.cat({of})`, and "
                "pass that tensor. Unlike the length of a list, a tensor's size can be dynamic.",
                edits=True,
                when=lambda clue: clue.holds_tensors,
                safe=True,
            ),
            Cure(
                "use-the-container-outside",
                "Work out what depends on `{of}` before the call, and pass the result in as a tensor.",
                edits=True,
                when=lambda clue: not clue.holds_tensors,
                safe=True,
            ),
        ),
        traits=(Trait.FROM_SHARING,),
    ),
    Cause(
        name="container-keys",
        shows=lambda clue: clue.guard.change is Change.KEYS or ".__contains__(" in clue.guard.text,
        explanation="The keys that the code looks at, and their order, are built into the graph.",
        cures=(
            Cure(
                "pass-the-items",
                "Take the items that the code needs out of the container before the call, and pass them in, always "
                "in the same order.",
                edits=True,
                safe=True,
            ),
        ),
        traits=(Trait.HANDED_DOWN, Trait.FROM_SHARING),
    ),
    Cause(
        name="changing-constant",
        shows=changed(*_CONSTANT),
        explanation="Torch builds a value of this type into the graph, so each value needs a compile of its own.",
        cures=(
            Cure(
                "use-the-constant-outside",
                "Keep `{of}` out of the compiled function: work out what depends on it before the call, and pass the "
                "result in. If the result is a number, pass it as a tensor.",
                edits=True,
                safe=True,
            ),
        ),
        traits=(Trait.HANDED_DOWN, Trait.FROM_SHARING),
    ),
]
