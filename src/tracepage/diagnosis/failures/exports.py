"""Why an export raised, or a size that was marked as dynamic was refused."""

import ast
import re

from tracepage.diagnosis.actions.dimensions import NARROW_THE_RANGE
from tracepage.diagnosis.actions.marks import SOFTEN_THE_MARKS
from tracepage.diagnosis.actions.settings import ModelSetting
from tracepage.diagnosis.cause import Blanks, Cause, Cure
from tracepage.diagnosis.export.causes import PAD_AND_MASK
from tracepage.diagnosis.failures.general import GENERAL_ERRORS
from tracepage.diagnosis.message import Message, both, says, unless
from tracepage.diagnosis.torchs_advice import suggested_fixes
from tracepage.model.finding import Trait
from tracepage.source_code.trees import called

_FIXED = (
    r"(?:You marked|valid because) (?P<what>\S+) (?:as dynamic but your code specialized it|was inferred) "
    r"to be a constant \((?P<size>{})\)"
)
_IS_FIXED = re.compile(_FIXED.format(r"\d+"))
_VIOLATED = re.compile(r"Constraints violated \(([^)]*)\)")
_TIED = re.compile(r"The values of (\S+) = .*? and (\S+) = .* must always be equal")
_RETURNS_A_CACHE = says(r"Found <class 'transformers\.[\w.]*Cache'>")
_NEEDS_DATA = says(r"\.numpy\(\) is not supported for tensor subclasses|convert all Tensors to FakeTensors")
_TAKE_A_SHAPE = ("view", "reshape", "expand", "unflatten", "zeros", "ones", "empty", "full", "new_zeros", "new_ones")


def fixed_size_in(message: str) -> int | None:
    fixed = _IS_FIXED.search(message)
    return int(fixed["size"]) if fixed else None


def _is_export(message: Message) -> bool:
    return message.is_export


def _is_fixed(message: Message) -> object:
    return _IS_FIXED.search(message.text)


def _makes_an_int(message: Message) -> bool:
    """Ignores `len()` and `int()` inside `range()`, since a loop needs the exact value in any case."""
    return any(called(message.line.tree.parent(call)) != "range" for call in message.line.calls("len", "int"))


def _writes_the_size_out(message: Message) -> bool:
    """For one of torch's own modules, the line is the call of export, and its numbers belong to the example input."""
    size = None if message.line.calls("export") else fixed_size_in(message.text)
    shapes = (argument for call in message.line.calls(*_TAKE_A_SHAPE) for argument in call.args)
    sizes = (one for shape in shapes for one in (shape.elts if isinstance(shape, ast.Tuple | ast.List) else [shape]))
    return size not in (None, 0, 1) and any(isinstance(one, ast.Constant) and one.value == size for one in sizes)


def _has_a_partner(message: Message) -> Blanks | None:
    fixed = _IS_FIXED.search(message.text)
    return {**fixed.groupdict(), "partner": message.partner} if fixed and message.partner else None


def _narrowed(message: Message) -> Blanks | None:
    violated = _VIOLATED.search(message.text)
    fixes = suggested_fixes(message.text) or re.findall(r"generated guard\s+(.*)", message.text)
    return {"what": violated[1], "fix": "; ".join(fixes)} if violated and fixes else None


def _holds_for_no_range(message: Message) -> object:
    has_a_remainder = re.search(r"generated guard .*%", message.text)
    return has_a_remainder and not suggested_fixes(message.text) and _narrowed(message)


def _tied(message: Message) -> Blanks | None:
    tied = _TIED.search(message.text)
    return {"what": tied[1], "other": tied[2]} if tied else None


def _packs_sequences(message: Message) -> object:
    is_in_a_recurrent_layer = "torch/nn/modules/rnn.py" in message.site and "got FakeTensor" in message.text
    is_packing = re.search(r"torch/nn/utils/rnn\.py (?:pack_|pad_packed)", message.site)
    return is_in_a_recurrent_layer or is_packing or re.search(r"aten\._pack_padded_sequence", message.text)


def _meets_a_traced_tensor(message: Message) -> object:
    """Only a traceback shows that tracing was over."""
    return message.is_at_run_time and message.raised_through and _NEEDS_DATA(message)


def _counts_by_the_data(message: Message) -> object:
    return "from data-dependent expression" in message.text and message.line.calls("range")


