"""Writes to the terminal. Text from a log cannot move the cursor, set a colour or give a CI command."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TextIO

_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_CI_COMMAND = re.compile(r"^[^\S\n]*:(?=:)|#(?=#\[)", re.MULTILINE)
_STYLES = {"error": "1;31", "warning": "1;33", "info": "1;34", "good": "1;32", "bold": "1", "dim": "2"}


def harmless(text: str) -> str:
    escaped = _CONTROLS.sub(lambda control: control[0].encode("unicode_escape").decode(), text)
    return _CI_COMMAND.sub(lambda command: command[0] + " ", escaped)


def _write(stream: TextIO, text: str) -> None:
    encoding = stream.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except OSError as error:
        # A closed pipe or terminal must cost neither the report nor the exit code.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if stream is sys.stdout and not isinstance(error, BrokenPipeError):
            complain(f"cannot write to standard output: {error.strerror}.")


def say(*parts: str | tuple[str, str]) -> None:
    """Each part is a text, or a text and its style."""
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    styled = (part if isinstance(part, tuple) else (part, "") for part in parts)
    texts = (
        f"\x1b[{_STYLES[style]}m{harmless(text)}\x1b[0m" if style and coloured else harmless(text)
        for text, style in styled
    )
    _write(sys.stdout, "".join(texts))


def say_verbatim(line: str) -> None:
    _write(sys.stdout, line)


def complain(text: str) -> None:
    _write(sys.stderr, harmless(f"tracepage: {text}"))


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """Shows only on a terminal, and only for long input."""
    bars: list[Any] = []
    with ExitStack() as stack:

        def advance(count: int, total: int) -> None:
            if not bars and total > 20_000_000 and sys.stderr.isatty():
                from tqdm import tqdm

                tqdm.monitor_interval = 0  # no thread, since workers are forked
                bars.append(
                    stack.enter_context(tqdm(desc="Reading", total=total, unit="B", unit_scale=True, leave=False))
                )
            for bar in bars:
                bar.update(count)

        yield advance
