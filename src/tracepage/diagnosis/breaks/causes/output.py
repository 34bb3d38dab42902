"""Printing, logging and files."""

import ast
import re

from tracepage.diagnosis import usage
from tracepage.diagnosis.actions.settings import Setting
from tracepage.diagnosis.actions.statements import SKIP_WHEN_COMPILING
from tracepage.diagnosis.cause import Cause, Cure
from tracepage.diagnosis.message import Message, both, either, says
from tracepage.diagnosis.usage import LOGGER_METHODS
from tracepage.model.finding import Trait
from tracepage.source_code.trees import called, dotted, keyword

_READS_A_VALUE = says(r"Tensor\.(?:item|tolist)|operator `(?:str|repr|format)`|[Ff]ormat")


def _writers(message: Message, *names: str) -> list[ast.Call]:
    """The calls with these names that print or log the value which the line reads."""
    writers = message.read.writers or usage.of_a_read(message.line).writers
    return [call for call in writers if called(call) in names] if _READS_A_VALUE(message) else []


def _reads_a_value(message: Message) -> object:
    reads_earlier = usage.reads_only_for(message.line) or usage.reads_only_for(message.resumed)
    return reads_earlier or message.line.calls("item", "tolist") or _writers(message, *usage.WRITE_TEXT)


def _logs(message: Message) -> object:
    if method := re.search(r"method: <\w*Logger .*?>\.(?P<what>\w+)", message.text):
        return method
    is_of_logging = re.search(r"logging\.Logger|Logger not supported|module: logging", message.text)
    loggers = message.line.calls(*LOGGER_METHODS, "log") if is_of_logging else _writers(message, *LOGGER_METHODS)
    return {"what": called(loggers[0])} if loggers else is_of_logging and not message.line.statements


def _can_be_ignored(message: Message) -> bool:
    """The setting covers neither functions of the `logging` module nor a break that comes from reading an argument."""
    is_of_the_module = any(
        dotted(call.func).startswith("logging.") for call in message.line.calls(*LOGGER_METHODS, "log")
    )
    names_the_method = isinstance(_logs(message), re.Match | dict)
    return "Logger" in message.text and names_the_method and not (is_of_the_module or _reads_a_value(message))


def _warns_without_a_category(message: Message) -> bool:
    warnings = message.line.calls("warn") if message.line.is_whole else []
    return any(len(call.args) == 1 and not keyword(call, "category") for call in warnings)


def _can_be_put_off(message: Message) -> bool:
    """Torch can run the call after the graph only for plain arguments, and not from inside `checkpoint`."""
    types = re.search(r"argument types \[(.*?)\] \(has_kwargs (\w+)", message.text)
    if not types or message.inside or types[2] == "True" or _reads_a_value(message):
        return False
    return set(re.findall(r"'(\w+)'", types[1])) <= {"str", "int", "float", "bool", "NoneType", "Tensor"}


def _skip_it(name: str, call: str) -> Cure[Message]:
    return Cure(
        name,
        f"Move the {call} out of the compiled code, or put it under `{{code}}`.",
        action=SKIP_WHEN_COMPILING,
        gives_up="The message no longer appears when the code runs compiled.",
        edits=True,
        safe=True,
    )


_WARNS = says(r"module: _?warnings\b|builtin `?_warnings\.warn\.?`?[. ]")

CAUSES: list[Cause[Message]] = [
    Cause(
        name="print",
        refines=("scalar-read", "list-read", "tensor-as-text"),
        shows=either(says(r"builtin(?: operator|:)? `?print\b"), lambda message: _writers(message, "print")),
        phrase="a call to `print`",
        cures=(
            _skip_it("guard-the-print", "`print`"),
            Cure(
                "print-after-the-graph",
                "Before compiling, call `{code}`.",
                gives_up="The `print` then runs after the graph, so it shows any later changes to a tensor.",
                when=_can_be_put_off,
                safe=True,
                action=Setting(("torch._dynamo.config.reorderable_logging_functions.add(print)",)),
            ),
        ),
    ),
    Cause(
        name="logging-call",
        refines=("scalar-read", "list-read", "tensor-as-text"),
        shows=_logs,
        phrase="a logging call",
        cures=(
            Cure(
                "ignore-the-logging-method",
                "Before compiling, call `{code}`.",
                gives_up="Compiled code then logs nothing with that method.",
                since=(2, 7),
                when=_can_be_ignored,
                safe=True,
                action=Setting(
                    ("torch._dynamo.config.{ignore_logging_functions}.add(logging.Logger.{what})",),
                    imports=("logging",),
                ),
            ),
            _skip_it("guard-the-logging-call", "logging call"),
        ),
        traits=(Trait.ONE_CURE_FOR_ALL,),
    ),
    Cause(
        name="warning-call",
        refines=("untraceable-function",),
        shows=_WARNS,
        phrase="a call to `warnings.warn`",
        cures=(
            Cure(
                "warn-after-the-graph",
                "Before compiling, call `{code}`.",
                gives_up="The warning comes after the graph has run.",
                when=_warns_without_a_category,
                safe=True,
                action=Setting(
                    ("torch._dynamo.config.reorderable_logging_functions.add(warnings.warn)",), imports=("warnings",)
                ),
            ),
            _skip_it("guard-the-warning", "warning"),
        ),
        traits=(Trait.ONE_CURE_FOR_ALL,),
    ),
    Cause(
        name="warning-of-torch",
        refines=("warning-call",),
        shows=both(lambda message: message.site.startswith("torch/"), _WARNS),
        phrase="a warning that torch gives about how it is called",
        cures=(
            Cure(
                "heed-the-warning",
                "Run the call once without `torch.compile`, and fix what the warning describes. Hiding the warning "
                "with a filter does not remove the break.",
            ),
        ),
    ),
    Cause(
        name="file-access",
        refines=("context-manager",),
        shows=says(r"builtin(?: operator|:)? `?open\b|module: torch\.serialization|TextIOWrapper"),
        phrase="reading or writing a file",
        cures=(
            Cure(
                "use-the-file-outside",
                "Read or write the file before or after the compiled function, and pass the data in or out.",
                edits=True,
                safe=True,
            ),
        ),
    ),
    Cause(
        name="tensor-as-text",
        shows=says(
            r"operator `(?:str|repr|format)` with argument types \['Tensor'|(?:repr|str)\(\) (?:on|of) .*[Tt]ensor"
        ),
        phrase="turning a tensor into text",
        cures=(
            Cure(
                "make-the-text-outside",
                "Return the tensor, and make the text outside the compiled function.",
                edits=True,
                safe=True,
            ),
        ),
    ),
]
