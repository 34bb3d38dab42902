"""Renders pages. Every link goes through `url`."""

import html
import re
from collections.abc import MutableMapping
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from tracepage.analysis.trie import segments
from tracepage.model import pages, words
from tracepage.model.shapes import Tensor, plain_source
from tracepage.model.stack import Stack
from tracepage.model.version import __version__
from tracepage.site.assets import asset, resource

# Stands for the way up to the rank's folder until a page is written, so that a fragment can serve any page.
# Text from a log cannot spell it, since "<" is escaped.
_ROOT = "<root>"
_CODE = re.compile(r"`([^`\n]+)`")
_WEB = re.compile(r"https?://[^\s\x00-\x1f]+", re.IGNORECASE)
_HIDDEN, _SHOWN = Markup(" hidden"), Markup()
_CONTROLS = bytes(code for code in range(32) if code not in b"\t\n")


def url(path: str) -> Markup:
    return Markup(_ROOT + html.escape(path))


def _overflow(position: int) -> Markup:
    """Rows past the first few hundred are in the page but hidden, which keeps a long table quick to open."""
    return _HIDDEN if position > 200 else _SHOWN


def _within(fragment: Markup, home: str) -> Markup:
    """Point a fragment's links into another rank's folder."""
    return Markup(str(fragment).replace(_ROOT, _ROOT + home)) if home else fragment


def _prose(text: str) -> Markup:
    return Markup(_CODE.sub(r"<code>\1</code>", str(escape(text))))


@lru_cache(maxsize=2048)
def _stack(stack: Stack) -> Markup:
    return Markup(environment().get_template("parts/stack.html").render(segments=segments(stack)))


@lru_cache(maxsize=8192)
def _tensor_cells(tensor: Tensor) -> str:
    return str(vars(environment().get_template("parts/tensor_cells.html").module)["cells"](*tensor))


def _tensor_rows(tensors: list[Tensor]) -> Markup:
    return Markup(
        "\n".join([f"<tr{_overflow(at)}>{_tensor_cells(tensor)}</tr>" for at, tensor in enumerate(tensors, 1)])
    )


@lru_cache(maxsize=4)
def _settings(settings: tuple[tuple[str, str], ...]) -> Markup:
    return Markup(environment().get_template("parts/settings.html").render(settings=settings))


def _listing(fields: dict[str, object]) -> str:
    return "\n".join([f"{name}: {value}" for name, value in fields.items()])


@cache
def environment() -> Environment:
    bytecode = None
    with suppress(OSError, RuntimeError):
        bytecode = _QuietCache()
    env = _Environment(
        loader=FileSystemLoader(resource("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=bytecode,
    )
    env.filters |= {
        "prose": _prose,
        "within": _within,
        "listing": _listing,
        "plain_source": plain_source,
        "quote": quote,
    }
    # These recur on many pages, so each is rendered once.
    env.filters |= {"stack": _stack, "tensor_rows": _tensor_rows, "settings": _settings}
    env.filters |= {name: getattr(words, name) for name in ("duration", "size", "plural", "clip", "ranges")}
    env.globals |= {"url": url, "overflow": _overflow, "pages": pages, "version": __version__}
    env.tests["web"] = lambda text: bool(_WEB.fullmatch(text))
    # A macro call costs more than the few tags that it gives, and these come with the same arguments over and over.
    macros = env.get_template("parts/small.html").module
    env.globals |= {name: lru_cache(4096)(getattr(macros, name)) for name in ("help", "status", "place")}
    return env


class _Environment(Environment):
    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        """No template has globals of its own, and Jinja's chain of the two is slow to copy for each page."""
        return self.globals


class _QuietCache(FileSystemBytecodeCache):
    """Compiling the templates would take longer than the rest of a small report. A cache that fails is no fault."""

    def load_bytecode(self, bucket: Any) -> None:
        with suppress(Exception):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Any) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


def frame_of(site: object, section: str, top: str) -> tuple[Markup, Markup]:
    frame = environment().get_template("parts/frame.html").render(site=site, section=section, top=top, asset=asset)
    before, _, after = frame.rpartition("<content>")
    return Markup(before), Markup(after)


def render(template: str, context: dict[str, Any], root: str) -> bytes:
    """`root` is the way up from the page to its rank's folder."""
    page = environment().get_template(template).render(context).encode(errors="replace")
    return page.replace(_ROOT.encode(), root.encode()).translate(None, _CONTROLS)
