"""For a call whose compiled results are wrong: the first stage that has the fault, and the node."""

from __future__ import annotations

import copy
import sys
import time
from collections.abc import Callable, Sequence
from types import CodeType, FrameType
from typing import Any

import torch

from .. import backends, randomness
from ..journal import finite
from ..places import Place, is_plumbing
from . import nodes, operators
from .outcomes import copies_of, outcome_of
from .rounding import Gap, Reference
from .script import script_for
from .stale_reads import lines_that_read_state, place_of_the_read

_MOST_SECONDS = 180
_CUSTOM_PASSES = (
    "pre_grad_custom_pass",
    "joint_custom_pre_pass",
    "joint_custom_post_pass",
    "post_grad_custom_pre_pass",
    "post_grad_custom_post_pass",
)


def first_random_node(graph: Any, inputs: Sequence[Any]) -> Any:
    drawing: list[Any] = []

    class Watcher(torch.fx.Interpreter):  # type: ignore[misc]
        def run_node(self, node: Any) -> Any:
            before = None if drawing else randomness.states()
            value = super().run_node(node)
            if before and randomness.drawn_since(before):
                drawing.append(node)
            return value

    outcome_of(Watcher(graph).run, inputs)
    return drawing[0] if drawing else None


def _python_run_by(graph: Callable[..., Any], inputs: Sequence[Any]) -> dict[CodeType, set[int]]:
    """The functions that run, each with the lines at which it reads a value from outside."""
    seen: dict[CodeType, set[int]] = {}

    def note(frame: FrameType, event: str, argument: object) -> None:
        if event == "call" and frame.f_code not in seen and not is_plumbing(frame.f_code.co_filename):
            seen[frame.f_code] = lines_that_read_state(frame)

    earlier = sys.getprofile()
    sys.setprofile(note)
    try:
        # On a GPU the backward would run in a thread of its own.
        with torch.autograd.set_multithreading_enabled(False):
            outcome_of(graph, inputs)
    finally:
        sys.setprofile(earlier)
    return seen


