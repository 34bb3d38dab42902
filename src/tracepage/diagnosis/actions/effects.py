"""Whether code can be skipped or moved without changing anything else."""

import ast

from tracepage.source_code.trees import called, dotted

_ONLY_LOOK = {
    *(
        "len",
        "str",
        "repr",
        "int",
        "float",
        "bool",
        "round",
        "type",
        "list",
        "tuple",
        "sorted",
        "format",
        "join",
        "keys",
    ),
    *("item", "tolist", "numpy", "detach", "cpu", "size", "numel", "dim", "stride", "is_contiguous", "view", "flatten"),
    *("mean", "sum", "max", "min", "amax", "amin", "argmax", "argmin", "std", "var", "median", "norm", "abs", "sqrt"),
    *("pow", "square", "exp", "log", "any", "all", "isnan", "isinf", "isfinite", "count_nonzero", "unique", "softmax"),
    *("time", "perf_counter", "monotonic", "tanh", "sigmoid", "relu", "memory_allocated", "max_memory_allocated"),
}
_CHANGE_SOMETHING = {
    "pop",
    "popleft",
    "popitem",
    "next",
    "append",
    "extend",
    "add",
    "update",
    "setdefault",
    "send",
    "step",
}


def only_looks(node: ast.AST) -> bool:
    """Whether the code calls only functions that are known to have no side effect. A module does not count, since it
    may draw random numbers or keep statistics.
    """
    parts = list(ast.walk(node))
    # `self.norm` is a layer, and no method of a tensor.
    calls = (dotted(part.func) if _is_of_self(part) else called(part) for part in parts if isinstance(part, ast.Call))
    return _ONLY_LOOK.issuperset(calls) and not any(isinstance(part, ast.NamedExpr | ast.Yield) for part in parts)


def _is_of_self(call: ast.Call) -> bool:
    return isinstance(call.func, ast.Attribute) and dotted(call.func.value) == "self"


def plainly_changes_something(node: ast.AST) -> bool:
    parts = list(ast.walk(node))
    changing = (called(part) in _CHANGE_SOMETHING or called(part).endswith("_") for part in parts)
    return any(changing) or any(isinstance(part, ast.NamedExpr | ast.Yield) for part in parts)
