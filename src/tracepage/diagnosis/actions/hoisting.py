"""What was made anew for each call is made once."""

import ast
import builtins
import textwrap

from tracepage.diagnosis.actions.action import Edit, Site, Write
from tracepage.diagnosis.actions.compile_calls import compile_calls_for
from tracepage.source_code.files import File
from tracepage.source_code.patches import Change, has_its_lines_to_itself, insert_before, replace
from tracepage.source_code.trees import Function, Loop, bound_by, called, dotted, keyword, statements_in


def top_level_statement(file: File, node: ast.AST) -> ast.stmt:
    return [one for one in (node, *file.tree.ancestors(node)) if isinstance(one, ast.stmt)][-1]


def _free_names(node: ast.AST) -> set[str]:
    nodes = list(ast.walk(node))
    return {one.id for one in nodes if isinstance(one, ast.Name)} - set(map(bound_by, nodes))


def _names_bound_in(*nodes: ast.AST) -> set[str]:
    inside = [part for node in nodes for part in ast.walk(node)]
    return {*map(bound_by, inside), *(part.name for part in inside if isinstance(part, ast.ClassDef))}


def _can_stand_at_the_top(file: File, node: ast.AST, own_name: str = "") -> bool:
    """Whether the node needs only names that the module defines above the top-level statement that holds the node."""
    holder, body = top_level_statement(file, node), file.tree.root.body
    earlier = body[: body.index(holder)]
    definitions = {one.name for one in earlier if isinstance(one, Function | ast.ClassDef)}
    others = _names_bound_in(*(one for one in earlier if not isinstance(one, Function | ast.ClassDef)))
    needed = _free_names(node) - {own_name}
    return needed.isdisjoint(_names_bound_in(holder)) and needed <= {*definitions, *others, *vars(builtins)}


def _backend_once(site: Site, write: Write) -> list[Change]:
    match compile_calls_for(site):
        case [(file, ast.Call() as call, _)] if given := keyword(call, "backend"):
            backend, name = given.value, write()
        case _:
            return []
    if not isinstance(backend, ast.Call | ast.Lambda):
        return []
    while name in _names_bound_in(file.tree.root):
        name += "_"
    loops = [one for one in file.tree.ancestors(call) if isinstance(one, Loop)]
    if _can_stand_at_the_top(file, backend) and (loops or file.tree.scope_of(call) is not file.tree.root):
        before = top_level_statement(file, call)
    elif loops and _free_names(backend).isdisjoint(_names_bound_in(loops[-1])) and file.tree.loop_around(call):
        before = loops[-1]
    else:
        return []
    gap = "\n\n" if isinstance(before, Function | ast.ClassDef) else ""
    return [insert_before(file, before, f"{name} = {file.text_of(backend)}\n{gap}"), replace(file, backend, name)]


def _class_by_its_name(site: Site, write: Write) -> list[Change]:
    name = str(site.blanks.get("what"))
    statements = ((file, one) for file in site.code.own_files for one in statements_in(file.tree.root))
    found = [(file, one) for file, one in statements if _class_made_by(one) == name]
    return _to_the_top(*found[0]) if len(found) == 1 else []


def _class_at_the_line(site: Site, write: Write) -> list[Change]:
    if not (found := site.own_line()):
        return []
    file, line = found
    return _to_the_top(file, line.statements[0]) if _class_made_by(line.statements[0]) else []


def _class_made_by(statement: ast.stmt) -> str:
    match statement:
        case ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)], value=value) if called(value) in ("namedtuple", "NamedTuple"):
            return name
    return ""


def _to_the_top(file: File, statement: ast.stmt) -> list[Change]:
    name, holder = _class_made_by(statement), top_level_statement(file, statement)
    same_name = [
        node
        for node in ast.walk(file.tree.root)
        if bound_by(node) == name or (isinstance(node, ast.ClassDef) and node.name == name)
    ]
    if holder is statement or len(same_name) > 1 or not _can_stand_at_the_top(file, statement, name):
        return []
    if len(file.tree.block_of(statement)) == 1 or not has_its_lines_to_itself(file, statement):
        return []
    if _has_state(file, statement, name):
        return []
    first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
    after = (statement.end_lineno or 0) + 1
    text = textwrap.dedent("".join(file.lines[first - 1 : after - 1]).replace("\r\n", "\n")).rstrip("\n")
    if text[:1].isspace():
        return []  # a long string in it is indented less than the class
    while after <= len(file.lines) and not file.lines[after - 1].strip() and file.tree.next_after(statement):
        after += 1
    return [insert_before(file, holder, f"{text}\n\n\n"), Change(file, file.offset(first), file.offset(after), "")]


def _has_state(file: File, statement: ast.stmt, name: str) -> bool:
    """What is kept on the class itself would last from one call to the next."""
    stored = (node for node in ast.walk(file.tree.root) if isinstance(node, ast.Attribute))
    is_assigned_to = any(isinstance(node.ctx, ast.Store) and dotted(node.value) in (name, "cls") for node in stored)
    fields = (one.value for one in getattr(statement, "body", ()) if isinstance(one, ast.Assign | ast.AnnAssign))
    return is_assigned_to or not all(
        value is None or isinstance(value, ast.Constant) or called(value) == "field" for value in fields
    )


BACKEND_ONCE = Edit("backend", _backend_once)
CLASS_ONCE = Edit("$name", _class_by_its_name, shown_as={"name": "{what}"})
CLASS_OUTSIDE = Edit("class", _class_at_the_line)
