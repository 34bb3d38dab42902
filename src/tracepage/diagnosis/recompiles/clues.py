"""Gathers what the causes ask about the recompiles that have one reason."""

import re

from tracepage.compiles.common import library_of
from tracepage.compiles.names import is_a_wrapper
from tracepage.diagnosis.actions.settings import assignments_to
from tracepage.diagnosis.facts import Facts
from tracepage.diagnosis.recompiles.causes.sizes import AUTOMATIC_DYNAMIC_SHAPES
from tracepage.diagnosis.recompiles.changed import Changed
from tracepage.diagnosis.recompiles.reasons import Reason, dynamic_is_off, is_printed, outgrew_its_own, times_shown
from tracepage.model.compile import Compile, text_of
from tracepage.model.payload import Read
from tracepage.model.reasons import Change, GuardFailure
from tracepage.model.shapes import Specialization, Tensor, plain_source, spoken
from tracepage.model.stack import innermost_outside_torch, quoted_frame
from tracepage.source_code.lines import Line

_SYMBOLIC_INPUT = re.compile(r'def forward\(.*"Sym\(s')
_CUSTOM_OPERATOR = re.compile(r"torch\.ops\.(?!aten|prims|higher_order|_c10d)(\w+)\.(\w+)")
_IN_PLACE = re.compile(r"[a-z]_\(| [-+*/]= |\] = |\bout = |inplace = True|torch\.ops\.")
_CAN_BE_DYNAMIC = (Change.SIZE, Change.STRIDE, Change.CONSTANT, Change.GLOBAL)


def _source_of(guard: GuardFailure) -> str:
    if guard.change is Change.LENGTH:  # as some versions guard a loop over a tensor
        return f"{guard.subject}.size()[0]"
    return guard.subject if guard.dimension is None else f"{guard.subject}.{guard.change}()[{guard.dimension}]"


def pinning(reason: Reason) -> tuple[Compile, Specialization] | None:
    """The compile in which the changing value was made dynamic and then fixed again, with the record of that."""
    for compile, _, guard, _ in reason.done:
        if guard is None or guard.change is Change.STRIDE or reason.small_size:
            continue
        for fixed in compile.specializations:
            # A size that must equal another size takes the other size's symbol.
            is_its_equal = guard.change is Change.SIZE and fixed.value == guard.new
            if is_its_equal or _source_of(guard) in map(plain_source, fixed.sources):
                return compile, fixed
    return None


def _tensor_of(compile: Compile, guard: GuardFailure) -> Tensor | None:
    return next((tensor for tensor in compile.inputs if plain_source(tensor.source) == guard.subject), None)


def _went_dynamic(compile: Compile, guard: GuardFailure, read: Read) -> bool:
    if guard.change not in _CAN_BE_DYNAMIC or guard.new in ("0", "1"):
        return False
    if any(plain_source(symbol.source or "") == _source_of(guard) for symbol in compile.symbols):
        return True
    tensor = _tensor_of(compile, guard)
    if guard.dimension is None or (tensor and (tensor.is_parameter or "._buffers[" in tensor.source)):
        return False
    # A size may share the symbol of another, and old versions show symbols only in the graph.
    return bool(compile.symbols or _SYMBOLIC_INPUT.search(text_of(compile.graph, read)))


def _is_of_a_parameter(guard: GuardFailure, tensor: Tensor | None) -> bool:
    if tensor:
        return tensor.is_parameter
    return "._parameters[" in guard.text or "on a parameter" in (guard.hint or "")


def _fixing_parameter(pinned: tuple[Compile, Specialization], family: list[Compile]) -> str | None:
    compile, fixed = pinned
    earlier = {tensor.source: tensor.shape or () for tensor in family[0].inputs if tensor.is_parameter}
    for tensor in (tensor for tensor in compile.inputs if tensor.is_parameter):
        sizes = zip(tensor.shape or (), earlier.get(tensor.source, ()), strict=False)
        if any(str(size) == fixed.value and size != former for size, former in sizes):
            return spoken(tensor.source)
    return None


def _holds_tensors(guard: GuardFailure, compile: Compile, line: Line) -> bool:
    """Console text lists no inputs, so only the source line can show that the container holds tensors."""
    if is_printed(compile) and line.calls("stack", "cat"):
        return True
    return any(plain_source(tensor.source).startswith(f"{guard.subject}[") for tensor in compile.inputs)


def _writes_in_place(graph: str) -> bool:
    """Without the graph, an in-place write has to be assumed."""
    return not graph or any(_IN_PLACE.search(line) for line in graph.split("\n") if not line.lstrip().startswith("#"))


def _custom_operator(compile: Compile, fixed: Specialization, read: Read) -> str | None:
    lines = {(frame.file, frame.line) for frame in fixed.user_stack[-1:]}
    for statements in text_of(compile.graph, read).split("\n\n"):
        call = _CUSTOM_OPERATOR.search(statements)
        if call and (frame := quoted_frame(statements)) and (frame.file, frame.line) in lines:
            return f"{call[1]}::{call[2]}"
    return None


def clue_of(reason: Reason, family: list[Compile], values: list[str], facts: Facts) -> Changed:
    """The reason must have at least one failed guard."""
    guard, compile = reason.guards[0], reason.recompiles[0].compile
    pinned = pinning(reason)
    stack = (pinned and pinned[1].user_stack) or guard.stack
    tensor, line, read = _tensor_of(compile, guard), facts.code.line_at(innermost_outside_torch(stack)), facts.read
    each_went_dynamic = all(one.guard and _went_dynamic(one.compile, one.guard, read) for one in reason.recompiles)
    classes = {member.function.class_name for member in family} - {None}
    wrapped = {(frame.file, frame.function) for member in family if (frame := member.function.wraps)}
    is_another_function = bool(compile.place and is_a_wrapper(compile.place) and guard.change is Change.IDENTITY)
    addresses = {one.parameter_address for again in reason.done for one in (again.compile, again.previous) if one}
    return Changed(
        guard=guard,
        times=times_shown(reason) if reason.done else max(compile.id.number or 0, 1),
        values=values,
        subjects=len(reason.subjects),
        line=line,
        library=library_of(stack, compile.function.wraps or compile.place),
        became_dynamic=each_went_dynamic and not pinned and not outgrew_its_own(reason),
        is_pinned=bool(pinned),
        custom_operator=_custom_operator(*pinned, read) if pinned else None,
        is_zero_or_one=bool(reason.small_size),
        is_printed=is_printed(compile),
        logs_its_settings=bool(compile.configs),
        dynamic_is_off=dynamic_is_off(compile),
        is_off_by_a_setting=dynamic_is_off(compile) and any(assignments_to(AUTOMATIC_DYNAMIC_SHAPES, facts.code)),
        is_parameter=_is_of_a_parameter(guard, tensor),
        fixing_parameter=_fixing_parameter(pinned, family) if pinned and guard.change is Change.SIZE else None,
        has_a_size_of_one=bool(tensor and 1 in (tensor.shape or ())),
        tensor_source=tensor.source if tensor else None,
        tensor_names=frozenset(plain_source(tensor.source).rpartition(".")[2] for tensor in compile.inputs),
        holds_tensors=_holds_tensors(guard, compile, line),
        writes_in_place=guard.change is Change.STRIDE and _writes_in_place(text_of(compile.graph, read)),
        is_generating=any(frame.short_file.startswith("transformers/generation/") for frame in compile.stack),
        is_of_one_module=len(addresses) == 1 and None not in addresses,
        serves_several=len(classes) > 1 or len(wrapped) > 1 or is_another_function,
    )
