"""The file of one process: a line of JSON for each record, written at once, since the process may be killed."""

from __future__ import annotations

import json
import os
import sys
import time
from contextlib import suppress

from .plan import Plan

_VERSION = 1
_LONGEST_MESSAGE = 400
_HUGE = 1e30


def finite(number: float) -> float:
    """JSON cannot hold an infinity."""
    return min(number, _HUGE)


class Journal:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._pid: int | None = None
        """The process that has written the file's first line. A forked child begins a file of its own."""
        self._troubles: set[str] = set()

    def path(self, kind: str, ending: str) -> str:
        return os.path.join(self._plan.folder, f"{kind}_{self._plan.role}_{os.getpid()}{ending}")

    def leave_a_mark(self, name: str) -> None:
        """An empty file, which tracepage can look for while the command runs."""
        with suppress(OSError):
            open(self.path(name, ".mark"), "w").close()

    def write(self, record: str, **fields: object) -> None:
        lines = [] if self._pid == os.getpid() else [self._header()]
        lines.append({"record": record, **fields})
        self._pid = os.getpid()
        # A full disk must not cost the program its run.
        with suppress(OSError), open(self.path("probe", ".jsonl"), "a", encoding="utf-8", errors="replace") as file:
            file.write("".join(json.dumps(line, separators=(",", ":"), ensure_ascii=False) + "\n" for line in lines))

    def trouble(self, task: str, error: BaseException | str) -> None:
        """Notes that a task of the probe failed. Only the first failure of each task is kept."""
        if task not in self._troubles:
            self._troubles.add(task)
            message = error if isinstance(error, str) else f"{type(error).__name__}: {error}"
            self.write("trouble", task=task, message=message.strip().partition("\n")[0][:_LONGEST_MESSAGE])

    def _header(self) -> dict[str, object]:
        return {
            "tracepage_probe": _VERSION,
            "record": "process",
            "role": self._plan.role,
            "rank": _rank(),
            "label": _label(),
            "started": time.time(),
        }


def _rank() -> int | None:
    """The rank that torch's log gives this process."""
    distributed = sys.modules.get("torch.distributed")
    has_one = distributed and distributed.is_available() and distributed.is_initialized()
    return int(distributed.get_rank()) if distributed and has_one else None


def _label() -> str:
    """A name by which this process can be recognised in another run."""
    processes = sys.modules.get("multiprocessing")
    name = processes.current_process().name.replace("MainProcess", "") if processes else ""
    return f"{os.environ.get('RANK', '')} {name} {os.path.basename(sys.argv[0]) if sys.argv else ''}"
