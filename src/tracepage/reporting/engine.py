"""Renders pages. Every link goes through `url`."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape
from msgspec import Struct

from tracepage import spelling, urls
from tracepage.compiles.titles import frame_title, title_of
from tracepage.model.shapes import Tensor, plain_source
from tracepage.model.stack import Stack, segments
from tracepage.model.version import __version__
from tracepage.reporting.assets import asset, resource
from tracepage.reporting.pages.common import chip_of
from tracepage.reporting.run_time_words import KERNEL_KINDS

# Stands for the way up to the rank's folder until a page is written, so that a fragment can serve any page.
# Text from a log cannot spell it, since "<" is escaped.
_ROOT = "<root>"
_CODE = re.compile(r"`([^`\n]+)`")
_ROWS_SHOWN = 200
_PIECES_AT_A_TIME = 2000
_HIDDEN, _SHOWN = Markup(" hidden"), Markup()
_CONTROLS = bytes(code for code in range(32) if code not in b"\t\n")


def url(path: str) -> Markup:
    return Markup(_ROOT) + path


def _overflow(position: int) -> Markup:
    """Rows past the first few hundred are in the page but hidden, which keeps a long table quick to open."""
    return _HIDDEN if position > _ROWS_SHOWN else _SHOWN


@lru_cache(maxsize=256)
def _prose(text: str) -> Markup:
    return Markup(_CODE.sub(r"<code>\1</code>", str(escape(text))))


@lru_cache(maxsize=2048)
def _stack(stack: Stack) -> Markup:
    return Markup(environment().get_template("parts/stack.html").render(segments=segments(stack)))


@lru_cache(maxsize=8192)
def _tensor_cells(tensor: Tensor) -> str:
    return str(vars(environment().get_template("parts/tensor_cells.html").module)["cells"](tensor))


def _tensor_rows(tensors: list[Tensor]) -> Markup:
    rows = [f"<tr{_overflow(position)}>{_tensor_cells(tensor)}</tr>" for position, tensor in enumerate(tensors, 1)]
    return Markup("\n".join(rows))


def _storage(size: int | str | None) -> str:
    """The size of a tensor's storage, which may be a symbolic expression."""
    return spelling.size(size) if isinstance(size, int) and abs(size) < 10**18 else str(size or "")


@lru_cache(maxsize=4)
def _settings(settings: tuple[tuple[str, str], ...]) -> Markup:
    return Markup(environment().get_template("parts/settings.html").render(settings=settings))


def _logged(value: object) -> object:
    return "not logged" if value is None else value


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.3f} ms"


@cache
def environment() -> Environment:
    env = Environment(
        loader=FileSystemLoader(resource("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        # An earlier release cached its templates under Jinja's default name, and compiled them differently.
        bytecode_cache=FileSystemBytecodeCache(pattern="tracepage-%s.cache"),
    )
    env.filters |= {
        "prose": _prose,
        "plain_source": plain_source,
        "logged": _logged,
        "storage": _storage,
        "milliseconds": _milliseconds,
        "frame_title": frame_title,
        "title_of": title_of,
        "as_chip": chip_of,
    }
    # These recur on many pages, so each is rendered once.
    env.filters |= {"stack": _stack, "tensor_rows": _tensor_rows, "settings": _settings}
    spelled = ("duration", "brief_duration", "percent", "size", "plural", "clip", "first_line", "which_ranks")
    env.filters |= {name: getattr(spelling, name) for name in spelled}
    env.globals |= {
        "url": url,
        "overflow": _overflow,
        "urls": urls,
        "version": __version__,
        "kernel_kinds": KERNEL_KINDS,
    }
    env.tests["web"] = urls.is_web
    # A macro call costs more than the few tags that it gives, and these come with the same arguments over and over.
    macros = env.get_template("parts/small.html").module
    env.globals |= {name: lru_cache(4096)(getattr(macros, name)) for name in ("help", "status", "place", "chip")}
    return env


class PageFrame(Struct, frozen=True):
    """What stands before and after the content of every page of a section."""

    before: Markup
    after: Markup


def frame_of(site: object, section: str) -> PageFrame:
    template = environment().get_template("parts/frame.html")
    frame = template.render(site=site, section=section, style=asset("css").path, script=asset("js").path)
    before, _, after = frame.rpartition("<content>")
    return PageFrame(Markup(before), Markup(after))


def render(template: str, data: object, frame: PageFrame, root: str) -> bytes:
    """`root` is the way up from the page to its rank's folder."""
    return _finished(environment().get_template(template).render(page=data, frame=frame), root)


def render_in_pieces(template: str, data: object, frame: PageFrame, root: str) -> Iterator[bytes]:
    """Renders a page bit by bit. That is slower than `render`, but a long page is never whole in memory."""
    pieces = environment().get_template(template).stream(page=data, frame=frame)
    pieces.enable_buffering(_PIECES_AT_A_TIME)
    return (_finished(piece, root) for piece in pieces)


def _finished(html: str, root: str) -> bytes:
    return html.encode(errors="replace").replace(_ROOT.encode(), root.encode()).translate(None, _CONTROLS)
