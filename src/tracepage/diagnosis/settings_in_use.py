"""Checks each cure that is a setting against how the program ran: what was already set, and in which thread."""

import ast
import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec.structs import replace

from tracepage.compiles.common import fields_of
from tracepage.diagnosis.actions.settings import Setting
from tracepage.diagnosis.facts import Facts
from tracepage.diagnosis.topics import CURES
from tracepage.model.compile import Compile
from tracepage.model.finding import AnyFinding, Offer
from tracepage.model.recording import Release
from tracepage.model.text import Public

_ASSIGNMENT = re.compile(
    r"torch\._?(?P<config>dynamo|inductor|functorch|compiler)\.config\.(?P<name>[\w.]+) = (?P<value>.*)"
)
_EACH_THREAD_HAS_ITS_OWN_SINCE = (2, 12)
_VARIABLES = {
    "capture_scalar_outputs": "TORCHDYNAMO_CAPTURE_SCALAR_OUTPUTS",
    "capture_dynamic_output_shape_ops": "TORCHDYNAMO_CAPTURE_DYNAMIC_OUTPUT_SHAPE_OPS",
    "automatic_dynamic_shapes": "TORCH_DYNAMO_AUTOMATIC_DYNAMIC_SHAPES",
    "dynamic_sources": "TORCH_COMPILE_DYNAMIC_SOURCES",
    "freezing": "TORCHINDUCTOR_FREEZING",
}
# These variables can set any boolean of their config, for all frames. The recompile limits are read before that.
_OVERRIDES = {"dynamo": "TORCH_COMPILE_OVERRIDE_DYNAMO_CONFIGS", "inductor": "TORCH_COMPILE_OVERRIDE_INDUCTOR_CONFIGS"}
_NOT_READ_WHILE_TRACING = ("optimize_ddp",)
_STARTS_OF_A_THREAD = ("threading.py", "concurrent/futures/thread.py")
# Most compiles of a run log the same configs.
_logged = lru_cache(maxsize=16)(fields_of)


def fit_settings(findings: list[AnyFinding], facts: Facts) -> None:
    compiles = facts.recording.compiles_by_key()
    for finding in (finding for finding in findings if finding.diagnosis.cures):
        compile = compiles[finding.compiles[0]] if finding.compiles else Compile()
        cures = tuple(_fitted(finding.diagnosis.cures, compile, facts.recording.release))
        finding.diagnosis = replace(finding.diagnosis, cures=cures)


def _fitted(cures: tuple[Offer, ...], compile: Compile, release: Release) -> Iterator[Offer]:
    is_in_a_thread = any(frame.short_file in _STARTS_OF_A_THREAD for frame in compile.stack)
    for cure in cures:
        setting = CURES[cure.name].action
        if not (isinstance(setting, Setting) and "config." in setting.shown):
            yield cure
        elif all(_is_in_force(statement, compile) for statement in setting.statements):
            continue
        elif release < _EACH_THREAD_HAS_ITS_OWN_SINCE:
            yield cure
        else:
            # The patch would make the assignment in the main thread.
            action = None if is_in_a_thread else cure.action
            yield replace(cure, text=Public(cure.text + _for_threads(setting, is_in_a_thread)), action=action)


def _is_in_force(statement: str, compile: Compile) -> bool:
    assignment = _ASSIGNMENT.fullmatch(statement)
    if not assignment or "{" in statement:
        return False
    logged = _logged(compile.configs.get(f"{assignment['config']}_config", ""))
    return assignment["name"] in logged and logged[assignment["name"]] == ast.literal_eval(assignment["value"])


def _for_threads(setting: Setting, is_in_a_thread: bool) -> str:
    variable = variable_for(setting)
    if is_in_a_thread:
        other_way = f", or set the environment variable `{variable}`" if variable else ""
        return f" A setting holds only in its own thread, so set it in the thread that calls the model{other_way}."
    has_its_own = variable and not variable.startswith(tuple(_OVERRIDES.values()))
    return (
        f" To apply the setting in every thread, set the environment variable `{variable}` instead."
        if has_its_own
        else ""
    )


def variable_for(setting: Setting) -> str | None:
    """The same setting in a form that holds in all threads, if there is one."""
    assignments = [match for statement in setting.statements if (match := _ASSIGNMENT.fullmatch(statement))]
    if len(assignments) != len(setting.statements):
        return None
    config, name, value = assignments[0].groups()
    if name in _VARIABLES:
        return f"{_VARIABLES[name]}={ {'True': '1', 'False': '0'}.get(value, value) }"
    if config in _OVERRIDES and value in ("True", "False") and name not in _NOT_READ_WHILE_TRACING:
        rules = ";".join(f">=0:{one['name']}={one['value']}" for one in assignments)
        return f'{_OVERRIDES[config]}="{rules}"'
    return None
