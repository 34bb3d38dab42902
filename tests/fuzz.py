"""Fuzzes the whole build on one format, outside CI: `python tests/fuzz.py FORMAT SECONDS`.

An input that crashes, or takes over 5 seconds, is saved in the current folder. Add a small form of it to
tests/formats/test_slow_patterns.py.
"""

import itertools
import json
import re
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

# The helpers import tracepage too, and a module that is imported before this block is not instrumented.
with atheris.instrument_imports(include=["tracepage"]):
    from measured import EXPECTED, files_of
    from support import FIXTURES, XLA, content, log_text

    import tracepage.api
    import tracepage.reporting.writing
    from tracepage.formats import MARKERS

    dict(MARKERS)  # it imports every format


def seeds(format):
    if format == "torch-trace":
        for name in ("guards", "loop_break", "draft_export", "secrets", "ranks_order", "compiled_autograd"):
            records = re.split(rb"\n(?!\t)", log_text(name))
            kinds = {re.sub(rb"\d", b"", record.partition(b"] ")[2][:60]): record for record in records}
            small = [
                record if len(record) < 2500 else re.sub(rb'"\w+_config": "(?:[^"\\]|\\.)*", ', b"", record)[:5000]
                for record in kinds.values()
            ]
            yield from (b"\n".join(small[:2] + small[at : at + 4]) + b"\n" for at in range(0, len(small), 4))
    if format == "torch-console":
        for file in FIXTURES.glob("public-reports/*/console.txt*"):
            yield from (content(file)[:6000], content(file)[-4000:])
    if format == "profile":
        for file in FIXTURES.glob("profiled/*/slow/profile.json.gz"):
            events = {event["name"]: event for event in json.loads(content(file))["traceEvents"]}
            yield json.dumps({"schemaVersion": 1, "traceEvents": list(events.values())[:30]}).encode()
    if format == "probe":
        for name in EXPECTED:
            lines = files_of(name)["probe.jsonl"].splitlines(keepends=True)
            # Of each run, the last record of each kind.
            runs = itertools.accumulate(b"tracepage_probe" in line for line in lines)
            yield b"".join({(run, line[:18]): line for run, line in zip(runs, lines, strict=True)}.values())
    patterns = {
        "xla-debug": ["*/console.txt", "causes/metrics*"],
        "xla-graphs": ["*/graphs.*"],
        "dispatch": ["dispatch/console.txt"],
    }
    for data in (file.read_bytes() for pattern in patterns.get(format, ()) for file in XLA.glob(pattern)):
        yield from (data[:9000], data[-4000:])


if __name__ == "__main__":
    format, seconds = sys.argv[1:3] or ("torch-trace", "60")
    work = Path(tempfile.mkdtemp())
    (work / "corpus").mkdir()
    for number, seed in enumerate(seeds(format)):
        (work / f"corpus/{number}").write_bytes(seed)

    def build(data):
        (work / "log").write_bytes(data)
        with suppress(tracepage.TracepageError):
            tracepage.report(work / "log", work / "out", overwrite=True)
        shutil.rmtree(work / "out", ignore_errors=True)

    atheris.Setup(
        [sys.argv[0], f"-max_total_time={seconds}", "-timeout=5", "-max_len=12000", str(work / "corpus")], build
    )
    atheris.Fuzz()
