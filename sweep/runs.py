"""Runs `tracepage fix` on one model, and then the program itself with the patch applied."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from cases import PROGRAMS, SWEEP, Case

PYTHON = os.environ.get("SWEEP_PYTHON", str(SWEEP.parent / ".venv-sweep/bin/python"))
_SHARED = ("common.py", "small.py", "witness.py", "without_torchvisions_operators.py")
_MOST_MINUTES = "8"
_INTERRUPTED = (130, -signal.SIGINT)
_ENVIRONMENT = {**os.environ, "OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1"}


def _command(case: Case) -> list[str]:
    launcher = ["-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    return [PYTHON, *(launcher if case.program == "two_ranks" else ()), "main.py", case.model]


def _copy_the_program(case: Case, folder: Path) -> None:
    (folder / ".git").mkdir(parents=True)  # `fix` patches nothing outside the nearest repository
    shutil.copy(PROGRAMS / f"{case.program}.py", folder / "main.py")
    for name in _SHARED:
        shutil.copy(PROGRAMS / name, folder)


def _execute(command: list[str], folder: Path) -> None:
    with (folder / "output.txt").open("w") as output:
        ended = subprocess.run(
            command, cwd=folder, env=_ENVIRONMENT, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    if ended.returncode in _INTERRUPTED:
        raise KeyboardInterrupt  # so that the model is run again next time
    (folder / "exit_code").write_text(str(ended.returncode))


def run(case: Case) -> None:
    shutil.rmtree(case.folder, ignore_errors=True)
    original, patched = case.folder / "original", case.folder / "patched"
    _copy_the_program(case, original)
    fix = [sys.executable, "-m", "tracepage", "fix", "--minutes", _MOST_MINUTES]
    _execute([*fix, "--", *_command(case)], original)
    if (patch := original / "tl_out/fix.patch").exists():
        _copy_the_program(case, patched)
        subprocess.run(["patch", "--quiet", "-p1", "--input", patch], cwd=patched, check=True)
        _execute(_command(case), patched)
    (case.folder / "ended").touch()


def has_ended(case: Case) -> bool:
    return (case.folder / "ended").exists()
