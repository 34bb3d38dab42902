"""Which modules torch traced whole, as the inputs and the guards of its compiles show."""

import ast
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tracepage.diagnosis.facts import Facts
from tracepage.model.compile import Compile, Status, text_of
from tracepage.model.shapes import spoken
from tracepage.model.stack import Frame, Origin
from tracepage.source_code.trees import dotted, last_name, statements_in

# Torch makes this guard for each module whose call it traces, and for no other.
_CALLED = re.compile(r"___dict_contains\('forward', (\S{1,1000}?)\.__dict__\)")
_CLASS = re.compile(r"(?:source=|___check_type_id\()(\S{1,1000}), [^\n]{0,300}?type=<class '(\w+\.[\w.<>]+)'>")
_NAME = re.compile(r"(?!__|(?:kw)?args\b)[A-Za-z_]\w*(?:\.[A-Za-z_]\w*|\[\d+\])*")
_NAMELESS = spoken("___stack0")
_INDEX = re.compile(r"\.(\d+)\b")
_LAYER = re.compile(r"\w*(?<!Pred)(?<!Prediction)(?<!Head)(?<!Embedding)(?:Layer|Block)(?:\d?[dD]|V?\d)?")
"""The class name of a library's repeated block. Heads and embeddings are excluded, even if named as layers."""


class Module(NamedTuple):
    name: str
    """The module's name as the program spells it."""
    size: int
    """The number of values in its parameters."""
    has_children: bool
    class_name: str = ""
    """The class name with its package. Empty if the log does not say."""
    is_a_list: bool = False
    """Whether this stands for each item of a list of modules."""
    is_named_by_its_class: bool = False

    @property
    def compiles_in_place(self) -> bool:
        """The method `compile` does nothing on torch's own modules."""
        return bool(self.class_name) and not self.class_name.startswith("torch.")


def name_of(source: str) -> str:
    return spoken(_INDEX.sub(r"[\1]", spoken(source)))


def is_within(name: str, module: str) -> bool:
    return name == module or name.startswith((f"{module}.", f"{module}["))


def parameters_of(compile: Compile) -> dict[str, int]:
    parameters = (tensor for tensor in compile.inputs if tensor.is_parameter)
    return {
        name_of(tensor.source): math.prod(size for size in tensor.shape or () if isinstance(size, int))
        for tensor in parameters
    }


def traced_modules(compile: Compile, facts: Facts) -> Iterator[Module]:
    """The outermost modules with parameters that the compile calls."""
    parameters = parameters_of(compile)
    if not parameters:
        return
    guards = text_of(compile.guards, facts.read)
    # A module's private attributes get the module's name here, so the module's own guard, which is first, must win.
    classes = {name_of(source): class_name for source, class_name in reversed(_CLASS.findall(guards))}
    # A compile that failed, or that torch gave up, has no guards.
    called = set(map(name_of, _CALLED.findall(guards))) if guards else _called_in_the_source(compile.place, facts)
    by_module: dict[str, dict[str, int]] = {}
    for name, size in parameters.items():
        owners = [name[: end.start()] for end in re.finditer(r"[.\[]", name)]
        candidates = (one for one in owners if one != "self" and (called is None or one in called))
        if module := next(candidates, None):
            by_module.setdefault(module, {})[name.removeprefix(module)] = size
    for module, own in by_module.items():
        has_children = any(re.search(r"[.\[]", name[1:]) for name in own)
        name = _waiting_at_the_break(compile, facts) if module == _NAMELESS else module
        if _NAME.fullmatch(name) and (called is not None or not _may_be_a_list(own)):
            yield Module(name, sum(own.values()), has_children, classes.get(module, ""))


