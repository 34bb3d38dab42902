"""Changes every text in a part of the model."""

import re
from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

from tracepage.model.compile import Artifact
from tracepage.model.recording import Problem

# Analysis looks these up by name.
_OWN_ARTIFACT = re.compile(
    r"dynamo_(?:output_graph|cpp_guards_str|guards|error)|(?:before|after|inductor)_(?:pre|post)_grad_graph|xla_graph"
    r"|inductor_(?:output_code|aot_(?:wrapper_)?code|provenance_tracking_node_mappings)|compiled_autograd_graph"
    r"|exported_program|make_fx_fail_partial|aot_(?:joint|forward|backward|inference)_graph"
)


class Walk:
    """It works in place where it can."""

    def __init__(self, change: Callable[[str], str]) -> None:
        self._change = change
        self._texts: dict[str, str] = {}
        # Keeps what is shared shared. The original is held so that its id is not used again.
        self._done: dict[int, tuple[Any, Any]] = {}

    def clean(self, value: Any) -> Any:
        if isinstance(value, Enum | Problem):
            return value
        if isinstance(value, str):
            if value not in self._texts:
                self._texts[value] = self._change(value)
            return self._texts[value]
        if not isinstance(value, tuple | list | dict) and not is_dataclass(value):
            return value
        if id(value) not in self._done:
            self._done[id(value)] = value, value
            self._done[id(value)] = value, self._container(value)
        return self._done[id(value)][1]

    def _container(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.clean(key): self.clean(item) for key, item in value.items()}
        if isinstance(value, tuple | list):
            items: Iterable[Any] = map(self.clean, value)
            return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
        for name in _cleaned_fields(value):
            setattr(value, name, self.clean(getattr(value, name)))
        return value


def _cleaned_fields(value: Any) -> list[str]:
    if isinstance(value, Artifact):  # the store cleaned its path as it wrote it
        return ["piece"] if _OWN_ARTIFACT.fullmatch(value.name) else ["piece", "name"]
    return [part.name for part in fields(value)]
