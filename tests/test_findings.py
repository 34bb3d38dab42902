"""What each finding says."""

import json
import re

import pytest
from support import artifact, cache_run, compiled, log_text, logs, page_text, record, rewritten

import tracepage
from tracepage.analysis.timing import phases_of
from tracepage.inputs.discover import Discovery
from tracepage.model.compile import Phase
from tracepage.pipeline.job import Job
from tracepage.pipeline.options import Options
from tracepage.pipeline.privacy import Privacy
from tracepage.pipeline.reading import read_logs
from tracepage.readers import MARKERS
from tracepage.store.artifacts import Store


def findings(name, version="2.13.0", kind=None):
    return [finding for finding in tracepage.load(logs(name, version)).findings if kind in (None, finding.kind)]


def of_function(found, name):
    return [finding for finding in found if re.match(rf"`(\w+\.)?{name}`", finding.title)]


@pytest.mark.parametrize("version", ["2.5.1", "2.8.0", "2.13.0", "2.16.0"])
def test_one_finding_for_each_function_and_cause(version):
    found = findings("recompiles", version, "recompile")
    assert {(finding.detail.partition("\n")[0], finding.count, finding.severity) for finding in found} == {
        ("self.step: 2, 3, 4, 5, 6, 7, 8, 9 …", 8, "warning"),
        ("batch, dimension 0: 4 to 7", 1, "info"),
        ("t: float32, float64, bfloat16", 2, "warning"),
        ("w: False to True", 1, "warning"),
        ("Failed guard: `GLOBAL_STATE changed: grad_mode`", 1, "warning"),
    }
    assert "allow_unspec_int_on_nn_module" in of_function(found, "forward")[0].advice


@pytest.mark.parametrize("version", ["2.8.0", "2.13.0"])
@pytest.mark.parametrize(
    ("function", "title", "detail"),
    [
        ("by_stride", "the memory layout of `a`", "a, dimension 0: 4 to 1"),
        ("by_rank", "the number of dimensions of `b`", "b: 2 to 1"),
        ("by_device", "the device of `c`", "c: cpu to meta"),
        ("by_length", "the length of `items`", "items: 2, 3 …"),
        ("by_type", "the type of `options`", ""),
        ("by_identity", "`module` was a different object", ""),
        ("by_global", "the global `SCALE`", "SCALE: 2, then another value"),
        ("by_autocast", "autocast changed", ""),
        ("by_flag", "`training` changed", "training: True, then another value"),
        ("by_none", "the type of `mask`", "mask: tensor to NoneType"),
        ("by_keys", "the keys of `batch`", "'b'"),
        ("by_callable", "`activation` was a different object", ""),
    ],
)
def test_each_kind_of_guard(version, function, title, detail):
    [finding] = of_function(findings("guards", version), function)
    assert title in finding.title and detail in finding.detail


def test_an_integer_that_becomes_dynamic_is_normal():
    assert [finding.severity for finding in of_function(findings("guards"), "by_counter")] == ["info"]


def test_stale_guards_are_not_blamed(load):
    found = of_function(findings("guards"), "by_two_causes")
    assert sorted((finding.count, finding.detail.partition("\n")[0]) for finding in found) == [
        (1, "mode: 'exp', then another value"),
        (2, "x: float32, float64, float16"),
    ]

    def recompile(number, *reasons):
        return artifact("recompile_reasons", json.dumps(reasons), id=(0, number)) + compiled((0, number))

    mode, size = "GLOBAL_STATE changed: grad_mode ", "tensor 'x' size mismatch at index 0. expected 4, actual 5"
    run = load(compiled((0, 0)), recompile(1, f"0/0: {mode}"), recompile(2, f"0/1: {mode}", f"0/0: {size}"))
    assert {finding.compiles[0]: "size" in finding.title for finding in run.findings} == {"0/1": False, "0/2": True}


def test_an_unknown_guard_is_shown_as_it_is(load):
    run = load(compiled((0, 0)), artifact("recompile_reasons", "0/0: ___novel(x) holds", id=(0, 1)), compiled((0, 1)))
    assert "___novel(x) holds" in run.findings[0].detail


def test_without_a_reason_the_guards_are_compared():
    [finding] = of_function(findings("recompiles", "2.4.1"), "by_dtype")
    assert "no reason" in finding.title and "torch.float32" in finding.detail and "torch.float64" in finding.detail


def test_a_recompile_that_cannot_go_dynamic_is_not_called_normal():
    [finding] = of_function(findings("specialization"), "unroll")
    assert finding.severity == "warning" and "scenario.py:24" in finding.advice
    [static] = [finding for finding in findings("llama12_train") if "size" in finding.title]
    assert (static.severity, static.detail.partition("\n")[0]) == (
        "warning",
        "kwargs['input_ids'], dimension 1: 16, 24, 32, 40, 48, 56",
    )