_FIXED_SIZES: list[Cause[Message]] = [
    Cause(
        name="size-written-out",
        refines=("unmarked-partner",),
        shows=both(_writes_the_size_out, _is_fixed),
        phrase="`{what}` is marked as dynamic, but this line has its size written out as {size}",
        cures=(
            Cure(
                "take-the-size-from-the-tensor",
                "In place of the {size}, read the size from the tensor, as in `x.shape[0]`.",
                edits=True,
                safe=True,
            ),
        ),
    ),
    Cause(
        name="unmarked-partner",
        refines=("export-fixed-size",),
        shows=both(unless(_makes_an_int), _has_a_partner),
        phrase="`{what}` is marked as dynamic, but it must match `{partner}`, which is not marked and stays at {size}",
        cures=(
            Cure(
                "give-the-partner-the-dim",
                "In `dynamic_shapes`, give `{partner}` the same `Dim` as `{what}`.",
                when=_is_export,
                safe=True,
            ),
            Cure(
                "mark-the-partner",
                "Mark `{partner}` with `torch._dynamo.mark_dynamic` too.",
                when=unless(_is_export),
                safe=True,
            ),
        ),
    ),
    Cause(
        name="export-fixed-size",
        refines=("export-tied-sizes",),
        shows=both(_is_export, _is_fixed),
        phrase="`{what}` is marked as dynamic, but the code needs it to be {size}",
        cures=(
            Cure(
                "read-the-size-from-shape",
                "`len()` and `int()` turn a dynamic size into a constant. Write `x.shape[0]` in place of `len(x)`, "
                "and leave out the `int()`.",
                edits=True,
                when=_makes_an_int,
                safe=True,
            ),
            Cure(
                "mark-the-size-static",
                "To keep the size dynamic, find the {size} that it has to match. If that is a number in the code, "
                "replace it with `x.shape[...]`. If it is the size of another input, give that input the same `Dim`. "
                "Only if the size is always {size}, like the width of a layer, give it `torch.export.Dim.STATIC` in "
                "`dynamic_shapes`.",
                gives_up="With `Dim.STATIC`, the exported program takes only that size.",
                when=unless(_makes_an_int),
                since=(2, 5),
                safe=True,
            ),
        ),
    ),
]

_RANGES: list[Cause[Message]] = [
    Cause(
        name="export-example-of-one",
        refines=("size-written-out",),
        shows=both(_is_export, says(_FIXED.format("[01]"))),
        phrase="`{what}` is marked as dynamic, but its size in the example is {size}",
        explanation="Torch treats an example size of 0 or 1 as a constant. The model is not at fault.",
        cures=(Cure("export-a-larger-example", "Export with an example in which `{what}` is at least 2.", safe=True),),
    ),
    Cause(
        name="export-tied-sizes",
        refines=("export-condition-is-no-range",),
        shows=both(_is_export, _tied),
        phrase="`{what}` and `{other}` may differ, but the code needs them to be equal",
        cures=(
            Cure(
                "share-the-dim",
                "In `dynamic_shapes`, give sizes that must be equal the same `Dim`, and make every other change that "
                "torch suggests. Torch may then ask for a narrower range.",
                safe=True,
            ),
        ),
    ),
    Cause(
        name="export-range",
        refines=("marked-size-fixed",),
        shows=both(_is_export, _narrowed),
        phrase="the code holds for only some values of `{what}`",
        cures=(
            Cure(
                "narrow-the-range",
                "Narrow the range in `dynamic_shapes` to what the code allows, which torch gives as `{code}`.",
                gives_up="The exported program refuses other sizes. To keep both sides of a branch, use `torch.cond`.",
                safe=True,
                action=NARROW_THE_RANGE,
            ),
        ),
    ),
    Cause(
        name="export-condition-is-no-range",
        refines=("export-range",),
        shows=both(_is_export, _holds_for_no_range),
        phrase="the code holds for only some values of `{what}`, and they do not form a range",
        cures=(
            Cure(
                "let-export-find-the-condition",
                "Give that size `torch.export.Dim.DYNAMIC` in place of a named `Dim`.",
                gives_up="The exported program refuses the sizes that fail torch's conditions.",
                since=(2, 6),
                safe=True,
            ),
        ),
    ),
    Cause(
        name="marked-size-fixed",
        shows=says(r"^ConstraintViolation"),
        phrase="a size is marked as dynamic, but the code does not allow every value",
        cures=(
            Cure(
                "mark-it-maybe-dynamic",
                "If the size has to match a number in the code, or an input that is not marked, fix that. Otherwise "
                "mark the size with `{code}` in place of `mark_dynamic`.",
                gives_up="A size that the code does not allow then causes a recompile.",
                safe=True,
                action=SOFTEN_THE_MARKS,
            ),
        ),
    ),
]

