"""The records that describe input tensors.

Each input takes three: for its storage, its tensor and its source. A large model has thousands of them in a row, so
each such run is handed on as one record.
"""

import re
from functools import lru_cache
from itertools import takewhile
from typing import Any

from msgspec import Struct

from tracepage.formats.torch_trace.context import Handler, Logged, Target
from tracepage.formats.torch_trace.schemas import DescribingEnvelope, flawless, typed
from tracepage.formats.torch_trace.strings import LoggedStack, parse_stack
from tracepage.model.shapes import Export, Tensor
from tracepage.model.stack import Stack

RECORD_NAMES = ("describe_storage", "describe_tensor", "describe_source")

_DEVICE = re.compile(r"device\(type='(\w+)'(?:, index=(\d+))?\)")
_PARAMETER = re.compile(r"Parameter object at 0x([0-9a-fA-F]{1,16})")
_UNDESCRIBED = None, None, (None, None, None, None, False, False)

_Id = tuple[int | None, int | None]
"""The describer's id, and that of the storage or the tensor."""


class Descriptions(Struct):
    storages: dict[_Id, int | str | None] = {}
    """The size of each storage."""
    tensors: dict[_Id, tuple[int | None, int | None, tuple[Any, ...]]] = {}
    """The id of the storage, the address of a parameter, and the fields of a `Tensor` after its source."""
    sources: list[tuple[_Id, str, LoggedStack]] = []
    """Only a record without a compile id has a stack."""

    def add(self, envelope: DescribingEnvelope, seen: dict[Any, Any]) -> None:
        if (fields := envelope.get("describe_storage")) is not None:
            size = fields.get("size")
            self.storages[fields.get("describer_id"), fields.get("id")] = None if isinstance(size, tuple) else size
        elif (fields := envelope.get("describe_tensor")) is not None:
            shape = fields.get("size")
            properties = (
                shape if isinstance(shape, tuple) else None,
                fields.get("stride"),
                fields.get("dtype", "").removeprefix("torch.") or None,
                _device(fields.get("device")),
                fields.get("requires_grad", False),
                fields.get("is_parameter", False),
            )
            parameter = _PARAMETER.search(fields.get("view_func", ""))
            address = int(parameter[1], 16) if parameter else None
            described = fields.get("storage"), address, seen.setdefault(properties, properties)
            self.tensors[fields.get("describer_id"), fields.get("id")] = described
        elif (fields := envelope.get("describe_source")) is not None:
            id, source = (fields.get("describer_id"), fields.get("id")), fields.get("source", "?")
            stack = parse_stack(envelope, "stack")
            self.sources.append((id, seen.setdefault(source, source), seen.setdefault(stack, stack)))


def flawless_envelope(logged: bytes) -> DescribingEnvelope | None:
    """Any other record, or a description with a flaw, gives None."""
    envelope = flawless(DescribingEnvelope, logged) if logged.startswith(b'{"describe_') else None
    return envelope if envelope and not envelope.keys().isdisjoint(RECORD_NAMES) else None


@lru_cache(maxsize=64)
def _device(logged: str | None) -> str | None:
    match = _DEVICE.fullmatch(logged or "")
    if not match:
        return logged
    return f"{match[1]}:{match[2]}" if match[2] else match[1]


def _parse(record: Logged) -> Descriptions:
    descriptions = Descriptions()
    descriptions.add(typed(DescribingEnvelope, record.envelope), record.seen)
    return descriptions


def _add(target: Target, descriptions: Descriptions) -> None:
    """A storage or a tensor is kept until the compile ends, since a later input may be a view of it."""
    compile, owner, shared = target.compile, target.owner, target.writer.common.shared
    compile.storages |= descriptions.storages
    compile.tensors |= descriptions.tensors
    for (describer, id), source, stack in descriptions.sources:
        storage, address, properties = compile.tensors.get((describer, id), _UNDESCRIBED)
        owner.parameter_address = owner.parameter_address or address
        tensor = shared(Tensor._make((source, *properties, compile.storages.get((describer, storage)))))
        owner.inputs.append(tensor)
        if stack and (call := _call_of_export(target.writer.strings.stack(stack))):
            _add_to_export(owner.exports, call, tensor)


def _add_to_export(exports: list[Export], call: Stack, tensor: Tensor) -> None:
    if not exports or exports[-1].gave_program or exports[-1].stack != call:
        exports.append(Export(call))
    exports[-1].inputs.append(tensor)


def _call_of_export(stack: Stack) -> Stack:
    """The frames up to a default export, if it is under one."""
    if not any(frame.function == "_non_strict_export" for frame in stack):
        return ()
    return tuple(takewhile(lambda frame: not frame.short_file.startswith("torch/export/"), stack))


DESCRIPTION = Handler(_parse, _add)
