"""Compressed files and archives."""

import gzip
import lzma

import pytest
from packing import CLEAN, tarred, zipped
from support import content, essence, log_text, logs, zstd

import tracepage
from tracepage.inputs import containers


def test_a_cut_off_gzip_is_read_as_far_as_it_goes(load):
    packed = gzip.compress(log_text("graph_breaks"))
    run = load(packed[: len(packed) // 2])
    assert 3 < run.totals.compiles < 21 and "cut off" in run.inputs[0].problems[-1].message


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress], ids=["gzip", "zstd"])
def test_junk_after_the_packed_data_costs_no_record(load, compress):
    assert load(compress(log_text("reset")), b"junk\n").compiles == load(log_text("reset")).compiles


def test_a_gzip_without_its_trailer_loses_no_record(load):
    assert load(gzip.compress(log_text("reset"))[:-8]).compiles == load(log_text("reset")).compiles


def test_members_are_never_written_where_they_say(write, tmp_path):
    data = content(logs("reset")[0])
    archive = write(tarred({f"{tmp_path}/escaped": data, "../../escaped": data}), name="in/logs.tar")
    assert tracepage.report(archive, tmp_path / "in/out").totals.compiles == 3
    assert not [*tmp_path.rglob("escaped"), *tmp_path.parent.glob("escaped")]


def test_archive_limits(cli, write, monkeypatch):
    monkeypatch.setattr(containers, "MOST_MEMBERS", 10)
    monkeypatch.setattr(containers, "EXPANSION_FLOOR", 1000)
    nested = CLEAN["dispatch"]
    for _ in range(5):
        nested = gzip.compress(nested)
    for data, cause in (
        (zipped({f"{number}": b"" for number in range(11)}), "more than 10 members"),
        (lzma.compress(b"text\n" * 1_000_000), "expands to more than"),
        (nested, "layers"),
    ):
        code, printed = cli(write(data))
        assert code == 1 and cause in printed


LOG = log_text("loop_break")
SKIPPABLE_FRAME = b"\x50\x2a\x4d\x18\x04\0\0\0size"


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("unpacked_by_a_browser.log.gz", LOG),
        ("misnamed.xz", gzip.compress(LOG)),
        ("two_members.gz", gzip.compress(LOG[:5000]) + gzip.compress(LOG[5000:])),
        ("from_pzstd", b"".join(SKIPPABLE_FRAME + zstd.compress(part) for part in (LOG[:5000], LOG[5000:]))),
        ("twice.gz", gzip.compress(lzma.compress(LOG))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_packing_is_told_by_content(write, load, name, data):
    assert essence(tracepage.load(write(data, name=name))) == essence(load(LOG))
