"""The `tracepage` command."""

import gc
import importlib
import os
import signal
import sys
from collections.abc import Sequence

from tracepage.cli.arguments import parse
from tracepage.cli.terminal import complain
from tracepage.model.command import INTERRUPTED, SIGNALLED
from tracepage.model.errors import TracepageError

_LARGER_THAN_A_CHUNK = 16 << 20
_OBJECTS_BETWEEN_COLLECTIONS = 20_000
"""Python's default would cost a tenth of a short run. With many more, the garbage of rendered pages fills memory."""


def main(argv: Sequence[str] | None = None) -> int:
    command, arguments = parse(list(sys.argv[1:] if argv is None else argv))
    try:
        return int(importlib.import_module(f"tracepage.cli.{command}").run(arguments))
    except TracepageError as error:
        complain(f"error: {error}")
    except KeyboardInterrupt:
        complain("interrupted")
        return INTERRUPTED
    except MemoryError:
        complain("error: out of memory.")
    except Exception as error:
        if arguments.verbose:
            raise
        complain(
            f"error: tracepage itself failed ({type(error).__name__}: {error}). Please report it, with what -v prints."
        )
    return 1


def _keep_chunks_on_the_heap() -> None:
    """glibc would map fresh pages for each chunk of a log. Once it has freed a larger block, it reuses its heap."""
    bytes(_LARGER_THAN_A_CHUNK)


def start() -> None:
    """The entry point of the process, which may do what a function in someone else's program may not."""
    # So that a job scheduler's kill also removes the half-built report.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(SIGNALLED + number))
    for stream in ("stdout", "stderr"):
        if getattr(sys, stream) is None:  # closed, as by `>&-`
            setattr(sys, stream, os.fdopen(os.open(os.devnull, os.O_WRONLY), "w"))
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    _keep_chunks_on_the_heap()
    sys.setswitchinterval(0.001)  # threads of this process hand the workers their tasks
    code = main()
    gc.freeze()  # or else the collector would search all that is left, just before the process ends
    sys.exit(code)
