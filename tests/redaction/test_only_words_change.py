"""On every fixture, a redacted report has the diagnosis of the plain one."""

import pytest
from made_up_logs import compiled
from reports import dead_links, summary
from support import FIXTURE_INPUTS

import tracepage

LEVELS = {
    "redact": ["--redact"],
    "code": ["--redact-code"],
    # Words that torch's messages, paths and ids are made of.
    "words": [f"--redact-word={word}" for word in ("torch", "size", "graph", "site", "resume", "e", "0")],
}


def diagnosis(run):
    finding_fields = ("kind", "cause", "severity", "line", "count", "seconds", "compiles", "ranks")
    compile_fields = ("key", "id", "rank", "status", "line", "seconds")
    return {
        "totals": run["totals"],
        "findings": [[finding[field] for field in finding_fields] for finding in run["findings"]],
        "compiles": [[compile[field] for field in compile_fields] for compile in run["compiles"]],
        "inputs": [(source["records"], source["problems"]) for source in run["inputs"]],
        "xla": run["xla"],
        "dispatch": run["dispatch"],
    }


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("name", FIXTURE_INPUTS)
def test_the_diagnosis_is_the_same(cli, out, name, level):
    plain = tracepage.load(FIXTURE_INPUTS[name], all_logs=True).model_dump()
    assert cli(FIXTURE_INPUTS[name], "--all-logs", "-o", out, *LEVELS[level])[0] == 0
    redacted = summary(out)
    assert diagnosis(redacted) == diagnosis(plain)
    assert len({finding["page"] for finding in redacted["findings"]}) == len(plain["findings"])
    assert dead_links(out) == []


def test_a_diff_counts_the_same_changes(cli, write):
    runs = [write(compiled((0, 0), fields={"dynamo_config": f'{{"secret_knob": {value}}}'})) for value in (1, 2)]
    printed = cli("diff", *runs, "--redact-code")[1]
    assert "1 changed setting" in printed and "secret_knob" not in printed
