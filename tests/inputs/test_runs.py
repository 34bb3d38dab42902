"""Which logs are of one run."""

import re

from made_up_logs import compiled
from reports import summary

import tracepage


def timed(start, end, function, **rest):
    return compiled((0, 0), function=function, time=start, **rest) + compiled(
        (1, 0), function=function, time=end, **rest
    )


def test_a_folder_gives_the_newest_run(cli, write, tmp_path, out):
    spans = {"old": ("08", "09"), "a": ("10", "12"), "b": ("11", "14"), "c": ("13", "15")}
    for name, hours in spans.items():
        write(timed(*(f"1225 {hour}:00:00.000000" for hour in hours), name), name=f"logs/{name}.log")

    def functions(*flags):
        printed = cli(tmp_path / "logs", "-o", out, "--overwrite", *flags)[1]
        return {compile["function"] for compile in summary(out)["compiles"]}, "old.log" in printed

    assert functions() == ({"a", "b", "c"}, True)
    assert "old.log" in (out / "index.html").read_text()
    assert functions("--latest") == ({"c"}, True)
    assert functions("--all-logs") == (set(spans), False)
    assert tracepage.load(sorted((tmp_path / "logs").iterdir())).totals.compiles == 8


def test_a_run_across_new_years_eve(write, tmp_path, out):
    new_year = {"fields": {"start_time": 1798761600.0}}
    write(timed("1231 22:00:00.000000", "1231 22:30:00.000000", "old", **new_year), name="logs/old")
    write(timed("1231 23:59:00.000000", "0101 00:02:00.000000", "a", **new_year), name="logs/a")
    write(timed("0101 00:01:00.000000", "0101 00:05:00.000000", "b", **new_year), name="logs/b")
    assert {compile.function for compile in tracepage.report(tmp_path / "logs", out).compiles} == {"a", "b"}
    assert set(re.findall(r'"timestamp": "([\d-]+)', (out / "raw.jsonl").read_text())) == {"2026-12-31", "2027-01-01"}
