"""What makes two compiles, or two findings, the same."""

import pytest
from made_up_logs import compiled, in_another_checkout, record, rewritten
from support import FIXTURES, analysis_of, log_text

from tracepage.compiles.timing import by_function
from tracepage.compiles.titles import title_of


@pytest.mark.parametrize("name", ["graph_breaks", "recompiles", "failures", "specialization"])
def test_fingerprints_survive_moved_lines_and_checkouts(name, load):
    before, after = load(log_text(name)), load(rewritten(log_text(name), in_another_checkout))
    assert [finding.line + 40 for finding in before.findings] == [finding.line for finding in after.findings]
    prints = [finding.fingerprint for finding in before.findings]
    assert prints == [finding.fingerprint for finding in after.findings] and len(set(prints)) == len(prints)


def test_methods_of_one_name_are_told_apart_by_their_class(findings):
    def method(frame, line, owner, *, recompiles):
        tree = f"| +- GuardManager: source=L['self'], accessed_by=X, type=<class 'model.{owner}'>"
        first = compiled((frame, 0), record("dynamo_cpp_guards_str", payload=tree, id=(frame, 0)), line=line)
        return first + compiled((frame, 1), line=line) if recompiles else first

    [encoder] = findings(method(0, 10, "Encoder", recompiles=True), method(1, 50, "Decoder", recompiles=False))
    [decoder] = findings(method(0, 10, "Encoder", recompiles=False), method(1, 50, "Decoder", recompiles=True))
    [alone] = findings(method(0, 20, "Decoder", recompiles=True))
    assert encoder.fingerprint != decoder.fingerprint == alone.fingerprint and alone.function.class_name == "Decoder"


def test_files_of_one_name_in_two_folders_hold_two_functions(findings):
    def twice(frame, folder):
        return (compiled((frame, 0)) + compiled((frame, 1))).replace(b"/project/", b"/%b/" % folder)

    first, second = findings(twice(0, b"encoder"), twice(1, b"decoder"))
    assert first.function.id != second.function.id and first.fingerprint != second.fingerprint


def test_ranks_in_different_checkouts_have_the_same_functions(write, tmp_path):
    for rank, folder in enumerate((b"a", b"b")):
        write(compiled((0, 0)).replace(b"/project/", b"/%b/" % folder), name=f"job/trace_rank_{rank}_x.log")
    assert analysis_of([tmp_path / "job"]).comparison.groups == [[0, 1]]


def test_a_decorators_wrapper_is_named_for_all_it_served_and_a_method_is_in_its_own_file():
    compiles = analysis_of([FIXTURES / "same-program/whole-model/2.13.0.log.xz"]).ranks[0].compiles
    places = {title_of(timed.function): timed.function.shown_place.short_file for timed in by_function(compiles)}
    assert "wrapped_func, around LlamaForCausalLM.forward, LlamaModel.forward" in places
    assert places["LlamaModel.forward"] == "transformers/models/llama/modeling_llama.py"