class Blame:
    def __init__(self, graph: Any, inputs: Sequence[Any], backend: Any, precision: float) -> None:
        self._graph, self._inputs, self._precision = graph, inputs, precision
        self._backend, self._is_dynamic = backend, False
        self._options = backends.inductor_options(backend)
        self._deadline = time.monotonic() + _MOST_SECONDS
        self._whole = self._first(len(nodes.operations(graph)), nodes.outputs(graph))

    def find(self, gap: Gap, compiled: Callable[..., Any]) -> dict[str, object] | None:
        """Where the fault lies.

        Gives None if the results differ only because random numbers are drawn in another order.
        """
        fault: dict[str, object] = {"part": gap.part, "size": finite(gap.size)}
        aot = torch._dynamo.lookup_backend("aot_eager")
        is_in_aot = self._differs(self._whole, aot)
        fault["stage"] = "aot" if is_in_aot else None if self._options is None else "inductor"
        if misdeclared := operators.misdeclared(self._graph, self._inputs):
            return fault | misdeclared
        if is_in_aot:
            self._backend, self._options = aot, None
        elif not self._differs(self._whole, self._backend):
            # A fresh compile gives the right results. So either the program's compile holds stale values, or its
            # dynamic sizes are at fault.
            if skipped := self._skipped_by(compiled, gap):
                return fault | {"kind": "frozen", "stage": "aot", "stack": skipped if len(skipped) == 1 else []}
            self._is_dynamic = True
            if not self._differs(self._whole, self._backend):
                is_frozen = self._options is not None and self._setting("freezing")
                return fault | {"kind": "frozen weights" if is_frozen else self._kind(is_in_aot)}
        node = self._first_wrong_node()
        if node is not None and node is first_random_node(self._graph, self._inputs):
            return None
        fault |= {"kind": self._kind(is_in_aot), "stack": nodes.stack_of(node)}
        if node is not None:
            fault["operator"] = nodes.operator_of(node)
        if fault["kind"] == "compiler":
            fault["script"] = self._script(node, "aot_eager" if is_in_aot else "inductor")
        return fault

    def _setting(self, name: str) -> object:
        return (self._options or {}).get(name) or getattr(torch._inductor.config, name, None)

    def _kind(self, is_in_aot: bool) -> str:
        if not is_in_aot and self._options is None:
            return "backend"
        return "custom pass" if not is_in_aot and any(map(self._setting, _CUSTOM_PASSES)) else "compiler"

    def _skipped_by(self, compiled: Callable[..., Any], gap: Gap) -> list[Place]:
        """The functions that the plain graph calls each time, and that were called only once for the compiled one."""
        still_called = _python_run_by(compiled, self._inputs)
        reads = _python_run_by(self._graph.forward, self._inputs)
        with torch.no_grad():
            in_the_forward = _python_run_by(self._graph.forward, self._inputs)
        skipped = [code for code in reads if code not in still_called]
        # A function that reads nothing but its arguments cannot have gone stale.
        reading = [code for code in skipped if reads[code]] or skipped
        in_the_wrong_part = [code for code in reading if (code in in_the_forward) == (gap.part != "gradient")]
        return [place_of_the_read(code, reads[code]) for code in in_the_wrong_part or reading]

    def _compiled(self, graph: Any, backend: Any, inputs: Sequence[Any]) -> Callable[..., Any]:
        if self._is_dynamic:
            return torch.compile(graph, backend=backend, dynamic=True)  # type: ignore[no-any-return]
        with randomness.undone(), torch.set_grad_enabled(torch.is_grad_enabled()):
            return backend(copy.deepcopy(graph), copies_of(inputs))  # type: ignore[no-any-return]

    def _gaps(self, graph: Any, backend: Any, inputs: Sequence[Any]) -> list[Gap]:
        """How the graph's results are off when it is compiled afresh with this backend.

        It is empty if that compile fails.
        """
        try:
            outcome = outcome_of(self._compiled(graph, backend, inputs), inputs)
            return Reference(graph.forward, inputs, self._precision).gaps(outcome)[0]
        except Exception:
            return []

    def _differs(self, graph: Any, backend: Any) -> bool:
        return bool(self._gaps(graph, backend, self._inputs))

    def _first(self, count: int, outputs: Sequence[Any]) -> Any:
        """A graph of the first `count` operations."""
        graph = self._graph
        return nodes.part_of(graph, nodes.placeholders(graph), nodes.operations(graph)[:count], outputs)

    def _first_wrong_node(self) -> Any:
        """The graph is cut ever closer, until it is right before a node and wrong after it.

        Making every node an output gives a good first guess, but may also make the fault vanish.
        """
        operations = nodes.operations(self._graph)
        tensors = list(filter(nodes.is_a_tensor, operations))
        gaps = self._gaps(self._first(len(operations), tensors), self._backend, self._inputs)
        guess = next((operations.index(tensors[gap.position]) for gap in gaps if gap.part == "output"), None)
        cuts = [] if guess is None else [guess + 1, guess]
        right, wrong = 0, len(operations)
        while wrong - right > 1:
            if time.monotonic() > self._deadline:
                return None
            cut = cuts.pop(0) if cuts else (right + wrong) // 2
            if right < cut < wrong:
                differs = self._differs(self._first(cut, nodes.live_after(self._graph, cut)), self._backend)
                right, wrong = (right, cut) if differs else (cut, wrong)
        return operations[wrong - 1] if operations else None

    def _script(self, node: Any, backend: str) -> str | None:
        """A script with only the node, if that shows the fault. Otherwise it has all the nodes that lead to it."""
        parts = [(self._whole, list(self._inputs))]
        if node is not None and nodes.is_a_tensor(node):
            count, needed = nodes.operations(self._graph).index(node), node.all_input_nodes
            with randomness.undone():
                given = self._first(count, needed)(*copies_of(self._inputs))
            parts[:0] = [
                (nodes.part_of(self._graph, needed, [node], [node]), list(given)),
                (self._first(count + 1, nodes.live_after(self._graph, count + 1)), list(self._inputs)),
            ]
        return script_for(
            parts,
            shows_the_fault=lambda graph, inputs: self._gaps(graph, self._backend, inputs),
            arguments={"backend": backend, "dynamic": self._is_dynamic, "options": self._options or None},
        )
