"""Runs the user's command again and again with the probe in it, each time in a scratch folder of its own."""

import itertools
import os
import shutil
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import resources
from pathlib import Path

import msgspec
from msgspec.structs import replace

from tracepage.formats.interface import Notes
from tracepage.formats.probe.scanning import scan
from tracepage.inputs.log import whole
from tracepage.model.command import INTERRUPTED, Command
from tracepage.trials.plans import Plan
from tracepage.trials.processes import VARIABLE, Execution, Follow, position_of_the_input, wait_for
from tracepage.trials.run_folder import keep_exit_code, keep_messages
from tracepage.trials.runs import Run

_PACKAGE = "_tracepage_probe"
SILENT_SECONDS = 60


class Runner:
    def __init__(self, command: list[str], scratch: Path, variables: Mapping[str, str]) -> None:
        self._command, self._scratch, self._variables = command, scratch, variables
        self._numbers = itertools.count(1)
        self._input_start = position_of_the_input()
        # With this name in their path, the probe's frames are not taken for the user's own code.
        self._packages = scratch / "site-packages"
        with resources.as_file(resources.files("tracepage") / "probe") as probe:
            shutil.copytree(probe, self._packages / _PACKAGE, ignore=shutil.ignore_patterns("__pycache__"))
        (self._packages / _PACKAGE / "sitecustomize.py").rename(self._packages / "sitecustomize.py")

    def run(
        self,
        plan: Plan,
        *,
        logs: Path | None = None,
        most_seconds: float | None = None,
        show: Callable[[bytes], None] | None = None,
        follow: Follow = wait_for,
        on_silence: Callable[[], None] | None = None,
    ) -> Run:
        """Runs the command once. With `show`, it keeps our standard output, and `show` is given its standard error.

        `on_silence` is called once if the probe has written nothing after `SILENT_SECONDS`. Until the probe sees steps,
        it cannot stop the command.
        """
        folder = self._scratch / f"run_{next(self._numbers)}"
        run = Run(folder=folder, logs=logs or folder / "logs")
        for made in (folder, run.logs):
            made.mkdir(exist_ok=True)
        plan = replace(plan, folder=str(folder), cache=str(self._scratch / "caches" / (plan.cache or "first")))
        (folder / "plan.json").write_bytes(msgspec.json.encode(plan))
        start = time.monotonic()
        execution = Execution(folder, most_seconds and start + most_seconds, self._input_start)
        with run.console.open("ab") as console, run.console.open("rb") as unread:

            def follow_and_show(has_ended: Callable[[], bool]) -> None:
                def check() -> bool:
                    nonlocal on_silence
                    is_over = has_ended()
                    if on_silence and time.monotonic() - start > SILENT_SECONDS:
                        if not any(folder.glob("probe_*.jsonl")):
                            on_silence()
                        on_silence = None
                    if show:
                        show(unread.read())
                    return is_over

                follow(check)

            try:
                environment = self._environment(plan, run)
                run.command = execution.run(
                    self._command, environment, None if show else console, console, follow_and_show
                )
            except KeyboardInterrupt:
                run.command, run.was_interrupted = Command(INTERRUPTED), True
        run.seconds, run.ran_out_of_time = time.monotonic() - start, execution.ran_out_of_time
        _gather(run)
        return run

    def _environment(self, plan: Plan, run: Run) -> dict[str, str]:
        environment = {"PYTHONHASHSEED": "0", "KINETO_LOG_LEVEL": "6", **os.environ, **self._variables}
        environment.pop("TORCH_DTRACE", None)  # it would win over TORCH_TRACE
        return environment | {
            VARIABLE: str(run.folder / "plan.json"),
            "PYTHONPATH": os.pathsep.join(filter(None, (str(self._packages), os.environ.get("PYTHONPATH")))),
            "TORCH_TRACE": str(run.logs.absolute()),
            "TORCHINDUCTOR_CACHE_DIR": plan.cache,
            "TRITON_CACHE_DIR": os.path.join(plan.cache, "triton"),
        }


def _gather(run: Run) -> None:
    for file in run.folder.glob("probe_*.jsonl"):
        # A process that was killed may have written half a line.
        data = file.read_bytes()
        file.write_bytes(data[: data.rfind(b"\n") + 1])
        if journals := scan(whole(file), Notes()):
            run.journals[file] = journals[0]
    for profile in run.folder.glob("profile_*.json") if not run.was_interrupted else ():
        shutil.move(profile, run.logs)
    keep_exit_code(run.logs, run.command)
    with suppress(OSError):
        keep_messages(run.logs, run.console)