def test_the_function_page_shows_the_inputs_that_differ(built):
    texts = [page_text(page) for page in built("recompiles").glob("function/*.html")]
    [pool] = [text for text in texts if "Compiles of pool" in text]
    assert "float32[4, 5] cpu" in pool and "float32[7, 5] cpu" in pool


SITES = {8: 1, 14: 1, 20: 1, 27: 3, 41: 4}


@pytest.mark.parametrize("version", ["2.13.0", "2.16.0"])
def test_five_sites_in_ten_records(version, built):
    found = findings("graph_breaks", version)
    assert {finding.line: finding.count for finding in found} == SITES
    [audit] = [finding for finding in found if finding.line == 41]
    assert audit.source == 'print("audit")'
    assert all(part in audit.detail for part in ("`encode`", "`decode`", "`score`", "audit, resumed at line 41"))
    page = (built("graph_breaks", version) / audit.page).read_text()
    assert "/gb/gb0059.html" in page and "Avoid calling builtin" in page


@pytest.mark.parametrize("version", ["2.4.1", "2.5.1"])
def test_an_old_torch_gives_the_same_five_sites(version):
    assert {finding.line: finding.count for finding in findings("graph_breaks", version)} == SITES


def test_an_old_torch_says_what_is_missing(built):
    [branch] = [finding for finding in findings("graph_breaks", "2.5.1") if finding.line == 20]
    assert "reason not logged" in branch.title
    assert "older than 2.6" in page_text(built("graph_breaks", "2.5.1") / "index.html")
    assert "older than 2.6" not in page_text(built("graph_breaks") / "index.html")


def test_failures_come_first_and_then_the_cost():
    found = findings("secrets")
    assert found[0].kind == "failure" and "[4, 4] X [7, 2]" in found[0].title
    costs = [finding.seconds for finding in found[1:] if finding.severity == "warning"]
    assert len(costs) > 1 and costs == sorted(costs, reverse=True)


def test_a_log_that_just_ends_names_the_phase():
    [finding] = findings("sigkill", kind="unfinished")
    assert finding.title == "The log ends while `victim` was compiling, in Inductor"
    assert "post_grad_custom_post_pass" in finding.detail


def test_a_miss_shows_only_the_components_that_differ():
    setting, shape = findings("cache_near_miss")
    assert setting.detail.split("\n")[1:] == ["`inductor_config[max_fusion_size]`: 64 to 7"]
    assert "torch.Size([8]) to shape=torch.Size([12])" in shape.detail
    assert (setting.severity, shape.severity) == ("warning", "info")


@pytest.mark.parametrize("version", ["2.5.1", "2.13.0", "2.16.0"])
def test_cold_and_warm_caches_are_healthy_and_a_bypass_is_not(version, cli):
    for label in ("1cold", "2warm"):
        assert "No problems found." in cli(cache_run(label, version))[1]
    [bypass] = tracepage.load(cache_run("3bypass", version)).findings
    assert bypass.kind == "cache-bypass" and ("Freezing" if version == "2.5.1" else "custom pass") in bypass.title


def test_a_hit_says_what_it_saved_and_skipped(out):
    run = tracepage.report(cache_run("2warm"), out)
    assert "Saved by caches 3.10 s" in page_text(out / "index.html")
    assert "absent: its cache hit" in page_text(out / run.compiles[0].page)


def test_specializations_are_told_once_each():
    found = findings("specialization", kind="specialization")
    assert sorted((finding.line, finding.title.rpartition(" at ")[2]) for finding in found) == [
        (9, "16"),
        (19, "24"),
        (24, "3, 5"),
    ]


def test_an_epsilon_stays_on_the_compile_page(write, out):
    stack = [{"line": 9, "name": "forward", "filename": 1}]
    logged = {"symbol": "zf0", "sources": ["L['self']._modules['norm'].eps"], "value": "1e-05", "user_stack": stack}
    inside = record("str", ["/venv/site-packages/torch/nn/modules/normalization.py", 1])
    run = tracepage.report(
        write(compiled((0, 0), inside, record("symbolic_shape_specialization", logged, id=(0, 0)))), out
    )
    assert run.findings == [] and "1e-05" in page_text(out / run.compiles[0].page)


def test_draft_export_shows_locals_and_where_an_expression_came_from(built):
    [finding] = [finding for finding in findings("draft_export") if finding.line == 27]
    text = page_text(built("draft_export") / finding.page)
    expected = (
        "2*u4 + 1 > 8 (gt at scenario.py:27)",
        "u4 (read from a tensor at scenario.py:26)",
        "n = u4",
        "The exported program",
    )
    assert [part for part in expected if part not in text] == []


