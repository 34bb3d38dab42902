"""Runs the program as if a patch were applied, though the user's files stay as they are."""

from __future__ import annotations

import io
import linecache
import os
import sys
import tokenize
from importlib.machinery import SourceFileLoader
from types import CodeType, ModuleType
from typing import IO, Any

from .imports import after_import
from .journal import Journal

_RUNNER = os.path.join(os.path.dirname(__file__), "run_script.py")


def put_in_force(files: dict[str, str], journal: Journal) -> None:
    def text_of(path: object) -> str | None:
        return files.get(os.path.realpath(path)) if isinstance(path, str) else None

    def take(path: str) -> str | None:
        if (text := text_of(path)) is not None:
            # Torch quotes lines through `linecache`. An entry that has no time is never checked against the disk.
            for name in (path, os.path.abspath(path)):
                linecache.cache[name] = (len(text), None, io.StringIO(text, newline=None).readlines(), name)
            journal.leave_a_mark(f"patched_{sorted(files).index(os.path.realpath(path))}")
        return text

    get_code, open_code = SourceFileLoader.get_code, io.open_code

    def get_patched_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        """No bytecode is read or written for a patched file."""
        text = take(loader.path)
        return get_code(loader, name) if text is None else compile(text, loader.path, "exec", dont_inherit=True)

    def open_patched_code(path: str) -> IO[bytes]:
        """`runpy` reads files through this function, as when `multiprocessing` loads the script in a child."""
        text = take(path)
        return open_code(path) if text is None else io.BytesIO(_encoded(text))

    def keep_from_pytest(rewrite: ModuleType) -> None:
        """Makes pytest take the patched text too. Otherwise it would read a test's file from the disk."""
        find_spec = rewrite.AssertionRewritingHook.find_spec

        def find_unpatched(*arguments: Any, **keywords: Any) -> Any:
            spec = find_spec(*arguments, **keywords)
            return None if spec and text_of(spec.origin) is not None else spec

        rewrite.AssertionRewritingHook.find_spec = find_unpatched

    SourceFileLoader.get_code = get_patched_code  # type: ignore[assignment]
    io.open_code = open_patched_code
    after_import("_pytest.assertion.rewrite", keep_from_pytest)
    if sys.argv and text_of(sys.argv[0]) is not None:
        _start_again_through_the_runner()


def _encoded(text: str) -> bytes:
    return text.encode(tokenize.detect_encoding(io.BytesIO(text.encode()).readline)[0])


def _start_again_through_the_runner() -> None:
    """The interpreter reads the script that it was given in C, where no hook reaches."""
    whole = getattr(sys, "orig_argv", [sys.executable, *sys.argv])
    flags = whole[1 : len(whole) - len(sys.argv)]
    os.execv(sys.executable, [sys.executable, *flags, _RUNNER, *sys.argv])
