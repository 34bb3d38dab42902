"""Every place at which the probe reaches into torch. None of them is seen by Dynamo, so the same code is compiled."""

from __future__ import annotations

import atexit
import functools
import importlib
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from types import FunctionType
from typing import Any

import torch
from torch._C._dynamo.eval_frame import set_eval_frame
from torch._dynamo import convert_frame, eval_frame, output_graph
from torch._dynamo.variables import nn_module

from .circumstances import Circumstances
from .entries import Entry, is_the_programs_own
from .graphs import compile_graph, note_a_module_call
from .journal import Journal
from .module_calls import End, ModuleCalls
from .observer import Observer
from .operators import wrapper_name
from .plan import Plan
from .untraced import keep_dynamo_out

_MOST_INNER_CALLS = 20
"""The most calls of modules that are watched inside one call of an uncompiled function."""


class _Thread(threading.local):
    depth = 0
    entries = 0
    inner_calls = 0
    is_in_a_backward = False


class _Hooks:
    def __init__(self, plan: Plan, journal: Journal) -> None:
        self._plan, self._journal = plan, journal
        self._thread = _Thread()
        self._observer = Observer(plan, journal)
        self._module_calls = ModuleCalls(self._begin_a_module)
        self._is_watching = False
        self._circumstances = Circumstances(plan, journal)

    def install(self) -> None:
        _wrap(eval_frame._TorchDynamoContext, "__call__", self._make_an_entry)
        _wrap(eval_frame._NullDecorator, "__call__", self._make_nothing)
        _wrap(output_graph.OutputGraph, "call_user_compiler", self._compile_a_graph)
        _wrap(nn_module, "record_nn_module_stack", note_a_module_call)
        _wrap(torch.autograd, "_engine_run_backward", self._run_a_backward)
        _wrap(torch.autograd.profiler.profile, "_prepare_trace", self._prepare_a_profile)
        _wrap(SourceFileLoader, "get_code", self._load_code)
        convert_frame.compile_context = functools.partial(self._compile_context, convert_frame.compile_context)
        atexit.register(self._finish)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self._before_a_fork, after_in_child=self._after_a_fork)

    def _finish(self) -> None:
        self._observer.clock.unseen("watch", self._observer.finish)

    def _before_a_fork(self) -> None:
        if self._observer.profiler.is_running:
            self._observer.clock.unseen("profile", self._observer.stop_profiling)

    def _after_a_fork(self) -> None:
        self._observer = self._observer.of_a_forked_child()

    def _is_idle(self) -> bool:
        """A transform in a worker of a `DataLoader` is no part of a step."""
        observer = self._observer
        is_capturing = torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()
        is_a_worker = torch.utils.data.get_worker_info() is not None
        return bool(observer.clock.is_paused or self._thread.is_in_a_backward or is_capturing or is_a_worker)

    def _add_an_entry(self, function: Any, context: Any) -> Entry | None:
        if not self._is_watching:
            self._is_watching = True
            self._module_calls.look_again()
            # A child of `multiprocessing` does not run what `atexit` holds.
            importlib.import_module("multiprocessing.util").Finalize(None, self._finish, exitpriority=0)
        return self._observer.clock.unseen("watch", self._observer.add_an_entry, function, context)

    def _make_an_entry(self, make: Callable[..., Any], context: Any, function: Any) -> Any:
        compiled = make(context, function)
        is_a_compile = isinstance(context, eval_frame.OptimizeContext) and not context.export
        if not (is_a_compile and isinstance(compiled, FunctionType)) or self._observer.clock.is_paused:
            return compiled
        entry = self._add_an_entry(function, context) if is_the_programs_own() else None
        return self._watched(entry, compiled) if entry else compiled

    def _make_nothing(self, make: Callable[..., Any], context: Any, function: Any) -> Any:
        if is_the_programs_own() and (entry := self._add_an_entry(function, context)):
            self._circumstances.note(entry, "turned off")
        return make(context, function)

    def _watched(self, entry: Entry, compiled: Any) -> Any:
        plain = compiled._torchdynamo_orig_callable
        called = compiled if self._plan.compiles else plain

        def wrapper(*arguments: Any, **keywords: Any) -> Any:
            if self._observer.is_compiling and torch.compiler.is_compiling():
                return called(*arguments, **keywords)
            end = self._begin_an_entry(entry, arguments, keywords)
            try:
                output = called(*arguments, **keywords)
            except BaseException as error:
                end(None, error)
                raise
            end(output, None)
            return output

        wrapper.__code__ = wrapper.__code__.replace(co_name=wrapper_name(entry.number))
        eval_frame.skip_code(wrapper.__code__)
        functools.update_wrapper(wrapper, compiled)
        vars(wrapper).update(_torchdynamo_wrapper_id=id(wrapper), __wrapped__=plain)
        return wrapper

    def _begin_an_entry(self, entry: Entry, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> End:
        thread, tracing = self._thread, set_eval_frame(None)
        is_outermost = not thread.depth and not self._is_idle()
        clock = self._observer.clock
        mark = clock.mark(waits=is_outermost)
        end_the_call = self._begin(entry, entry.module, arguments, keywords) if is_outermost else None
        # Uncompiled, the modules that a function calls are watched too, since a patch may compile them instead.
        looks_away = self._plan.compiles or entry.module is not None
        if looks_away:
            self._module_calls.look_away()
        if self._plan.compiles:
            self._circumstances.before_a_call(entry)
        thread.entries += 1
        clock.go_back_to(mark)
        set_eval_frame(tracing)

        def end(output: Any, error: BaseException | None) -> None:
            tracing = set_eval_frame(None)
            mark = clock.mark(waits=is_outermost)
            thread.entries -= 1
            if looks_away:
                self._module_calls.look_again()
            if end_the_call:
                end_the_call(output, error)
            clock.go_back_to(mark)
            set_eval_frame(tracing)

        return end

    def _begin_a_module(self, module: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> End | None:
        thread = self._thread
        if self._is_idle() or (thread.depth and thread.inner_calls >= _MOST_INNER_CALLS):
            return None
        if not self._observer.clock.unseen("watch", self._observer.is_a_model, module):
            return None
        thread.inner_calls += 1
        return self._begin(None, module, arguments, keywords)

    def _begin(self, entry: Entry | None, module: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> End:
        thread, observer = self._thread, self._observer
        if not thread.depth:
            thread.inner_calls = 0
        call = observer.clock.unseen("watch", observer.begin, entry, module, arguments, keywords, not thread.depth)
        thread.depth += 1

        def end(output: Any, error: BaseException | None) -> None:
            thread.depth -= 1
            if call:
                observer.clock.unseen("watch", observer.end, call, output, error)

        return end

    @contextmanager
    def _compile_context(self, original: Callable[..., Any], *arguments: Any) -> Iterator[Any]:
        # The program may have pointed Inductor's cache at a folder of its own.
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = self._plan.cache
        with self._observer.compiling(), original(*arguments) as context:
            yield context

    def _compile_a_graph(self, compile: Callable[..., Any], output: Any, *arguments: Any) -> Any:
        if not self._thread.entries or not self._plan.compiles or self._observer.clock.is_paused:
            return compile(output, *arguments)
        return compile_graph(self._observer, compile, output, *arguments)

    def _run_a_backward(self, run: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        thread, observer = self._thread, self._observer
        tracing = set_eval_frame(None)
        is_passed_by = not self._is_watching or observer.is_compiling or self._is_idle()
        set_eval_frame(tracing)
        if is_passed_by:
            return run(*arguments, **keywords)
        may_compile = observer.clock.unseen("profile", observer.begin_a_backward)
        returned, is_wanted = None, False
        thread.is_in_a_backward = True
        self._module_calls.look_away()
        try:
            returned = run(*arguments, **keywords)
            # Inside compiled code, `torch.autograd.grad` may have become part of a graph.
            is_wanted = keywords.get("accumulate_grad", True) or not thread.depth
            return returned
        finally:
            self._module_calls.look_again()
            thread.is_in_a_backward = False
            observer.clock.unseen("watch", observer.end_a_backward, may_compile, returned, is_wanted)

    def _load_code(self, load: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        code = load(*arguments, **keywords)
        self._observer.profiler.keep(code)
        return code

    def _prepare_a_profile(self, prepare: Callable[..., Any], *arguments: Any) -> Any:
        self._observer.profiler.give_way()
        return prepare(*arguments)


def _wrap(owner: Any, name: str, around: Callable[..., Any]) -> None:
    original = getattr(owner, name)

    def replacement(*arguments: Any, **keywords: Any) -> Any:
        return around(original, *arguments, **keywords)

    setattr(owner, name, functools.update_wrapper(replacement, original))


def install(plan: Plan, journal: Journal) -> None:
    keep_dynamo_out()
    _Hooks(plan, journal).install()