_INPUTS_AND_OUTPUTS: list[Cause[Message]] = [
    Cause(
        name="export-unknown-input",
        refines=GENERAL_ERRORS,
        shows=both(
            _is_export,
            says(r"(?:Unsupported input type|one of the inputs with type `?) ?<class '[\w.<>]*?(?P<what>\w+)'>"),
        ),
        phrase="an input is a `{what}`, which export cannot take apart",
        cures=(
            Cure(
                "register-the-input",
                "If `{what}` is a dataclass, call `torch.export.register_dataclass({what})` before export. Otherwise "
                "export a module that takes its tensors, and builds the `{what}` in `forward`.",
                safe=True,
            ),
        ),
    ),
    Cause(
        name="export-unknown-output",
        refines=("backend-failed",),
        shows=says(r"Found <class '[\w.<>]*?(?P<what>\w+)'> in output, which is not a known type"),
        phrase="the model returns a `{what}`, which export cannot take apart",
        cures=(
            Cure(
                "export-without-the-returned-cache",
                "That object is the KV cache of a transformers model, so set `{code}`.",
                gives_up="The exported program then has no cache.",
                action=ModelSetting("$model.config.use_cache = False"),
                when=_RETURNS_A_CACHE,
            ),
            Cure(
                "return-only-tensors",
                "If `{what}` is a dataclass, call `torch.export.register_dataclass({what})` before export. Otherwise "
                "return only tensors, and lists, tuples and dicts of them.",
                when=unless(_RETURNS_A_CACHE),
            ),
        ),
    ),
    Cause(
        name="export-not-a-module",
        shows=says(r"Expected `mod` to be an instance of `torch\.nn\.Module`"),
        phrase="what was given to export is not an `nn.Module`",
        cures=(
            Cure(
                "wrap-it-in-a-module",
                "Write a small `nn.Module` whose `forward` calls that function or method, and export that module. "
                "Make the model an attribute of the module, so that the parameters are exported too.",
                safe=True,
            ),
        ),
    ),
    Cause(
        name="export-inputs-not-a-tuple",
        shows=says(r"Expecting `args` to be a tuple"),
        phrase="the example inputs are not in a tuple",
        cures=(
            Cure("pass-a-tuple", "Pass the example inputs as a tuple, even if there is only one: `(x,)`.", safe=True),
        ),
    ),
    Cause(
        name="export-of-torchscript",
        shows=says(r"Exporting a ScriptModule is not supported"),
        phrase="the model is a TorchScript module",
        cures=(
            Cure(
                "export-the-unscripted-model",
                "Export the model as it was before `torch.jit.script` or `torch.jit.trace`. If you have only its file, "
                "convert it with `TS2EPConverter`, as torch's message says.",
                safe=True,
            ),
        ),
    ),
    Cause(
        name="export-forward-replaced",
        shows=both(_is_export, says(r"^AttributeError '[\w.]+' object has no attribute '__code__'")),
        phrase="`forward` was replaced by something that is not a plain function, such as a `functools.partial`",
        cures=(
            Cure(
                "export-through-a-plain-forward",
                "Write a small `nn.Module` whose own `forward` calls the model, and export that.",
                safe=True,
            ),
        ),
    ),
    Cause(
        name="export-inputs-in-a-dict",
        shows=both(_is_export, says(r"^AttributeError '(?:dict|BatchEncoding|BatchFeature)' object has no attribute")),
        phrase="the model got a dict where it expects a tensor",
        cures=(
            Cure(
                "pass-the-dict-as-keywords",
                "If that dict holds the model's keyword arguments, pass it as `kwargs`: `torch.export.export(model, "
                "(), kwargs=dict(inputs))`.",
                safe=True,
            ),
        ),
    ),
    Cause(
        name="export-shapes-unlike-inputs",
        shows=says(
            r"When `dynamic_shapes` is specified as a dict|mismatch between the structure of `\w+` and `dynamic_shapes`"
            r"|^UserError (?:Unexpected|Expected dynamic shape|Cannot associate) .*specified at `dynamic_shapes"
        ),
        phrase="`dynamic_shapes` does not match the inputs",
        cures=(
            Cure(
                "mirror-the-inputs",
                "Give `dynamic_shapes` one entry for each argument that the example passes. Use the argument's name "
                "in `forward`, and nest the entry in the same way as the argument. An entry is `None`, or for a "
                "tensor a dict such as `{{0: batch}}`.",
                safe=True,
            ),
        ),
    ),
]

