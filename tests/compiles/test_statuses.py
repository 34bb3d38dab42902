"""What became of a compile, and what it is called, on programs that ran."""

import pytest
from support import FIXTURES, compiles_in, findings_in, uncured_log

import tracepage
from tracepage.compiles.titles import title_of


def case(name):
    return FIXTURES / "public-reports" / name / "logs"


@pytest.mark.parametrize(
    ("log", "statuses", "kinds", "recompiles"),
    [
        (uncured_log("loop-on-tensor.unbacked"), ["fallback", "ok"], ["graph-break"], 0),
        (uncured_log("print.suppressed"), ["failed"], ["failure"], 0),
        (uncured_log("backend-needs-values"), ["fallback"], ["graph-break"], 0),
        (uncured_log("recompile-forbidden"), ["ok", "failed"], ["recompile", "failure"], 0),
        (uncured_log("compiled-apart"), ["ok", "ok"], ["recompile"], 0),
        (uncured_log("log-ends.autotuning"), ["unfinished"], ["unfinished"], 0),
        (uncured_log("memory-layout.channels-last"), ["ok", "ok"], ["recompile"], 1),
        (case("interrupted_tracing"), ["ok", "unfinished"], ["unfinished"], 0),
        (case("retry_failed"), ["failed"] * 3, ["failure"], 0),
        (case("export_range_guard"), ["failed"], ["failure"], 0),
    ],
    ids=lambda value: getattr(getattr(value, "parent", None), "name", ""),
)
def test_statuses_findings_and_recompiles(log, statuses, kinds, recompiles):
    run = tracepage.load(log)
    assert [compile.status for compile in run.compiles] == statuses
    assert [finding.kind for finding in run.findings] == kinds
    assert run.totals.recompiles == recompiles


def test_a_load_from_the_precompile_cache_is_no_first_compile():
    assert [compile.occasion for compile in compiles_in([uncured_log("precompile-missed")])] == [
        "first",
        "loaded",
        "first",
    ]


def test_a_backend_that_is_not_aot_autograd_has_a_phase_of_its_own():
    [compile] = compiles_in([uncured_log("slow-backend")])
    assert max(compile.phases, key=compile.phases.get) == "Backend"


def test_the_limit_that_was_hit_is_the_one_to_raise():
    advice = {
        name: next(one.advice for one in tracepage.load(uncured_log(name)).findings if one.kind == "recompile-limit")
        for name in ("recompile-limit", "accumulated-limit")
    }
    assert "config.recompile_limit = 16" in advice["recompile-limit"]
    assert "config.accumulated_recompile_limit = 16" in advice["accumulated-limit"]


def test_advice_names_only_what_the_logs_torch_has():
    advice = " ".join(
        finding.advice for finding in tracepage.load(FIXTURES / "recordings/torch-2.5.1/recompiles/logs").findings
    )
    assert "config.cache_size_limit" in advice
    assert "recompile_limit" not in advice
    assert "allow_unspec_int_on_nn_module" not in advice


@pytest.mark.parametrize(
    ("log", "titles"),
    [
        (uncured_log("shared-code"), ["Shift.forward", "Squash.forward", "Scale.forward"]),
        (case("hf_repeated_blocks"), ["LlamaForCausalLM.forward"]),
        (uncured_log("specialized-once.ahead-of-time"), ["ahead-of-time compile of shift"]),
    ],
)
def test_a_compile_has_the_users_name(log, titles):
    assert [title_of(compile.function) for compile in compiles_in([log])] == titles


def test_the_released_function_field_keeps_torchs_name():
    assert {compile.function for compile in tracepage.load(uncured_log("shared-code")).compiles} == {"wrapper"}


def test_a_number_read_from_the_data_has_its_line():
    [finding] = findings_in([uncured_log("data-dependent-guard.fullgraph")])
    assert [symbol.user_stack[-1].source for symbol in finding.evidence.symbols] == ["length = count.sum().item()"]
