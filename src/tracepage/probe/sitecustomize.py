"""Python imports this before the program. It is put beside the probe's package, and not in it."""

import importlib
import os
import sys


def _load_the_hidden_one() -> None:
    """Runs any other `sitecustomize`, such as Debian's, which this file would hide."""
    ours = sys.modules.pop("sitecustomize")
    try:
        importlib.import_module("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


_here = os.path.dirname(os.path.abspath(__file__))
importlib.import_module("_tracepage_probe")
sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != _here]
try:
    importlib.import_module("_tracepage_probe.start").start()
finally:
    _load_the_hidden_one()
