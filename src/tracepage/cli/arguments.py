"""The command line."""

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable
from pathlib import Path

from tracepage.model.version import __version__

_ABOUT = """Turn torch.compile logs into a report: what happened, at which line, what it cost and what to do.

  TORCH_TRACE=trace_dir python train.py
  tracepage trace_dir"""
_COMMANDS = """other commands, each with its own --help:
  tracepage run -- COMMAND...      run a program and report on it
  tracepage measure -- COMMAND...  see how much is compiled, and whether that is faster and right
  tracepage fix -- COMMAND...      try cures, and get a patch that is proven on the program
  tracepage diff BEFORE AFTER      compare two runs
  tracepage check PATH...          fail when a limit is exceeded, for CI"""
_PATHS = "a log, pasted terminal text, a folder of logs, an archive, or - for standard input"


def _number(kind: Callable[[str], float], least: int, most: float = float("inf")) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= (value := kind(text)) <= most:
            raise ArgumentTypeError(
                f"must be at least {least}" + (f" and at most {most}" if most < float("inf") else "")
            )
        return value

    return number


def _bundle(text: str) -> Path:
    if not text.lower().endswith((".html", ".zip")):
        raise ArgumentTypeError("must end in .html or .zip")
    return Path(text)


def _folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise ArgumentTypeError(f"{text} is not a folder")
    return Path(text)


def _word(text: str) -> str:
    if not text.strip():
        raise ArgumentTypeError("must not be empty")
    return text


