"""Run as it is, Dynamo's graph lets a checkpoint draw new numbers in the backward, which gives wrong gradients.

A backend mends that. So must the probe, wherever it takes that graph for the truth.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch.utils.checkpoint


def keeping_their_draws(graph: Callable[..., Any]) -> Callable[..., Any]:
    def run(*inputs: Any) -> Any:
        checkpoint = torch.utils.checkpoint.checkpoint

        def keep_the_draws(*arguments: Any, **options: Any) -> Any:
            return checkpoint(*arguments, **{**options, "preserve_rng_state": True})

        torch.utils.checkpoint.checkpoint = keep_the_draws
        try:
            return graph(*inputs)
        finally:
            torch.utils.checkpoint.checkpoint = checkpoint

    return run
