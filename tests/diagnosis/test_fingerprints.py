"""The same problem is the same finding in another run."""

import json

import pytest
from made_up_logs import SCRIPT, artifact, compiled, recompiled
from support import FIXTURES, log_text

import tracepage


@pytest.fixture
def diff(cli, out):
    def run(before, after):
        assert cli("diff", before, after, "-o", out, "--overwrite")[0] == 0
        return json.loads((out / "diff.json").read_bytes())

    return run


def fingerprints(path):
    return {finding.fingerprint for finding in tracepage.load(path).findings}


def recompile(frame, guard, **place):
    return compiled((frame, 0), **place) + recompiled((frame, 1), f"{frame}/0: {guard}", **place)


def breaks_at(*lines, reason="Call to `torch._dynamo.graph_break()`"):
    reports = (f"Graph break in user code at {SCRIPT}:{line}\nGraph Break Reason: {reason}" for line in lines)
    return compiled((0, 0), *(artifact("dynamo_graph_break_reason", report, id=(0, 0)) for report in reports))


@pytest.mark.parametrize("version", ["2.5.1", "2.8.0", "2.16.0"])
@pytest.mark.parametrize("name", ["graph_breaks", "recompiles", "failures"])
def test_on_another_torch(diff, name, version):
    before, after = (FIXTURES / f"recordings/torch-{number}" / name / "logs" for number in (version, "2.13.0"))
    assert fingerprints(before) == fingerprints(after)
    changes = diff(before, after)
    assert (changes["new"], changes["fixed"], changes["not_reached"]) == ([], [], [])


def test_when_an_earlier_break_is_fixed(write):
    resumed = write(recompile(1, "mode == 'a'", function="torch_dynamo_resume_in_f_at_3", line=3))
    assert fingerprints(resumed) == fingerprints(write(recompile(0, "mode == 'a'")))


@pytest.mark.parametrize(("left", "fixed"), [(6, 5), (5, 7)])
def test_which_of_two_alike_is_fixed(write, diff, left, fixed):
    changes = diff(write(breaks_at(5, 7)), write(breaks_at(left)))
    assert ([finding["line"] for finding in changes["fixed"]], changes["new"]) == ([fixed], [])


def test_another_kind_of_break_in_the_same_function_is_new(write):
    assert fingerprints(write(breaks_at(5))).isdisjoint(fingerprints(write(breaks_at(5, reason="Tensor.item"))))


def test_a_break_behind_a_new_failure_is_not_fixed(write, diff):
    changes = diff(write(breaks_at(5)), write(compiled((0, 0), fields={"fail_type": "E", "fail_reason": "no"})))
    assert (changes["fixed"], len(changes["not_reached"])) == ([], 1)


def test_no_address_counts(write):
    first, second = (recompile(0, f"c == <__main__.Cfg object at 0x7f{end}>") for end in ("ab12cd34", "ee0f99a1"))
    assert fingerprints(write(first)) == fingerprints(write(second))


@pytest.mark.parametrize("lines", [400, 720, 1500, 3000])
def test_nothing_is_fixed_that_the_later_run_never_reached(write, diff, lines):
    text = log_text("recompiles")
    changes = diff(write(text), write(*text.splitlines(keepends=True)[:lines]))
    assert changes["fixed"] == [] and changes["not_reached"]


@pytest.mark.parametrize("case", ["many_values", "library_logging", "layer_index", "while_tensor", "missing_fake"])
def test_a_cure_shows_as_fixed(diff, case):
    changes = diff(FIXTURES / "public-reports" / case / "logs", FIXTURES / "public-reports" / case / "fixed")
    assert changes["fixed"] and changes["not_reached"] == []


def test_a_graph_of_another_function_is_a_changed_graph(diff):
    case = FIXTURES / "public-reports/hf_repeated_blocks"
    assert [graph["function"] for graph in diff(case / "logs", case / "fixed")["graphs"]] == [
        "LlamaDecoderLayer.forward"
    ]