@pytest.mark.parametrize("version", ["2.5.1", "2.13.0"])
def test_phases_add_up_to_the_compile(version, tmp_path):
    found = Discovery(MARKERS, tmp_path).find([str(cache_run("1cold", version))])
    job = Job(found, None, 0, "", None, Options(), Privacy())
    [compile] = read_logs(job, Store(), None, None).compiles
    phases, metrics = phases_of(compile), compile.metrics
    assert sum(phases.values()) == pytest.approx(compile.seconds)
    assert phases[Phase.BACKWARD] == pytest.approx(compile.backward[0].seconds)
    assert phases[Phase.DYNAMO] == pytest.approx(metrics.seconds - metrics.backend, abs=0.05)
    assert phases[Phase.CODEGEN] + phases.get(Phase.KERNELS, 0) == pytest.approx(metrics.codegen, rel=0.1)


@pytest.mark.parametrize("name", ["graph_breaks", "recompiles", "failures", "specialization"])
def test_fingerprints_survive_moved_lines_and_checkouts(name, load):
    def move(text):
        places = r'((?:scenario\.py(?::|\\?", line )|"line": |_at_|lineno": ))(\d+)'
        return re.sub(places, lambda found: f"{found[1]}{int(found[2]) + 40}", text).replace("user/project", "ci/build")

    before, after = load(log_text(name)), load(rewritten(log_text(name), move))
    assert [finding.line + 40 for finding in before.findings] == [finding.line for finding in after.findings]
    prints = [finding.fingerprint for finding in before.findings]
    assert prints == [finding.fingerprint for finding in after.findings] and len(set(prints)) == len(prints)


def test_findings_reach_the_terminal_the_pages_and_the_notebook(cli, out):
    _, printed = cli(logs("graph_breaks")[0], "-o", out)
    run = tracepage.load(logs("graph_breaks"))
    assert "/home/user/project/scenario.py:27" in printed and printed.endswith(f"{out}/index.html\n")
    assert "Graph break in noisy" in page_text(out / run.compiles[0].page)
    assert "Graph break in <code>noisy</code>" in run._repr_html_()


@pytest.mark.parametrize(
    ("guard", "title", "advice", "severity"),
    [
        (
            "tensor 'self._modules['l']._parameters['bias']' size mismatch at index 0. expected 2, actual 3. "
            "Guard failed",
            "the size of `self.l.bias`",
            "force_parameter_static_shapes",
            "warning",
        ),
        ("self._modules['d'].training == True", "`self.d.training`", "normal", "info"),
        ("self.param_groups[0]['lr'] == 0.01", "['lr']", "lr=torch.tensor", "warning"),
        ("len(b) != 1", "the length of `b`", "fixed length", "warning"),
        ("___as_tensor(p).item() == 0.2", "`p` changed", "as a tensor", "warning"),
        ("CodeGuardAccessor: Not a function on f.__code__", "the type of `f`", "same type", "warning"),
        ("tensor 'x' size mismatch at index 0. expected 4, actual 1", "the size of `x`", "Sizes 0 and 1", "warning"),
    ],
)
def test_advice_fits_the_cause(load, guard, title, advice, severity):
    reasons = artifact("recompile_reasons", f"0/0: {guard}", id=(0, 1))
    [finding] = load(compiled((0, 0)), reasons, compiled((0, 1))).findings
    assert title in finding.title and advice in finding.advice and finding.severity == severity


def test_a_failed_backward_says_so(load):
    failed = record("bwd_compilation_metrics", {"fail_type": "RuntimeError", "fail_reason": "boom"}, id=(0, 0))
    assert load(compiled((0, 0)), failed).findings[0].title == "The backward of `f` failed to compile: boom"


def test_methods_of_one_name_have_their_own_fingerprints(load):
    def method(frame, line, owner, recompiles):
        tree = f"| +- GuardManager: source=L['self'], accessed_by=X, type=<class 'model.{owner}'>"
        first = compiled((frame, 0), record("dynamo_cpp_guards_str", payload=tree, id=(frame, 0)), line=line)
        return first + compiled((frame, 1), line=line) * recompiles

    [encoder] = load(method(0, 10, "Encoder", True), method(1, 50, "Decoder", False)).findings
    [decoder] = load(method(0, 10, "Encoder", False), method(1, 50, "Decoder", True)).findings
    [alone] = load(method(0, 20, "Decoder", True)).findings
    assert encoder.fingerprint != decoder.fingerprint == alone.fingerprint and alone.title.startswith("`Decoder.f`")
