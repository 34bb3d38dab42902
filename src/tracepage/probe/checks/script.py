"""Writes a script that shows a fault of the compiler without the user's model."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .. import randomness
from .rounding import Gap

_MOST_NUMBERS = 2000
"""The most numbers of the program's own data in a script. They are used only if random ones do not show the fault."""
_LONGEST_CODE = 20_000
_FREED = re.compile(r";  [\w =]+ = None$", re.MULTILINE)

_IMPORTS = {
    r"math\.": "import math",
    r"operator\.": "import operator",
    r"(inf|nan)\b": "from math import inf, nan",
    r"device\(": "from torch import device",
}
_SCRIPT = """import torch
{imports}

{function}


def inputs():
    torch.manual_seed(0)
    return [
{inputs}    ]


def results(function):
    given = inputs()
    with {modes}:
        outputs = function(*given)
{gradients}    return outputs, given


if __name__ == "__main__":
{settings}    print("torch", torch.__version__)
    compiled = torch.compile(graph, {arguments})
    torch.testing.assert_close(results(compiled), results(graph), equal_nan=True)
"""
_GRADIENTS = """    sum((one * torch.randn(one.shape).to(one)).sum() for one in outputs if one.requires_grad).backward()
    given = [getattr(one, "grad", None) for one in given]
"""


def _random_like(value: Any) -> str:
    shape, numbers = tuple(value.shape), value.detach().cpu().double()
    if not value.numel() or value.is_complex():
        return f"torch.randn({shape})"
    if not value.is_floating_point():
        return f"torch.randint({int(numbers.min())}, {int(numbers.max()) + 1}, {shape})"
    low, high = (float(one) for one in numbers.nan_to_num(0, 0, 0).aminmax())
    return f"torch.empty({shape}).uniform_({low:.4g}, {high:.4g})"


def _written(value: Any, *, as_it_is: bool) -> str:
    if not isinstance(value, torch.Tensor):
        return repr(value)
    text = f"torch.tensor({value.tolist()!r}, dtype={value.dtype})" if as_it_is else _random_like(value)
    kind = f"dtype={value.dtype}, device={str(value.device)!r}"
    if value.is_contiguous() or 0 in value.stride():
        text += f".to({kind})"
    else:
        text = f"torch.empty_strided({tuple(value.shape)}, {value.stride()}, {kind}).copy_({text})"
    return text + (".requires_grad_()" if value.requires_grad else "")


def _modes() -> str:
    devices = [device for device in ("cpu", "cuda") if torch.is_autocast_enabled(device)]
    casts = [f"torch.autocast({device!r}, {torch.get_autocast_dtype(device)})" for device in devices]
    return ", ".join(["torch.enable_grad()" if torch.is_grad_enabled() else "torch.no_grad()", *casts])


def _settings() -> list[str]:
    """The settings of Inductor that the program changed. Torch's own list also has some that were only set back."""
    config, lines = torch._inductor.config, []
    declared = getattr(config, "_config", {})
    for line in config.codegen_config().splitlines():
        name, _, value = line.removeprefix("torch._inductor.config.").partition(" = ")
        default = getattr(declared.get(name), "default", ...)
        if line.startswith("torch.") and value != repr(default):
            lines.append(line)
    return lines


def _text(graph: Any, inputs: Sequence[Any], arguments: dict[str, object], *, as_it_is: bool, part: str) -> str:
    function = _FREED.sub("", graph.code.strip()).replace("def forward(self, ", "def graph(")
    settings = _settings() if arguments["backend"] == "inductor" else []
    made = "".join(f"        {_written(value, as_it_is=as_it_is)},\n" for value in inputs)
    return _SCRIPT.format(
        imports="".join(f"{line}\n" for name, line in _IMPORTS.items() if re.search(rf"\b{name}", function + made)),
        function=function.replace("def forward(self)", "def graph()"),
        inputs=made,
        modes=_modes(),
        gradients=_GRADIENTS if part == "gradient" else "",
        settings="".join(f"    {line}\n" for line in ["import torch._inductor.config", *settings] if settings),
        arguments=", ".join(f"{name}={value!r}" for name, value in arguments.items() if value is not None),
    )


def script_for(
    parts: list[tuple[Any, list[Any]]],
    shows_the_fault: Callable[[Any, Sequence[Any]], list[Gap]],
    arguments: dict[str, object],
) -> str | None:
    """The script of the first part of the graph that can run by itself and then still shows the fault."""
    for as_it_is in (False, True):
        for graph, inputs in parts:
            numbers = sum(math.prod(getattr(value, "shape", ())) for value in inputs)
            if len(graph.code) > _LONGEST_CODE or (as_it_is and numbers > _MOST_NUMBERS):
                continue
            script: dict[str, Any] = {"__name__": "script"}
            try:
                with randomness.undone():
                    exec(_text(graph, inputs, arguments, as_it_is=as_it_is, part="output"), script)
                    script["results"](script["graph"])
                    made = script["inputs"]()
            # The script needs something that only the program has.
            except Exception:
                continue
            if gaps := shows_the_fault(graph, made):
                return _text(graph, inputs, arguments, as_it_is=as_it_is, part=gaps[0].part)
    return None
