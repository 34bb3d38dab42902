"""Our files beside those that tlparse itself writes for the same log."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import content, logs

import tracepage

TLPARSE = Path(sys.executable).with_name("tlparse")
NUMBER_AND_SUFFIX = re.compile(r"_\d+\.\w+$")


@pytest.fixture
def both(write, tmp_path):
    def both(name, version="2.13.0"):
        files = [write(content(log), name=f"logs/{log.name.removesuffix('.gz')}") for log in logs(name, version)]
        source = [files[0]] if len(files) == 1 else ["--all-ranks-html", files[0].parent]
        subprocess.run([TLPARSE, "-p", "--no-browser", "-o", tmp_path / "theirs", *source], check=True)
        tracepage.report(files, tmp_path / "ours")
        return tmp_path / "ours", tmp_path / "theirs"

    return both


def parse(text):
    """tlparse reads a float's last digits differently."""
    return json.loads(text, parse_float=lambda number: float(f"{float(number):.12g}"))


def read(file):
    return parse(file.read_bytes())


def artifacts(folder):
    """By label, in order: each file's folder and name without its number, its sign, and its content."""

    def entry(listed):
        text = (folder / listed["url"]).read_text(encoding="utf-8")
        try:
            return NUMBER_AND_SUFFIX.sub("", listed["url"]), listed["suffix"], json.loads(text)
        except ValueError:
            return NUMBER_AND_SUFFIX.sub("", listed["url"]), listed["suffix"], text.strip()

    # tlparse makes pages of the dump files, where ours are text.
    listed = {
        label: [entry(one) for one in group["artifacts"] if not re.search(r"\.html$|^dump_file/", one["url"])]
        for label, group in read(folder / "compile_directory.json").items()
    }
    return {label: entries for label, entries in listed.items() if entries}


def envelopes(folder):
    """Without what differs by design: the year, and the number in a file's name."""
    table, *lines = map(parse, (folder / "raw.jsonl").read_text(encoding="utf-8").splitlines())
    return table, [{**line, "timestamp": line["timestamp"][4:], "payload_filename": None} for line in lines]


@pytest.mark.parametrize(
    ("name", "version"),
    [("provenance", "2.13.0"), ("graph_breaks", "2.13.0"), ("compiled_autograd", "2.16.0"), ("recompiles", "2.5.1")],
)
def test_one_log(both, name, version):
    ours, theirs = both(name, version)
    assert artifacts(ours) == artifacts(theirs) != {}
    assert envelopes(ours) == envelopes(theirs)
    assert read(ours / "chromium_events.json") == read(theirs / "chromium_events.json") != []
    assert (ours / "raw.log").read_bytes() == (theirs / "raw.log").read_bytes()
    metrics_pages = [
        {page.parent.name for page in side.glob("*/compilation_metrics_*.html")} for side in (ours, theirs)
    ]
    assert metrics_pages[0] >= metrics_pages[1] != set()
    assert {file.name for file in theirs.glob("*.*")} <= {file.name for file in ours.glob("*.*")}


def test_many_ranks(both):
    ours, theirs = both("ranks_collectives")
    assert {file.name for file in theirs.iterdir()} <= {file.name for file in ours.iterdir()}
    for name in ("collective_schedules.json", "runtime_estimations.json"):
        assert read(ours / name) == sorted(read(theirs / name), key=lambda entry: entry["rank"]) != []
    events = [sorted(read(side / "chromium_events.json"), key=lambda event: event["pid"]) for side in (ours, theirs)]
    assert events[0] == events[1] != []
    parity = [read(side / "rank_0/collectives_parity.json") for side in (ours, theirs)]
    assert parity[0].keys() == parity[1].keys() and parity[0]["graphs"] == parity[1]["graphs"]
