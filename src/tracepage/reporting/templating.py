"""Jinja, without the work that typed page data makes needless, and with its templates compiled ahead."""

import html
from collections.abc import Callable, MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import jinja2
from jinja2.runtime import Context
from markupsafe import Markup

PRECOMPILED = f"templates_for_jinja_{jinja2.__version__.replace('.', '_')}"
"""A wheel has this folder, since compiling the templates takes longer than the rest of a small report."""


def quick_environment(templates: Path) -> jinja2.Environment:
    precompiled, bytecode = Path(__file__).with_name(PRECOMPILED), None
    with suppress(OSError, RuntimeError):
        bytecode = _QuietCache()
    return _Environment(
        loader=jinja2.ModuleLoader(precompiled) if precompiled.is_dir() else jinja2.FileSystemLoader(templates),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=bytecode,
    )


def escape(value: object) -> str:
    """A template only joins what it has escaped, so it need not be made `Markup`, which is slow."""
    return value if type(value) is Markup else html.escape(str(value))


class _Context(Context):
    def call(
        self,
        function: Callable[..., Any],
        /,
        *values: Any,
        _loop_vars: Any = None,
        _block_vars: Any = None,
        **named: Any,
    ) -> Any:
        """No function of ours asks for the context."""
        return function(*values, **named)


class _Environment(jinja2.Environment):
    context_class = _Context

    # A dot always means an attribute. Jinja's own lookup would try an item too.
    getattr = staticmethod(getattr)  # type: ignore[assignment]

    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        """No template has globals of its own, and Jinja's chain of the two is slow to copy for each page."""
        return self.globals

    def _generate(self, *values: Any, **named: Any) -> str:
        """Jinja's hook for the Python source of a template."""
        return f"{super()._generate(*values, **named)}\nfrom {__name__} import escape\n"


class _QuietCache(jinja2.FileSystemBytecodeCache):
    """For a checkout, or another version of Jinja. A cache that fails is no fault."""

    def load_bytecode(self, bucket: Any) -> None:
        with suppress(Exception):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Any) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)
