"""Why a function compiled again."""

import pytest
from made_up_logs import SCRIPT, compiled, recompiled, rewritten
from support import FIXTURES, content, findings_in, logs, of_function, uncured_log

from tracepage.diagnosis.wording import wording_of


def changes(finding):
    return [(guard.change, guard.subject, guard.old, guard.new) for guard in finding.evidence.guards]


@pytest.mark.parametrize("version", ["2.5.1", "2.8.0", "2.13.0", "2.16.0"])
def test_one_finding_for_each_function_and_cause(version):
    findings = findings_in(logs("recompiles", version), "recompile")
    assert {(finding.cause, changes(finding)[0][1], finding.count, finding.severity) for finding in findings} == {
        ("module-counter", "self.step", 7, "warning"),
        ("size-became-dynamic", "batch", 1, "info"),
        ("dtype", "t", 2, "warning"),
        ("requires-grad", "w", 1, "info"),
        ("grad-mode", "grad_mode", 1, "info"),
    }
    [counter] = of_function(findings, "forward")
    assert [old for _, _, old, _ in changes(counter)] == list("23456789")


def test_the_limit_names_its_main_reason():
    [limit] = findings_in(logs("recompiles"), "recompile-limit")
    assert (limit.evidence.compiles, limit.evidence.raised) == (8, False)
    assert limit.evidence.main_reason.cause == "module-counter"
    assert limit.root == limit.evidence.main_reason.identity


@pytest.mark.parametrize("version", ["2.8.0", "2.13.0"])
def test_each_kind_of_guard(version):
    findings = findings_in(logs("guards", version), "recompile")
    expected = {
        "by_stride": ("stride", "a"),
        "by_rank": ("rank", "b"),
        "by_device": ("device", "c"),
        "by_length": ("length", "items"),
        "by_type": ("type", "options"),
        "by_identity": ("identity", "module"),
        "by_global": ("global", "SCALE"),
        "by_flag": ("constant", "training"),
        "by_none": ("type", "mask"),
        "by_keys": ("keys", "batch"),
        "by_callable": ("identity", "activation"),
    }
    assert {name: [changes(one)[0][:2] for one in of_function(findings, name)] for name in expected} == {
        name: [change] for name, change in expected.items()
    }
    [autocast] = of_function(findings, "by_autocast")
    assert autocast.cause == "autocast" and changes(autocast)[0][1].startswith("autocast")


def test_an_integer_that_becomes_dynamic_is_normal():
    [finding] = of_function(findings_in(logs("guards"), "recompile"), "by_counter")
    assert (finding.cause, finding.severity) == ("value-became-dynamic", "info")


def test_stale_guards_are_not_blamed(findings):
    assert sorted(map(changes, of_function(findings_in(logs("guards")), "by_two_causes"))) == [
        [("constant", "mode", "'exp'", None)],
        [("dtype", "x", "float32", "float64"), ("dtype", "x", "float64", "float16")],
    ]
    mode, size = "GLOBAL_STATE changed: grad_mode ", "tensor 'x' size mismatch at index 0. expected 4, actual 5"
    found = findings(
        compiled((0, 0)), recompiled((0, 1), f"0/0: {mode}"), recompiled((0, 2), f"0/1: {mode}", f"0/0: {size}")
    )
    assert {finding.compiles[0]: finding.cause for finding in found} == {"0/1": "grad-mode", "0/2": "size-stays-fixed"}


def test_an_unknown_guard_has_no_cause_and_keeps_its_text(findings):
    [finding] = findings(compiled((0, 0)), recompiled((0, 1), "0/0: ___novel(x) holds"))
    assert (finding.cause, finding.evidence.guards[0].text) == (None, "___novel(x) holds")


def test_without_a_reason_the_guards_are_compared():
    [finding] = of_function(findings_in(logs("recompiles", "2.4.1")), "by_dtype")
    [lost], [gained] = finding.evidence.difference.lost, finding.evidence.difference.gained
    assert finding.cause == "reason-not-logged" and "torch.float32" in lost and "torch.float64" in gained


