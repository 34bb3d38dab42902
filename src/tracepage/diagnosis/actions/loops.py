"""The function that a loop calls is compiled, in place of the function that has the loop."""

import ast

from tracepage.diagnosis.actions.action import Place, Site, Write
from tracepage.diagnosis.actions.compile_calls import compile_calls_for
from tracepage.diagnosis.actions.effects import only_looks
from tracepage.diagnosis.actions.moves import options_of, without_the_compile
from tracepage.source_code.files import File
from tracepage.source_code.patches import Change, indent_of
from tracepage.source_code.trees import Function, Loop, called, dotted, statements_in


def _compile_the_body(site: Site, write: Write) -> list[Change]:
    """Applies only where a single function of the user's does the work of each iteration."""
    frame = site.function.place if site.function else None
    file, calls = site.code.own_file(frame), compile_calls_for(site)
    if not (file and frame and len(calls) == 1):
        return []
    functions = [one for one in statements_in(file.tree.root) if isinstance(one, Function)]
    outer = [one for one in functions if one.name == frame.plain_function]
    call = calls[0]
    if len(outer) != 1 or not (call.target is outer[0] or dotted(call.target or call.node) == outer[0].name):
        return []
    workers = _calls_that_work(file, outer[0])
    bodies = [one for one in functions if [one.name] == workers and one is not outer[0] and not one.decorator_list]
    keywords = call.node.keywords if isinstance(call.node, ast.Call) else []
    # A variable may not exist yet where the decorator runs.
    if len(bodies) != 1 or not all(isinstance(given.value, ast.Constant) for given in keywords):
        return []
    options, start = options_of(call), file.offset(bodies[0].lineno)
    decorator = f"{indent_of(file, bodies[0])}{write(options=f'({options})' if options else '')}\n"
    return [Change(file, start, start, decorator), *without_the_compile(call)]


def _calls_that_work(file: File, function: Function) -> list[str]:
    """The calls in the function's only loop, except those that count, test or collect."""
    loops = [one for one in statements_in(function) if isinstance(one, Loop) and not file.tree.loop_around(one)]
    nodes = (node for loop in loops[:1] for statement in loop.body for node in ast.walk(statement))
    calls = (node for node in nodes if isinstance(node, ast.Call) and called(node) not in ("append", "range"))
    names = {dotted(call.func) for call in calls if not only_looks(ast.Call(call.func, [], []))}
    return sorted(names) if len(loops) == 1 else []


COMPILE_THE_BODY = Place("@torch.compile$options", _compile_the_body, shown_as={"options": ""})
