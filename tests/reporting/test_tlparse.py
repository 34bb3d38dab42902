"""tlparse's files."""

import json

from made_up_logs import record, records_of
from support import log_text

import tracepage


def test_tlparses_files(built):
    def read(name):
        return json.loads((built("ranks_collectives") / name).read_bytes())

    events = read("chromium_events.json")
    assert [sum(event["pid"] == rank for event in events) for rank in range(3)] == [
        len(read(f"rank_{rank}/chromium_events.json")) for rank in range(3)
    ]
    assert [(entry["rank"], entry["graph"], len(entry["ops"])) for entry in read("collective_schedules.json")] == [
        (rank, "-_0_0_0", 4) for rank in range(3)
    ]
    assert read("runtime_estimations.json")[0]["ops"][0] == {"name": "op0", "estimated_runtime_ns": 0}
    assert {event["pid"] for event in read("chromium_trace_with_runtime.json") if event["ph"] == "X"} == {0, 1, 2}
    names = [event["args"]["name"] for event in read("trace.json")["traceEvents"] if event["name"] == "process_name"]
    assert names == ["rank 0", "rank 1", "rank 2"]


def test_files_repeat_the_log(built):
    folder, logged = built("compiled_autograd"), list(records_of(log_text("compiled_autograd")))
    assert (folder / "raw.log").read_bytes() == log_text("compiled_autograd")
    events = [json.loads(payload) for _, envelope, payload in logged if "chromium_event" in envelope]
    assert json.loads((folder / "chromium_events.json").read_bytes()) == events
    table, *lines = map(json.loads, (folder / "raw.jsonl").read_text().splitlines())
    assert table == {"string_table": [envelope["str"][0] for _, envelope, _ in logged if "str" in envelope]}
    rest = [one for one in logged if not one[1].keys() & {"str", "chromium_event"}]
    for line, (prefix, envelope, payload) in zip(lines, rest, strict=True):
        assert envelope.items() <= line.items()
        assert prefix.endswith(f"{line['timestamp'][11:-1]} {line['thread']}{line['pathname']}:{line['lineno']}")
        assert payload == ((folder / line["payload_filename"]).read_bytes().decode() if payload is not None else None)
    directory = json.loads((folder / "compile_directory.json").read_bytes())
    assert {"[-/-]", "[0/0]", "[0/0_1]", "[!0/-/-]", "[!0/1/0_1]"} <= directory.keys()
    assert all((folder / entry["url"]).is_file() for group in directory.values() for entry in group["artifacts"])
    assert list(folder.glob("-_0_0_1/dynamo_output_graph_*.txt")) and list(
        folder.glob("0_-_-_0/compiled_autograd_graph_*.txt")
    )


def test_cache_entries_have_their_signs(built):
    [_, directory] = sorted(json.loads((built("cache_near_miss") / "compile_directory.json").read_bytes()).items())
    assert {entry["suffix"] for entry in directory[1]["artifacts"]} == {"", "✅", "❌"}


def test_two_string_tables_become_one(write, out):
    def process(pid, file):
        return record("str", [file, 0], pid=pid) + record(
            "dynamo_start", {"stack": [{"filename": 0}]}, id=(0, 0), pid=pid
        )

    tracepage.report(write(process(1, "a.py"), process(2, "b.py")), out)
    table, *lines = map(json.loads, (out / "raw.jsonl").read_text().splitlines())
    assert [table["string_table"][line["dynamo_start"]["stack"][0]["filename"]] for line in lines] == ["a.py", "b.py"]
