"""Records that answer a question about their compile. The texts have the form that torch's source gives them."""

import json

import pytest
from made_up_logs import artifact, compiled, record
from reports import page_text
from support import compiles_in, findings_in

import tracepage

ID = (0, 0)
MISMATCH = "DIFFS rank 0 vs rank 2:\n  node 3:\n    rank 0: aten.add\n    rank 2: aten.mul\n"
SIZES = "hash(1)a.py:3:f:\n  L['x']: tensor size=[?, 4] stride=[4, 1]\n  L['y']: tensor size=[4] stride=[1]\n"
SPLIT = "class GraphModule(Module):\n    class submod_0(Module):\n        pass\n    class submod_1(Module):\n"


@pytest.mark.parametrize(
    ("name", "payload", "words"),
    [
        ("inductor_spmd_graph_mismatch", MISMATCH, "Where rank 0 has `aten.add`, rank 2 has `aten.mul`."),
        ("get_local_code_state", SIZES, "from the start: `x`."),
        ("optimize_ddp_split_graph", SPLIT, "into 2 parts"),
        ("compiled_autograd_compile_reasons", '["far", "a new node"]', "Torch says: a new node"),
        ("min_cut_failed_edge_list", "a b", "neither saved nor computed again"),
    ],
)
def test_a_record_becomes_a_note(write, name, payload, words):
    [compile] = compiles_in([write(compiled(ID, artifact(name, payload, id=ID)))])
    [note] = compile.notes
    assert words in note


@pytest.mark.parametrize(
    "name", ["get_local_code_state", "optimize_ddp_split_graph", "compiled_autograd_compile_reasons"]
)
def test_a_record_that_tells_nothing_gives_no_note(write, name):
    [compile] = compiles_in([write(compiled(ID, artifact(name, "[1]", id=ID)))])
    assert compile.notes == []


def test_a_result_that_cannot_be_pickled_is_a_bypass(write):
    payload = json.dumps({"error": "cannot pickle a lock", "field": "subclass_meta"})
    [finding] = findings_in([write(compiled(ID, artifact("aotautograd_cache_pickle_failure", payload, id=ID)))])
    assert finding.cause == "unpicklable-cache-entry"
    assert finding.evidence.reason.endswith("cannot pickle a lock (in subclass_meta)")


def test_a_precompiled_function_without_its_code_is_a_bypass(write):
    [finding] = findings_in([write(compiled(ID) + artifact("dynamo_cache_bypass", '{"missing_backend": "fn_1"}'))])
    assert (finding.kind, finding.evidence.caches) == ("cache-bypass", ["Precompile"])


def test_notes_and_regions_are_on_the_page_of_their_compile(write, tmp_path):
    code = record("inductor_output_code", payload="pass", id=ID, subgraph_name="attention")
    log = write(compiled(ID, artifact("optimize_ddp_split_graph", SPLIT, id=ID), code))
    tracepage.report(log, tmp_path / "report")
    text = page_text(next(tmp_path.glob("report/*_0_0*/compilation_metrics*.html")))
    assert "into 2 parts" in text and "Region: attention" in text


def test_the_overview_lists_the_custom_operators_of_all_compiles(write, tmp_path):
    first = compiled(ID, fields={"compliant_custom_ops": ["mine::fast"], "non_compliant_ops": ["mine::old"]})
    second = compiled((1, 0), function="g", fields={"compliant_custom_ops": ["mine::fast"]})
    tracepage.report(write(first + second), tmp_path / "report")
    text = " ".join(page_text(tmp_path / "report/index.html").split())
    assert "mine::old not tagged 1 compile mine::fast tagged as compliant 2 compiles" in text