_UNTRACEABLE: list[Cause[Message]] = [
    Cause(
        name="export-packed-sequence",
        refines=(*GENERAL_ERRORS, "data-pointer"),
        shows=both(_is_export, _packs_sequences),
        phrase="a packed sequence, whose sizes depend on the data",
        cures=(PAD_AND_MASK,),
    ),
    Cause(
        name="export-sliced-modules",
        shows=says(r"AttrProxy\.__init__\(\) missing"),
        phrase="a slice of a container of modules, which makes a new module while export traces",
        cures=(
            Cure(
                "slice-a-plain-list",
                "Slice a plain list of the modules, as in `list(self.layers)[1:]`. A newer torch can export the slice.",
                edits=True,
                safe=True,
            ),
        ),
    ),
    Cause(
        name="traced-tensor-kept",
        refines=("data-pointer", *GENERAL_ERRORS),
        shows=_meets_a_traced_tensor,
        phrase="it met a tensor without data, such as tracing leaves behind",
        explanation="Export runs `forward` on tensors without data. If `forward` stores such a tensor, as a cache "
        "does, the tensor stays in the model afterwards.",
        cures=(
            Cure(
                "export-a-copy",
                "Export `copy.deepcopy(model)`, or clear the model's caches after export. If you export nothing, "
                "look for a tensor subclass in your code or in a library.",
                safe=True,
            ),
        ),
        traits=(Trait.AT_RUN_TIME,),
    ),
    Cause(
        name="export-through-numpy",
        refines=("data-pointer",),
        shows=both(_is_export, says(r"\.numpy\(\) is not supported for tensor subclasses")),
        phrase="a tensor is handed to NumPy, which export cannot follow",
        cures=(
            Cure(
                "compute-it-in-torch",
                "Write that step with torch's operators. If torch has no suitable operators, make the step a custom "
                "operator with `torch.library.custom_op` and `register_fake`.",
                gives_up="A program with such an operator runs only where the operator's Python code is available.",
            ),
        ),
    ),
    Cause(
        name="export-loop-on-data",
        refines=GENERAL_ERRORS,
        shows=both(_is_export, _counts_by_the_data),
        phrase="the number of iterations of a loop depends on the data",
        explanation="Export unrolls the loop, so `torch._check` cannot help.",
        cures=(
            Cure(
                "mask-the-rounds",
                "Loop up to a fixed bound, such as the padded length, and mask the iterations beyond the count with "
                "`torch.where(i < count, new, old)`, where the count stays a tensor.",
                gives_up="Every iteration then runs.",
                edits=True,
            ),
        ),
    ),
    Cause(
        name="export-packed-weights",
        refines=GENERAL_ERRORS,
        shows=both(_is_export, says(r"torch\.classes\.quantized\.\w*PackedParams")),
        phrase="the model is quantized already, and export cannot read its packed weights",
        cures=(
            Cure(
                "quantize-after-export",
                "Export the model as it was before quantizing, and quantize the exported program, as `torchao` does.",
            ),
        ),
    ),
    Cause(
        name="export-reason-cut",
        shows=says(r"^(?:OnnxExporter|TorchExport|Conversion)Error Failed to "),
        phrase="the text has only the ONNX exporter's last error, which does not say why",
        cures=(
            Cure(
                "give-the-whole-chain",
                "Give tracepage all of the program's output. The reason is in an earlier error.",
                safe=True,
            ),
        ),
    ),
    Cause(
        name="export-no-onnx-function",
        shows=says(r"No ONNX function found for <\w+\(op='(?P<what>[\w.]+)', overload='(?P<overload>\w+)'"),
        phrase="ONNX has no translation of the operator `{what}`",
        explanation="The model was traced, and its graph could not be turned into ONNX.",
        cures=(
            Cure(
                "translate-the-operator",
                "Write the operator as a function of `onnxscript` operators, and pass that function to "
                "`torch.onnx.export` as `custom_translation_table={{torch.ops.{what}.{overload}: function}}`. Or "
                "compute that step of the model with other operators.",
                since=(2, 6),
            ),
        ),
    ),
]

CAUSES = [*_FIXED_SIZES, *_RANGES, *_INPUTS_AND_OUTPUTS, *_UNTRACEABLE]