def _add_reading(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("which logs (in a folder: those of the newest run)")
    choice = group.add_mutually_exclusive_group()
    choice.add_argument("--latest", action="store_true", help="only the newest log")
    choice.add_argument("--all-logs", action="store_true", help="every log")
    choice.add_argument("--all-ranks-html", action="store_true", help="the newest log of every rank")
    parser.add_argument(
        "-j", "--jobs", type=_number(int, 1), metavar="N", help="processes to use (default: the usable cores)"
    )
    parser.add_argument("-v", "--verbose", action="store_true", help="print every finding and every problem")


def _add_output(parser: ArgumentParser, default: str) -> None:
    parser.add_argument("-o", "--out", type=Path, metavar="DIR", help=f"the report's folder (default: {default})")
    parser.add_argument(
        "--overwrite", action="store_true", help="replace the tracepage or tlparse report in that folder"
    )
    parser.add_argument("--no-browser", action="store_true", help="do not open the report")
    group = parser.add_argument_group("sharing")
    group.add_argument(
        "--bundle",
        type=_bundle,
        action="append",
        default=[],
        metavar="FILE",
        help="also write the report as one .html or .zip file",
    )
    group.add_argument(
        "--bundle-omit",
        choices=("artifacts", "timeline", "raw"),
        action="append",
        default=[],
        help="leave this out of the bundle",
    )
    group.add_argument("--redact", action="store_true", help="replace home folders, user names and environment values")
    group.add_argument(
        "--redact-word",
        type=_word,
        action="append",
        default=[],
        metavar="WORD",
        help="replace this word too; implies --redact",
    )
    group.add_argument(
        "--redact-code", action="store_true", help="also leave out source, graphs and code, and replace your names"
    )


def _add_report(parser: ArgumentParser) -> None:
    _add_output(parser, "tl_out")
    _add_reading(parser)
    parser.add_argument(
        "--source-root", type=_folder, metavar="DIR", help="read whole source files from under this folder"
    )
    parser.add_argument(
        "--watch", action="store_true", help="follow the logs as they grow, and keep the report current"
    )
    parser.add_argument("--serve", action="store_true", help="serve the report on 127.0.0.1")
    parser.add_argument(
        "--port", type=_number(int, 0, 65535), metavar="N", help="the port for --serve (default: 8000, or a free one)"
    )
    parser.add_argument("--token", action="store_true", help="serve, and admit only those who have the printed address")
    parser.add_argument("--strict", action="store_true", help="exit 1 if part of a log or a rank cannot be read")
    group = parser.add_argument_group("as in tlparse")
    group.add_argument(
        "--strict-compile-id", action="store_true", help="exit 1 if a graph or metrics record has no compile id"
    )
    group.add_argument("--custom-header-html", default="", metavar="HTML", help="put this at the top of each page")
    group.add_argument("-p", "--plain-text", action="store_true", help="no effect: artifacts are always plain files")
    group.add_argument("-e", "--export", action="store_true", help="no effect: export logs are recognised")
    group.add_argument(
        "-i", "--inductor-provenance", action="store_true", help="no effect: provenance is shown if logged"
    )


def _report(parser: ArgumentParser) -> None:
    parser.description, parser.epilog, parser.usage = _ABOUT, _COMMANDS, "%(prog)s [options] PATH..."
    parser.add_argument("paths", nargs="+", metavar="PATH", help=_PATHS)
    parser.add_argument("-V", "--version", action="version", version=f"tracepage {__version__}")
    _add_report(parser)


def _run(parser: ArgumentParser) -> None:
    parser.description = "Run a program with TORCH_TRACE set, report on it, and exit as it did."
    _add_command(parser)


def _measure(parser: ArgumentParser) -> None:
    parser.description = (
        "Run a program uncompiled and compiled, with no edit, and say how much is compiled, whether it is faster and "
        "whether it is right. Exit 1 if it fails or its results differ."
    )
    _add_steps(parser)
    _add_command(parser)


def _fix(parser: ArgumentParser) -> None:
    parser.description = (
        "Measure a program, try cures on it, and give a patch of those that help. Your files change only with "
        "--apply. Exit 0 if no error or warning is left with the patch in force."
    )
    parser.add_argument("--apply", action="store_true", help="also write the patch into your files")
    parser.add_argument(
        "--minutes", type=_number(float, 0), default=60, metavar="M", help="stop trying after this long (default: 60)"
    )
    _add_steps(parser)
    _add_command(parser)


def _add_steps(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--steps",
        type=_number(int, 1),
        metavar="N",
        help="stop each run after this many steps (default: 100, or as few as 20 if they are slow)",
    )


def _add_command(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] -- COMMAND..."
    parser.add_argument(
        "--detailed",
        action="store_true",
        help="from torch 2.9 on, also log provenance and the records for comparing ranks; its settings are "
        "in torch's cache keys, so the first such run misses the caches",
    )
    parser.add_argument(
        "--log-dir",
        type=Path,
        default=Path("tl_logs"),
        metavar="DIR",
        help="keep the logs in a new folder in here (default: tl_logs)",
    )
    parser.add_argument("command", nargs="...", metavar="COMMAND", help="such as: python train.py")
    _add_report(parser)


def _diff(parser: ArgumentParser) -> None:
    parser.description, parser.usage = "Compare two runs.", "%(prog)s [options] BEFORE AFTER"
    parser.add_argument("before", metavar="BEFORE", help=_PATHS)
    parser.add_argument("after", metavar="AFTER", help="the same, of the later run")
    _add_output(parser, "tl_diff")
    _add_reading(parser)


def _check(parser: ArgumentParser) -> None:
    parser.description = "Exit 1 on an error, an exceeded limit or a new finding, or if the logs cannot be judged."
    parser.usage = "%(prog)s [options] PATH..."
    parser.add_argument("paths", nargs="+", metavar="PATH", help=_PATHS)
    parser.add_argument(
        "--fail-on",
        choices=("error", "warning"),
        default="error",
        help="the least severity that fails (default: error); with --baseline, any new warning fails",
    )
    parser.add_argument(
        "--max-graph-breaks",
        type=_number(int, 0),
        metavar="N",
        help="fail on graph breaks at more than N distinct places",
    )
    parser.add_argument(
        "--max-recompiles", type=_number(int, 0), metavar="N", help="fail on more than N recompiles, over all ranks"
    )
    parser.add_argument(
        "--max-compile-seconds",
        type=_number(float, 0),
        metavar="S",
        help="fail on more than S seconds of compiling, over all ranks",
    )
    parser.add_argument(
        "--baseline", type=Path, metavar="FILE", help="a summary.json whose errors and warnings are accepted"
    )
    _add_reading(parser)


def parse(argv: list[str]) -> tuple[str, Namespace]:
    """The name of the module that runs the command, and its arguments."""
    commands = {"run": _run, "diff": _diff, "check": _check}
    # Earlier releases lacked these commands and read such a word as a path, which must keep working.
    later = {"measure": _measure, "fix": _fix}
    if argv and argv[0] in later and ("--" in argv or not os.path.lexists(argv[0])):
        commands |= later
    name = argv.pop(0) if argv and argv[0] in commands else ""
    parser = ArgumentParser(
        f"tracepage {name}".strip(), formatter_class=RawDescriptionHelpFormatter, allow_abbrev=False
    )
    commands.get(name, _report)(parser)
    if name not in ("run", *later):
        return name or "report", parser.parse_args(argv) if "--" in argv else parser.parse_intermixed_args(argv)
    arguments = parser.parse_args(argv)
    if arguments.command[:1] == ["--"]:
        del arguments.command[0]
    if not arguments.command or (name in later and "--" not in argv):
        parser.error(f"give the command after --, such as: tracepage {name} -- python train.py")
    return name, arguments