def test_a_recompile_that_cannot_go_dynamic_is_not_called_normal():
    [pinned] = of_function(findings_in(logs("specialization"), "recompile"), "unroll")
    assert (pinned.cause, pinned.diagnosis.is_normal, pinned.place.line) == ("loop-count", False, 24)
    [static] = [finding for finding in findings_in(logs("llama12_train")) if finding.cause == "dynamic-shapes-off"]
    assert (static.severity, [new for *_, new in changes(static)]) == ("warning", ["24", "32", "40", "48", "56"])


def test_a_loop_in_a_library_is_not_confused_with_the_users_line():
    root, *_ = findings_in([uncured_log("loop-count.library")])
    assert root.place.file == SCRIPT
    assert wording_of(root).advice.startswith("The loop is inside `transformers`")


@pytest.mark.parametrize(
    ("guard", "cause", "severity"),
    [
        (
            "tensor 'self._parameters['bias']' size mismatch at index 0. expected 2, actual 3",
            "static-parameters",
            "info",
        ),
        ("self._modules['d'].training == True", "train-and-eval", "info"),
        ("self.param_groups[0]['lr'] == 0.01", "learning-rate", "warning"),
        ("len(b) != 1", "container-length", "info"),
        ("tensor 'x' size mismatch at index 0. expected 4, actual 1", "size-one", "info"),
    ],
)
def test_the_cause_fits_the_guard(findings, guard, cause, severity):
    [finding] = findings(compiled((0, 0)), recompiled((0, 1), f"0/0: {guard}"))
    assert (finding.cause, finding.severity) == (cause, severity)


def test_torchs_hint_is_shown_only_where_no_cause_is_known(findings):
    def detail(guard):
        [finding] = findings(compiled((0, 0)), recompiled((0, 1), f"0/0: {guard} (HINT: try this)"))
        return wording_of(finding).detail

    assert "Torch's hint: try this" in detail("___check_something_new(x)")
    assert "Torch's hint" not in detail("self.steps == 2")


@pytest.mark.parametrize(("recompiles", "cause"), [(2, "container-length"), (3, "growing-list")])
def test_a_length_that_counts_up_from_nothing_is_a_growing_list(findings, recompiles, cause):
    again = (recompiled((0, nth + 1), f"0/{nth}: len(seen) == {nth}") for nth in range(recompiles))
    assert [finding.cause for finding in findings(compiled((0, 0)), *again)] == [cause]


def test_a_list_that_the_line_adds_to_is_growing(findings):
    line = f'\nUser stack trace:\n  File "{SCRIPT}", line 3, in f\n    seen.append(x)'
    again = (recompiled((0, nth + 1), f"0/{nth}: len(seen) == {nth + 5}{line}") for nth in range(2))
    assert [finding.cause for finding in findings(compiled((0, 0)), *again)] == ["growing-list"]


def test_the_kv_cache_is_not_turned_off_under_generate(findings):
    def cures(log):
        [finding] = [finding for finding in findings(log) if finding.cause == "cache-slot-per-layer"][:1]
        return [cure.name for cure in finding.diagnosis.cures]

    log = content(uncured_log("cache-slot-per-layer"))
    generating = rewritten(
        log, lambda text: text.replace("transformers/utils/generic.py", "transformers/generation/utils.py")
    )
    assert cures(log) == ["turn-off-the-kv-cache", "compile-the-whole-model"]
    assert cures(generating) == ["compile-the-whole-model"]


def test_a_size_goes_dynamic_once_for_each_grad_mode():
    findings = findings_in([FIXTURES / "misleading/train_eval_last_batch/logs"])
    assert [(one.cause, one.severity) for one in findings] == [("size-became-dynamic", "info"), ("grad-mode", "info")]


def test_a_recompile_that_raised_is_told_by_its_failure_alone():
    [failure] = findings_in([FIXTURES / "misleading/recompile_that_raises/logs"])
    assert "the size of `x` changed (x, dimension 1: 8 to 7)" in wording_of(failure).detail


@pytest.mark.parametrize("guard", ["2 <= x.stride()[1]", "tensor 'x' stride mismatch at index 1. expected 1, actual 8"])
def test_a_stride_is_not_worded_as_a_size(findings, guard):
    [finding] = findings(compiled((0, 0)), recompiled((0, 1), f"0/0: {guard}"))
    assert finding.cause == "memory-layout" and "x, dimension" not in wording_of(finding).detail
