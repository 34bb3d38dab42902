"""Tensors that a graph holds itself and may write to, as a compiled optimizer's holds the weights and its state."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch


def held_by(graph: Any) -> list[Any]:
    attributes = (value for module in graph.modules() for value in vars(module).values())
    tensors = (*graph.parameters(), *graph.buffers(), *(one for one in attributes if isinstance(one, torch.Tensor)))
    return list({id(tensor): tensor for tensor in tensors}.values())


class HeldTensors:
    def __init__(self, graph: Any) -> None:
        self._tensors = held_by(graph)
        self.were_written = False

    def left_alone_by(self, graph: Callable[..., Any]) -> Callable[..., Any]:
        """Wraps the graph.

        The wrapper returns the new values of these tensors with its outputs, and restores the old ones.
        """

        def run(*inputs: Any) -> Any:
            before = [tensor.detach().clone() for tensor in self._tensors]
            try:
                return (*graph(*inputs), *(tensor.detach().clone() for tensor in self._tensors))
            finally:
                for tensor, old in zip(self._tensors, before):
                    if not torch.equal(tensor, old):
                        self.were_written = True
                        tensor.data.copy_(old)

        return run if self._tensors else graph
