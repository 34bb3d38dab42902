"""Writes the statements that compile some modules, each in the form that works for it."""

import ast
import re
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from tracepage.diagnosis.actions.compile_calls import CompileCall, compile_calls_in
from tracepage.diagnosis.actions.moves import (
    assigned_name,
    before_returning,
    is_all_that_it_does,
    options_of,
    without_the_compile,
    without_unwrapping,
)
from tracepage.diagnosis.actions.trainers import TrainerOptions
from tracepage.model.stack import Frame
from tracepage.source_code.files import File, SourceCode
from tracepage.source_code.patches import (
    Change,
    has_its_lines_to_itself,
    indent_of,
    insert_after,
    insert_before,
    one_indent,
    replace,
)
from tracepage.source_code.trees import Function, bound_by, dotted, statements_in, targets_of

EACH = "[*]"
"""In the name of a part, this stands for every item of a list."""

_NAME = re.compile(r"\w+(?:\.\w+|\[(?:\d+|\*|'[\w .-]*')\])*")
_LOOP_VARIABLES = ("layer", "block", "part", "submodule")


class Part(NamedTuple):
    name: str
    is_torchs_own: bool
    scope: Frame | None
    """The function that has the variable with which its name begins."""


class Wish(NamedTuple):
    parts: Sequence[Part]
    owner: str | None
    """The module that is compiled so far, if the parts are all inside it."""
    keeps_the_call: bool = False
    may_set_forward: bool = True
    """Whether `forward` may be replaced. Such a module cannot be pickled, and its copies would call the original."""
    avoids_hooks: bool = False
    """`.compile()` also compiles a module's hooks, and a compiled `forward` does not."""


def _statement(module: str, part: Part, options: str, wish: Wish) -> str:
    """`.compile()` does nothing on torch's own modules. Both forms keep the keys of `state_dict`."""
    if not (part.is_torchs_own or wish.avoids_hooks):
        return f"{module}.compile({options})"
    target = f"{module}.forward" if wish.may_set_forward else module
    return f"{target} = torch.compile({', '.join(filter(None, (target, options)))})"


def _statements(file: File, parts: Sequence[Part], options: str, wish: Wish) -> str:
    if not all(_NAME.fullmatch(part.name) for part in parts):
        return ""
    taken = {bound_by(node) for node in ast.walk(file.tree.root)}
    item = next((name for name in _LOOP_VARIABLES if name not in taken), "compiled_part")
    by_list: dict[str, list[Part]] = defaultdict(list)
    for part in parts:
        by_list[part.name.partition(EACH)[0]].append(part)
    lines = []
    for name, own in by_list.items():
        if EACH not in own[0].name:
            lines.append(_statement(name, own[0], options, wish))
        elif wish.may_set_forward or not any(part.is_torchs_own and part.name.endswith(EACH) for part in own):
            lines.append(f"for {item} in {name}:")
            lines += [
                one_indent(file) + _statement(item + one.name.partition(EACH)[2], one, options, wish) for one in own
            ]
        else:
            lines.append(f"for index, {item} in enumerate({name}):")
            lines.append(f"{one_indent(file)}{name}[index] = torch.compile({', '.join(filter(None, (item, options)))})")
    return "".join(f"{line}\n" for line in lines)


def moved(code: SourceCode, call: CompileCall | TrainerOptions, wish: Wish) -> list[Change]:
    """The parts are compiled with the options of this call, and the call is removed unless the wish keeps it."""
    if isinstance(call, TrainerOptions):
        additions = _at_the_variables(code, call.options, wish, call.condition, not_before=(call.file, call.statement))
        return [*([] if wish.keeps_the_call else call.removal), *additions] if additions else []
    file, options = call.file, options_of(call)
    statement = file.tree.statement_of(call.node)
    if wish.owner and isinstance(statement, ast.Return) and statement.value is call.node and not wish.keeps_the_call:
        return before_returning(call, lambda module: _statements(file, _parts_of(module, wish), options, wish))
    if parts := _as_seen_from(call, statement, wish):
        text = _statements(file, parts, options, wish)
        if not (text and has_its_lines_to_itself(file, statement)):
            return []
        if wish.keeps_the_call:
            return [insert_after(file, _loop_over_blocks(call, parts) or statement, text)]
        if is_all_that_it_does(call):
            text = text.rstrip().replace("\n", "\n" + indent_of(file, statement))
            return [replace(file, statement, text), *without_unwrapping(call)]
        return [*without_the_compile(call), insert_after(file, statement, text), *without_unwrapping(call)]
    branch = _branch_around(file, statement)
    if branch and statement not in branch.body:
        return []
    additions = _at_the_variables(code, options, wish, file.text_of(branch.test) if branch else "")
    removal = [] if wish.keeps_the_call else without_the_compile(call)
    return [*removal, *additions] if additions and (removal or wish.keeps_the_call) else []


