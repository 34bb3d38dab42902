"""A Python number that keeps changing becomes a tensor, wherever it gets its value."""

import ast

from tracepage.diagnosis import usage
from tracepage.diagnosis.actions.action import Edit, Site, Write
from tracepage.diagnosis.actions.callers import Definition, callers_of, definition_of
from tracepage.diagnosis.actions.in_place import spelled_out
from tracepage.diagnosis.usage import TESTS, Use
from tracepage.source_code.files import File
from tracepage.source_code.lines import Line
from tracepage.source_code.patches import Change, replace
from tracepage.source_code.trees import Function, bound_by, called, dotted

_Mention = tuple[File, ast.Name | ast.Attribute]


def _as_a_tensor(site: Site, write: Write) -> list[Change]:
    name, definition = str(site.blanks.get("of")), definition_of(site)
    if not all(part.isidentifier() for part in name.split(".")):
        return []
    if definition and definition.takes(name):
        return _in_the_calls(site, definition, name, write)
    mentions = _of_an_attribute(site, name.rpartition(".")[2]) if "." in name else _of_a_global(site, name)
    # Where only a library reads it, nothing shows what it is used for.
    if not any(_is_for_arithmetic(file, mention) for file, mention in mentions):
        return []
    changes: list[Change] = []
    for file, mention in mentions:
        needed = _for_a_mention(file, mention, site, write)
        if needed is None:
            return []
        changes += needed
    return changes if any(write(number="")[:-1] in change.text for change in changes) else []


def _in_the_calls(site: Site, definition: Definition, name: str, write: Write) -> list[Change]:
    file, function = definition
    mentions = [node for node in ast.walk(function) if isinstance(node, ast.Name) and node.id == name]
    if not all(_is_for_arithmetic(file, mention) for mention in mentions) or definition.tests_for_none(name):
        return []
    arguments = [(caller.file, caller.argument(name, definition)) for caller in callers_of(site)]
    given = [(file, argument) for file, argument in arguments if argument and _may_be_a_number(argument)]
    if len(given) != len(arguments):
        return []
    return [replace(file, argument, write(number=file.text_of(argument))) for file, argument in given]


def _of_an_attribute(site: Site, name: str) -> list[_Mention]:
    """Empty if two classes have an attribute of that name, or if `getattr` or `setattr` also reaches it."""
    nodes = [(file, node) for file in site.code.own_files for node in ast.walk(file.tree.root)]
    mentions = [(file, node) for file, node in nodes if isinstance(node, ast.Attribute) and node.attr == name]
    owners = {_class_around(file, node) for file, node in mentions if dotted(node.value) == "self"}
    texts = (node for _, node in nodes if called(node) in ("getattr", "setattr") for node in ast.walk(node))
    if len(owners) > 1 or any(isinstance(node, ast.Constant) and node.value == name for node in texts):
        return []
    # In `self.scale = args.scale`, the right side is an attribute of another object.
    return [(file, node) for file, node in mentions if not _is_a_first_value(file, node)]


def _is_a_first_value(file: File, mention: ast.Attribute) -> bool:
    match file.tree.parent(mention):
        case ast.Assign(targets=[ast.Attribute(attr=name) as target], value=value) if value is mention:
            return name == mention.attr and dotted(target) != dotted(mention)
    return False


def _class_around(file: File, node: ast.AST) -> ast.AST | None:
    return next((one for one in file.tree.ancestors(node) if isinstance(one, ast.ClassDef)), None)


def _of_a_global(site: Site, name: str) -> list[_Mention]:
    """Empty if a function has a variable of its own by that name."""
    file = site.code.own_file(site.function.place if site.function else None)
    if file is None:
        return []
    nodes = list(ast.walk(file.tree.root))
    declaring = {file.tree.scope_of(node) for node in nodes if isinstance(node, ast.Global) and name in node.names}
    binding = [node for node in nodes if bound_by(node) == name]
    if not all(
        isinstance(one, ast.Name) and file.tree.scope_of(one) in (file.tree.root, *declaring) for one in binding
    ):
        return []
    return [(file, node) for node in nodes if isinstance(node, ast.Name) and node.id == name]


def _for_a_mention(file: File, mention: ast.Name | ast.Attribute, site: Site, write: Write) -> list[Change] | None:
    """The changes that this mention needs. None if a tensor might not work there."""
    statement = file.tree.statement_of(mention)
    match statement:
        case ast.AugAssign(target=target) if target is mention:
            # An update in place would change what the backward has kept, and cannot turn an integer into a float.
            return spelled_out(file, statement) or None
        case ast.Assign(targets=[target], value=value) if _is_an_update(target, value, mention):
            return []
        case ast.Assign(targets=[target], value=value) if target is mention and _may_be_a_number(value):
            return [replace(file, value, write(number=file.text_of(value)))]
    return [] if _is_for_arithmetic(file, mention) or _is_only_looked_at(file, mention, site) else None


def _is_an_update(target: ast.expr, value: ast.expr, mention: ast.expr) -> bool:
    """As in `self.steps = self.steps + 1`, which gives a tensor by itself."""
    operands = (value.left, value.right) if isinstance(value, ast.BinOp) else ()
    return dotted(target) == dotted(mention) and dotted(target) in map(dotted, operands)


def _may_be_a_number(value: ast.expr) -> bool:
    if isinstance(value, ast.Constant):
        return type(value.value) in (int, float)
    is_or_has_none = any(isinstance(node, ast.Constant) and node.value is None for node in ast.walk(value))
    return not is_or_has_none and called(value) not in ("tensor", "as_tensor") and not isinstance(value, ast.Tuple)


def _usage_of(file: File, mention: ast.expr) -> usage.Usage:
    return usage.usage_of(Line(file.tree, [file.tree.statement_of(mention)]), [mention])


def _is_for_arithmetic(file: File, mention: ast.Name | ast.Attribute) -> bool:
    used = _usage_of(file, mention)
    return isinstance(mention.ctx, ast.Load) and used.uses == {Use.ARITHMETIC} and not used.conversions


def _is_only_looked_at(file: File, mention: ast.Name | ast.Attribute, site: Site) -> bool:
    """Outside the compiled code, a test or an f-string takes a tensor as it takes a number."""
    scope = file.tree.scope_of(mention)
    compiled = {frame.plain_function for frame in (site.place, site.function and site.function.place) if frame}
    if not isinstance(mention.ctx, ast.Load) or (isinstance(scope, Function) and scope.name in compiled):
        return False
    uses = _usage_of(file, mention).uses
    return isinstance(file.tree.parent(mention), ast.FormattedValue) or (bool(uses) and uses <= TESTS)


NUMBER_AS_A_TENSOR = Edit("torch.tensor($number)", _as_a_tensor, shown_as={"number": "{first}"})
COUNTER_AS_A_TENSOR = Edit("torch.tensor($number)", _as_a_tensor, shown_as={"number": "..."})