def _waiting_at_the_break(compile: Compile, facts: Facts) -> str:
    """Finds `unet` in `unet(scale(x))`. After a break in an argument, torch has no name for the module to be called."""
    where = compile.place and compile.place.resumes and (compile.place.file, compile.place.resumes.line)
    # The stack of the break quotes the line.
    frames = (frame for other in facts.recording.compiles for one in other.breaks for frame in one.stack)
    line = facts.code.line_at(next((frame for frame in frames if frame.file_and_line == where), None))
    calls = [node for node in line.nodes if isinstance(node, ast.Call)]
    around = [dotted(call.func) for call in calls if any(inner in calls for inner in list(ast.walk(call))[1:])]
    return around[0] if len(around) == 1 else ""


def compiled_whole(compile: Compile, facts: Facts) -> Module | None:
    """Where torch gave up on a function, each module that it calls has a compile of its own."""
    place, class_name, parameters = compile.function.shown_place, compile.function.class_name, parameters_of(compile)
    if not (place and class_name and parameters) or compile.status is not Status.OK:
        return None
    if place.origin is Origin.FRAMEWORK or not place.function.startswith("forward"):
        return None
    variables = {
        dotted(statement.targets[0])
        for file in facts.code.own_files
        for statement in statements_in(file.tree.root)
        if isinstance(statement, ast.Assign) and _makes_one(statement.value, class_name)
    }
    name = variables.pop() if len(variables) == 1 else ""
    return Module(name or class_name, sum(parameters.values()), True, class_name, is_named_by_its_class=not name)


def _makes_one(value: ast.expr, class_name: str) -> bool:
    """Whether the value makes an instance of the class, as in `Net().to(device)` or `Net.from_pretrained(path)`."""
    while isinstance(value, ast.Call | ast.Attribute) and last_name(value) != class_name:
        value = value.func if isinstance(value, ast.Call) else value.value
    return last_name(value) == class_name


def with_lists_joined(modules: Iterable[Module]) -> list[Module]:
    """Several items of one list become that list."""
    by_name: dict[str, list[Module]] = {}
    for module in modules:
        by_name.setdefault(re.sub(r"\[\d+\]$", "", module.name), []).append(module)
    joined = []
    for name, (first, *others) in by_name.items():
        class_name = first.class_name if all(other.class_name == first.class_name for other in others) else ""
        size = sum(item.size for item in (first, *others))
        joined.append(Module(name, size, True, class_name, is_a_list=True) if others else first)
    return joined


def _called_in_the_source(function: Frame | None, facts: Facts) -> set[str] | None:
    """The names that the function calls. None if its source is not available."""
    file = facts.code.own_file(function)
    if not (file and function):
        return None
    definitions = (node for node in ast.walk(file.tree.root) if isinstance(node, ast.FunctionDef))
    named = (one for one in definitions if one.name == function.plain_function)
    holding = [one for one in named if (one.end_lineno or 0) >= (function.line or 0)]
    body = ast.walk(min(holding, key=lambda one: one.lineno)) if holding else ()
    return {dotted(node.func) for node in body if isinstance(node, ast.Call)}


def _may_be_a_list(parameters: Iterable[str]) -> bool:
    """A `ModuleList` is never called. A `Sequential` has activations, which leave gaps among the numbers."""
    numbers = {int(match[1]) for name in parameters if (match := re.match(r"\[(\d+)\]", name))}
    return bool(numbers) and max(numbers) + 1 == len(numbers)


def clean_layers(compiles: list[Compile], facts: Facts) -> list[str]:
    """The classes of a library model's layers, the largest first. Empty if any layer has a problem of its own."""
    sizes: Counter[str] = Counter()
    for compile in {compile.function: compile for compile in reversed(compiles)}.values():
        own_class = compile.function.class_name or ""
        if not _LAYER.fullmatch(own_class):
            for module in traced_modules(compile, facts):
                if module.compiles_in_place and _LAYER.fullmatch(name := module.class_name.rpartition(".")[2]):
                    sizes[name] += module.size
        elif compile.breaks or compile.failures:
            return []
        elif compile.status is Status.OK and compile.place and compile.place.library:
            sizes[own_class] += sum(parameters_of(compile).values())
    return [name for name, size in sizes.most_common() if size]
