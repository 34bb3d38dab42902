"""Notes what really happens in a program, from torch's own objects and the clock. It knows nothing of tracepage.

Each process leaves one file in the folder `witness`.
"""

import atexit
import json
import os
import random
import re
import sys
import time
from pathlib import Path

import numpy
import torch
from torch._dynamo import output_graph, utils
from torch._dynamo.callback import callback_handler
from torch.optim.optimizer import register_optimizer_step_post_hook

_MOST_GRAPHS = 6
_OF_DDP = re.compile("_inside_ddp_forward|set_runtime_stats_and_log|Attempt to trace generator")
"""Under DistributedDataParallel every model has these, in a context manager and a logger of torch's own."""
_results, _calls, _graphs, _clock = [], [], {}, []
_last_entry = None


def note(result):
    _results.extend(torch.as_tensor(result).detach().double().flatten().tolist())


def _note_the_gradients(optimizer, *_):
    """A small model's loss hardly moves in a few steps, so it would not show that training is broken."""
    gradients = [one.grad for group in optimizer.param_groups for one in group["params"] if one.grad is not None]
    note([len(gradients), sum(float(gradient.abs().sum()) for gradient in gradients)])


def _note_the_graph_that_runs(compile_id):
    """A call lasts as long as the outermost frame that `torch.compile` has wrapped around a function."""
    global _last_entry
    frame, entry = sys._getframe(), None
    while frame := frame.f_back:
        entry = frame if frame.f_code.co_name == "compile_wrapper" else entry
    if entry is not _last_entry or not _calls:
        _calls.append([])
    _last_entry = entry
    _calls[-1].append(compile_id)


class _Watched:
    """A compiled graph. `__call__` is a property, so that no frame of the witness stands in an error's traceback."""

    def __init__(self, compiled):
        self._compiled = compiled
        self._compile_id = str(torch._guards.CompileContext.current_compile_id())

    @property
    def __call__(self):
        _note_the_graph_that_runs(self._compile_id)
        return self._compiled


def _watch_the_order():
    call_user_compiler = output_graph.OutputGraph.call_user_compiler

    def compile_and_watch(self, *arguments):
        compiled = call_user_compiler(self, *arguments)
        return compiled if self.export else _Watched(compiled)

    output_graph.OutputGraph.call_user_compiler = compile_and_watch


def _nodes_of(module):
    """Of the graph and of those inside it, as they are printed."""
    yield [
        {
            "name": node.name,
            "op": node.op,
            "inputs": [one.name for one in node.all_input_nodes],
            "line": [int(line) for line in re.findall(r'File ".*", line (\d+)', node.stack_trace or "")][-1:],
        }
        for node in module.graph.nodes
    ]
    for child in module.children():
        if isinstance(child, torch.fx.GraphModule):
            yield from _nodes_of(child)


def _watch_the_graphs():
    print_readable = torch.fx.GraphModule.print_readable

    def print_and_note(module, *arguments, **options):
        text = print_readable(module, *arguments, **options)
        if len(_graphs) < _MOST_GRAPHS:
            _graphs[text] = list(_nodes_of(module))
        return text

    torch.fx.GraphModule.print_readable = print_and_note


def _write():
    # Torch counts a break after which it cannot resume under another name.
    reasons = [*utils.counters["graph_break"], *+utils.counters["unimplemented"]]
    truth = {
        "started": _started,
        "logs": os.environ.get("TORCH_TRACE"),
        "rank": int(os.environ.get("RANK", 0)),
        "results": _results,
        "breaks": sum(not _OF_DDP.search(reason) for reason in reasons),
        "compiles": sorted({one.compile_id for one in utils.get_compilation_metrics() if one.co_name} - {None}),
        "compile_seconds": sum(_clock),
        "calls": _calls,
        "graphs": [{"text": text, "graphs": nodes} for text, nodes in _graphs.items()],
    }
    Path("witness").mkdir(exist_ok=True)
    Path(f"witness/{os.getpid()}.json").write_text(json.dumps(truth))


_started = time.time()
for seed in (random.seed, numpy.random.seed, torch.manual_seed):
    seed(0)
utils.set_compilation_metrics_limit(10_000)
callback_handler.register_start_callback(lambda _: _clock.append(-time.perf_counter()))
callback_handler.register_end_callback(lambda _: _clock.append(time.perf_counter()))
register_optimizer_step_post_hook(_note_the_gradients)
_watch_the_order()
_watch_the_graphs()
atexit.register(_write)
