"""A `Dim` of an export gets the range that torch has found for it."""

import ast
import re

from tracepage.diagnosis.actions.action import Edit, Site, Write
from tracepage.source_code.patches import Change, replace
from tracepage.source_code.trees import called

_SUGGESTED_RANGE = re.compile(r"(\w+) = Dim\('\1'((?:, (?:min|max)=\d+)+)\)", re.ASCII)
_SUGGESTED_MULTIPLE = re.compile(r"(\w+) = (\d+)\*(_\1)((?: [-+] \d+)?)", re.ASCII)


def _narrow(site: Site, write: Write) -> list[Change]:
    """Applies all of torch's suggestions or none. They come from the log, so only their names and numbers are used."""
    suggestions = str(site.blanks.get("fix", "")).split("; ")
    ranges = {match[1]: match[2] for match in map(_SUGGESTED_RANGE.fullmatch, suggestions) if match}
    multiples = [match for match in map(_SUGGESTED_MULTIPLE.fullmatch, suggestions) if match]
    if len(ranges) + len(multiples) != len(suggestions):
        return []
    forms = {}
    for name, factor, base, offset in (match.groups() for match in multiples):
        forms[name] = f'({factor} * $Dim("{base}"{ranges.pop(base, "")}){offset})'
    forms |= {name: f'$Dim("{name}"{bounds})' for name, bounds in ranges.items()}
    changes = [_in_place_of_the_dim(site, name, form) for name, form in forms.items()]
    return [change for change in changes if change] if all(changes) else []


def _in_place_of_the_dim(site: Site, name: str, form: str) -> Change | None:
    dims = [(file, call) for file, call in site.code.own_calls if called(call) == "Dim" and _name_of(call) == name]
    if len(dims) > 1 and (at_fault := site.own_line()):
        scopes = [at_fault[0].tree.scope_of(statement) for statement in at_fault[1].statements]
        dims = [(file, call) for file, call in dims if file.tree.scope_of(call) in scopes]
    # A bound that the program works out must not be replaced by its value in this run.
    if len(dims) != 1 or not all(isinstance(bound.value, ast.Constant) for bound in dims[0][1].keywords):
        return None
    file, call = dims[0]
    return replace(file, call, form.replace("$Dim", file.text_of(call.func)))


def _name_of(dim: ast.Call) -> object:
    return dim.args[0].value if dim.args and isinstance(dim.args[0], ast.Constant) else None


NARROW_THE_RANGE = Edit("{fix}", _narrow)