def _loop_over_blocks(call: CompileCall, parts: Sequence[Part]) -> ast.stmt | None:
    """The loop around the call, if it only compiles, and none of these parts is one of its items."""
    tree = call.file.tree
    loop = tree.loop_around(call.node)
    if not isinstance(loop, ast.For) or dotted(loop.target) in map(_variable_of, parts):
        return None
    compiling = {tree.statement_of(other.node) for other in compile_calls_in(call.file)}
    return loop if compiling.issuperset(loop.body) else None


def in_place_of_the_loop(call: CompileCall, wish: Wish) -> list[Change]:
    """Replaces a loop that does nothing but compile each of its items."""
    file, loop = call.file, call.file.tree.loop_around(call.node)
    if not isinstance(loop, ast.For) or loop.orelse or loop.body != [file.tree.statement_of(call.node)]:
        return []
    # The loop may know the model by another name than the program's outermost function does.
    holders = [dotted(node.value) for node in ast.walk(loop.iter) if isinstance(node, ast.Attribute)]
    name = wish.parts[0].name
    known = [name] if any(f"{holder}.".startswith(f"{name}.") for holder in holders) or not holders else holders[:1]
    text = _statements(file, [wish.parts[0]._replace(name=known[0])], options_of(call), wish)
    return [replace(file, loop, text.rstrip())] if text else []


def _branch_around(file: File, statement: ast.stmt) -> ast.If | None:
    """The `if` by which the user turns compiling on and off."""
    around = file.tree.parent(statement)
    return around if isinstance(around, ast.If) and "__name__" not in file.text_of(around.test) else None


def _variable_of(part: Part) -> str:
    return re.split(r"\W", part.name)[0]


def _parts_of(module: str, wish: Wish) -> list[Part]:
    return [part._replace(name=module + part.name.removeprefix(wish.owner or "")) for part in wish.parts]


def _as_seen_from(call: CompileCall, statement: ast.stmt, wish: Wish) -> list[Part]:
    """The parts by the names that they have at the call. Empty if they have none there."""
    if isinstance(call.target, Function) or call.target is None:
        return []
    module = dotted(call.target).removesuffix(".forward") or assigned_name(call)
    if wish.owner and module:
        return _parts_of(module, wish)
    tree = call.file.tree
    scope, earlier = tree.scope_of(statement), tree.statements_around(statement)
    known = {dotted(target) for one in earlier if one.lineno <= statement.lineno for target in targets_of(one)}
    if isinstance(scope, Function):
        known |= {bound_by(node) for node in ast.walk(scope.args)}
    parts = [_as_an_attribute(part, known) if dotted(call.target).startswith("self.") else part for part in wish.parts]
    return parts if known.issuperset(map(_variable_of, parts)) else []


def _as_an_attribute(part: Part, known: set[str]) -> Part:
    """In a method of `agent`, `agent.policy` is `self.policy`."""
    name = "self" + part.name.removeprefix(_variable_of(part))
    return part._replace(name=name) if ".".join(re.split(r"\W", name)[:2]) in known else part


def _at_the_variables(
    code: SourceCode, options: str, wish: Wish, condition: str, not_before: tuple[File, ast.stmt] | None = None
) -> list[Change]:
    """Each part is compiled where its variable has got its last value, under the condition that the call had."""
    by_variable: dict[tuple[Frame | None, str], list[Part]] = defaultdict(list)
    for part in wish.parts:
        by_variable[part.scope, _variable_of(part)].append(part)
    changes = []
    for (scope, variable), parts in by_variable.items():
        file = code.own_file(scope) or next(iter(code.own_files), None)
        # accelerate gives the variable a wrapper of the model, in which the parts have other names.
        handing_over = not_before[1] if not_before else None
        function = scope.function if scope else "<module>"
        place = _last_assignment(file, function, variable, but_for=handing_over) if file else None
        if not (file and place and (text := _statements(file, parts, options, wish))):
            return []
        if condition:
            text = f"if {condition}:\n" + textwrap.indent(text, one_indent(file))
        # Whatever sets the model up stands before the trainer's options, as a rule.
        later = not_before[1] if not_before and not_before[0] is file else place
        is_later = later.lineno > place.lineno and later in file.tree.block_of(place)
        changes.append(insert_before(file, later, text) if is_later else insert_after(file, place, text))
    return changes


def _last_assignment(file: File, function: str, variable: str, but_for: ast.stmt | None) -> ast.stmt | None:
    """The last assignment to the variable. If that assignment is conditional, the whole `if` is returned."""

    def is_in_the_function(statement: ast.stmt) -> bool:
        return getattr(file.tree.scope_of(statement), "name", "<module>") == function

    statements = (one for one in statements_in(file.tree.root) if not isinstance(one, ast.For) and one is not but_for)
    made = [one for one in statements if variable in map(dotted, targets_of(one)) and is_in_the_function(one)]
    if not made:
        return None
    last = made[-1]
    while len(made) > 1 and (branch := _branch_around(file, last)):
        last = branch
    return last if has_its_lines_to_itself(file, last) else None
