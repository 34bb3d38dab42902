"""An optimizer's learning rate becomes a tensor."""

import ast

from tracepage.diagnosis.actions.action import Edit, Site, Write
from tracepage.source_code.files import File
from tracepage.source_code.patches import Change, replace
from tracepage.source_code.trees import called, keyword, last_name, own_nodes, statements_in


def _learning_rate_as_a_tensor(site: Site, write: Write) -> list[Change]:
    """Applies only to a program with one optimizer, since an uncompiled second optimizer may refuse a tensor."""
    nodes = [(file, node) for file in site.code.own_files for node in ast.walk(file.tree.root)]
    optimizers = [(file, call) for file, call in site.code.own_calls if _is_an_optimizer(file, call)]
    if len(optimizers) != 1 or any(_keeps_the_rate(file, node) for file, node in nodes):
        return []
    file, optimizer = optimizers[0]
    changes = [replace(file, rate, write(lr=_as_a_float(file, rate))) for rate in _learning_rates(file, optimizer)]
    return changes and changes + [change for file in site.code.own_files for change in _updates_in_place(file)]


def _as_a_float(file: File, rate: ast.expr) -> str:
    """A tensor that is made from an integer would round each later rate down."""
    is_an_integer = isinstance(rate, ast.Constant) and isinstance(rate.value, int)
    return file.text_of(rate) + (".0" if is_an_integer else "")


def _keeps_the_rate(file: File, node: ast.AST) -> bool:
    """Whether the code stores the rate, as in `first = group["lr"]`. The stored rate would change with the tensor."""
    is_read = isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load) and _is_the_key_lr(node.slice)
    user = file.tree.parent(node)
    is_kept = isinstance(user, ast.Assign | ast.Dict | ast.List | ast.ListComp) or called(user) in (
        "append",
        "setdefault",
    )
    return is_read and is_kept and _is_of_a_group(file, node)


def _learning_rates(file: File, optimizer: ast.Call) -> list[ast.expr]:
    """Empty if groups of parameters could come to share one tensor."""
    parameters = list(file.tree.origins(optimizer.args[0])) if optimizer.args else []
    groups = [node for node in parameters if isinstance(node, ast.Dict)]
    if groups:
        entries = (entry for group in groups for entry in zip(group.keys, group.values, strict=True))
        rates = [rate for key, rate in entries if _is_the_key_lr(key)]
        return rates if len(rates) == len(groups) else []
    if not any(called(node) == "parameters" for node in parameters):
        return []
    given = keyword(optimizer, "lr")
    return [given.value] if given else optimizer.args[1:2]


def _is_of_a_group(file: File, rate: ast.AST) -> bool:
    loops = (one for one in file.tree.ancestors(rate) if isinstance(one, ast.For | ast.ListComp))
    return any(last_name(node) == "param_groups" for around in (rate, *loops) for node in own_nodes(around))


def _is_an_optimizer(file: File, call: ast.Call) -> bool:
    return file.full_name(call.func).rpartition(".")[0] == "torch.optim"


def _is_the_key_lr(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Constant) and node.value == "lr"


def _updates_in_place(file: File) -> list[Change]:
    """An assignment to `group["lr"]` would put a float back."""
    changes = []
    for statement in statements_in(file.tree.root):
        match statement:
            case ast.Assign(targets=[ast.Subscript(slice=key) as rate], value=value) if _is_the_key_lr(
                key
            ) and _is_of_a_group(file, rate):
                changes.append(replace(file, statement, f"{file.text_of(rate)}.fill_({file.text_of(value)})"))
    return changes


LEARNING_RATE_AS_A_TENSOR = Edit("torch.tensor($lr)", _learning_rate_as_a_tensor)
