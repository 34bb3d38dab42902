"""What `run`, `measure` and `fix` share: they run the user's command, and report on its logs."""

from argparse import Namespace
from pathlib import Path

from tracepage.cli.common import target_of
from tracepage.cli.terminal import complain
from tracepage.model.errors import TracepageError, explained
from tracepage.output.staging import Target, real
from tracepage.trials.run_folder import fresh_folder

DETAILED = {"INDUCTOR_PROVENANCE": "1", "LOG_TLPARSE": "1"}
_NOTHING_COMPILED = """nothing was compiled, so there is no report. The usual reasons:
  - Only calls of the compiled model itself are compiled. `torch.compile(model).generate()` and other methods go around
    it; write `model.forward = torch.compile(model.forward)`.
  - The result of `torch.compile(model)` was dropped or never called, or the program ended before the first call.
  - Compiling is turned off, as by TORCHDYNAMO_DISABLE=1 or TORCH_COMPILE_DISABLE=1.
  - The first call was under a dispatch mode, such as `FlopCounterMode`. Torch then skips the function for good.
  - The program runs on another machine or in a container that does not get this environment."""


def folders_for(arguments: Namespace) -> tuple[Target, Path]:
    """Returns the report's target and a new folder for the logs, and makes that folder the path to read."""
    target = target_of(arguments, "tl_out")
    if real(arguments.log_dir).is_relative_to(real(target.folder)):
        raise TracepageError(f"{target.folder} would hold the logs; name another folder with -o or --log-dir.")
    with explained(f"make a folder in {arguments.log_dir}"):
        target.check([])
        logs = fresh_folder(arguments.log_dir)
    arguments.paths, arguments.all_logs = [str(logs)], not (arguments.latest or arguments.all_ranks_html)
    return target, logs


def cannot_run(command: list[str], error: OSError) -> int:
    """Says that the command could not be started, and returns the exit code that a shell would give."""
    complain(f"error: cannot run {command[0]}: {error.strerror}.")
    return 127 if isinstance(error, FileNotFoundError) else 126


def tell_that_nothing_was_compiled(exit_code: int | None) -> None:
    if exit_code:
        complain(f"the command ended with exit code {exit_code} before anything was compiled, so there is no report.")
    else:
        complain(_NOTHING_COMPILED)
