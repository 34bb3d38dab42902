"""Fixtures by name, and ways to run tracepage on them."""

import gzip
import json
import lzma
import subprocess
import sys
from pathlib import Path
from unittest import mock

from tracepage import build
from tracepage.diagnosis import cause
from tracepage.model.pickled import zstd as zstd
from tracepage.options import Options

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "fixtures"
XLA = FIXTURES / "recordings/xla"
RECORDINGS = sorted(FIXTURES.glob("recordings/torch-*/*"))
FIXTURE_INPUTS = {
    **{f"{recording.name}-{recording.parent.name}": recording / "logs" for recording in RECORDINGS},
    **{f"xla-{folder.name}": folder for folder in sorted(XLA.iterdir())},
}
EVERY_LOG = {
    path.relative_to(FIXTURES).as_posix(): path
    for pattern in (
        "recordings/xla/*",
        "**/logs",
        "**/console.txt",
        "causes/*/uncured.log.xz",
        "library-calls/*/uncured.log.xz",
        "profiled/*/slow",
        "without-id/*.xz",
    )
    for path in sorted(FIXTURES.glob(pattern))
    if path.name != "console.txt" or b"torch/_dynamo" in path.read_bytes()
}
COMMAND = [sys.executable, "-m", "tracepage"]


def name_of(recording):
    return f"{recording.name}-{recording.parent.name.removeprefix('torch-')}"


def logs(name, version="2.13.0"):
    return sorted((FIXTURES / f"recordings/torch-{version}" / name / "logs").iterdir())


def uncured_log(scenario):
    return FIXTURES / "causes" / scenario / "uncured.log.xz"


def console_text(report):
    return (FIXTURES / "public-reports" / report / "console.txt").read_text()


def content(log):
    unpack = {".gz": gzip.decompress, ".xz": lzma.decompress}.get(log.suffix, bytes)
    return unpack(log.read_bytes())


def log_text(name, version="2.13.0"):
    return content(logs(name, version)[0])


def cache_run(label, version="2.13.0"):
    """The log of one of the three processes of inductor_train: 1cold, 2warm or 3bypass."""
    truth = json.loads((FIXTURES / f"recordings/torch-{version}/inductor_train/truth.json").read_bytes())
    name = next(process["log"] for process in truth["processes"] if process["label"] == label)
    return next(log for log in logs("inductor_train", version) if log.name.startswith(name))


def analysis_of(paths):
    return build.load(list(map(str, paths)), Options())


def findings_in(paths, kind=None):
    """As data, with their causes and evidence."""
    return [finding for finding in analysis_of(paths).findings if kind in (None, finding.kind)]


def clues_in(load):
    """What `load` gives, and each clue that it diagnosed, with the causes that were considered for it."""
    with mock.patch.object(cause, "candidates", wraps=cause.candidates) as spy:
        return load(), [call.args for call in spy.call_args_list]


def of_function(findings, name):
    return [finding for finding in findings if finding.function.place.function == name]


def compiles_in(paths):
    return [compile for rank in analysis_of(paths).ranks for compile in rank.details.open().recording.compiles]


def command(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, check=False, **options)


def essence(run):
    """What must not depend on how a log was packed or pasted."""
    return run.model_dump(exclude={"inputs", "skipped"}), [
        (one.format, one.records, one.problems) for one in run.inputs
    ]
