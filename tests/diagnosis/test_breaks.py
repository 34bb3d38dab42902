"""Where tracing stopped."""

import pytest
from made_up_logs import rewritten
from support import analysis_of, findings_in, log_text, logs

SITES = {8: 1, 14: 1, 20: 1, 27: 3, 41: 4}


@pytest.mark.parametrize("version", ["2.4.1", "2.5.1", "2.13.0", "2.16.0"])
def test_five_sites_in_ten_records(version):
    assert {finding.place.line: finding.count for finding in findings_in(logs("graph_breaks", version))} == SITES


@pytest.mark.parametrize("version", ["2.13.0", "2.16.0"])
def test_a_break_in_a_helper_has_its_callers_and_what_resumed(version):
    [audit] = [finding for finding in findings_in(logs("graph_breaks", version)) if finding.place.line == 41]
    assert (audit.cause, audit.place.source) == ("print", 'print("audit")')
    assert {function.place.function for function in audit.evidence.callers} == {"encode", "decode", "score", "audit"}
    assert "torch_dynamo_resume_in_audit_at_41" in [function.place.function for function in audit.evidence.resumed]
    assert audit.evidence.graph_break.url.endswith("/gb/gb0059.html")


def test_a_break_in_a_loop_leaves_the_function_uncompiled():
    [finding] = findings_in(logs("loop_break"))
    assert finding.evidence.uncompiled == finding.function and finding.severity == "warning"


def test_an_old_torch_says_what_is_missing():
    old = analysis_of(logs("graph_breaks", "2.5.1"))
    [branch] = [finding for finding in old.findings if finding.place.line == 20]
    assert (branch.cause, branch.evidence.graph_break.inferred) == ("branch-on-tensor", True)
    assert (old.ranks[0].gaps, analysis_of(logs("graph_breaks")).ranks[0].gaps) == (["torch before 2.6"], [])


def test_ranks_that_run_from_different_folders_have_the_same_sites(write):
    def on_rank(rank):
        def moved(text):
            return text.replace("user/project", f"user/checkout{rank}")

        return write(rewritten(log_text("graph_breaks"), moved), name=f"job/rank_{rank}.log")

    job = analysis_of([on_rank(0), on_rank(1)])
    assert (len(job.ranks), job.totals.graph_breaks) == (2, len(SITES))
