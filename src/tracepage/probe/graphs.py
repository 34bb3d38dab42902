"""Stands between Dynamo and the backend, for each graph of the program's."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.fx._lazy_graph_module import _LazyGraphModule

from .checks.checkpoints import keeping_their_draws
from .checks.graph import CheckedGraph
from .checks.held_tensors import held_by
from .checks.suspects import note_suspects
from .observer import Observer
from .skipped_hooks import GraphCalls

_CALLED_MODULES = "_tracepage_called_modules"


def note_a_module_call(record: Callable[..., Any], key: str, source: Any, tracer: Any, module: Any) -> Any:
    """Dynamo notes here each module that it traces into. The key is the module's id if its hooks are traced too."""
    if key == str(id(module)):
        vars(tracer.output).setdefault(_CALLED_MODULES, {})[key] = module
    return record(key, source, tracer, module)


def _calls_in(output: Any) -> GraphCalls:
    return GraphCalls(list(vars(output).pop(_CALLED_MODULES, {}).values()), output.example_inputs())


def _with_the_same_weights(graph: Any) -> Any:
    """Under `freezing` the weights are attributes of the graph, and the copy must see them change."""
    return copy.deepcopy(graph, {id(tensor): tensor for tensor in held_by(graph)})


def compile_graph(observer: Observer, compile: Callable[..., Any], output: Any, graph: Any, *inputs: Any) -> Any:
    plan = observer.plan
    if plan.backend:
        output.compiler_fn = torch._dynamo.lookup_backend(plan.backend)
    if plan.role == "checked":
        observer.clock.unseen("check", note_suspects, output, observer.journal, observer.steps.number)
        # A backend may change the graph that it is given.
        plain = _with_the_same_weights(graph)
        return CheckedGraph(observer, plain, compile(output, graph, *inputs), output.compiler_fn).run
    calls = observer.clock.unseen("watch", _calls_in, output)
    compiled = compile(output, graph, *inputs)
    # Dynamo would do this itself, if it were given the graph and not a function around it.
    if isinstance(lazy := getattr(compiled, "__self__", compiled), _LazyGraphModule):
        _LazyGraphModule.force_recompile(lazy)
        compiled = compiled if compiled is lazy else lazy.forward
    if plan.backend == "eager":
        compiled = keeping_their_draws(compiled)

    def run_graph(*arguments: Any, **keywords: Any) -> Any:
        """What runs beneath this function in a profile is compiled."""
        if calls and observer.skipped_hooks.is_due(calls, arguments):
            observer.clock.unseen("watch", observer.skipped_hooks.look, calls, arguments, observer.steps.number)
        return compiled(*arguments, **keywords)

    return functools.update_wrapper(run_graph, compiled) if hasattr(compiled, "__code__") else run_graph
