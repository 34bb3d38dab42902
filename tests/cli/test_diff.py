"""`tracepage diff`"""

import json
import re

import pytest
from made_up_logs import compiled, in_another_checkout, recompiled, rewritten
from reports import dead_links, page_text
from support import FIXTURES, XLA, cache_run, log_text, logs


@pytest.fixture
def diff(cli, tmp_path):
    def diff(before, after):
        assert cli("diff", before, after)[0] == 0
        assert dead_links(tmp_path / "tl_diff") == []
        found = json.loads((tmp_path / "tl_diff/diff.json").read_bytes())
        return {name: items for name, items in found.items() if isinstance(items, list) and items}

    return diff


@pytest.mark.parametrize("path", [logs("cache_near_miss")[0], logs("ddp_diverge")[0].parent, XLA / "dynamo-joined"])
def test_a_run_against_itself_shows_nothing(diff, tmp_path, path):
    assert diff(path, path) == {} and "No changes" in page_text(tmp_path / "tl_diff/index.html")


def test_cold_against_warm_is_no_change_and_the_reverse_is_a_lost_entry(diff):
    assert diff(cache_run("1cold"), cache_run("2warm")) == {}
    found = diff(cache_run("2warm"), cache_run("1cold"))
    assert list(found) == ["cache_misses"] and "key is the same" in found["cache_misses"][0]["reasons"][0]


def test_the_terminal_says_why_an_entry_was_lost(cli):
    assert "cache miss: The key is the same" in cli("diff", cache_run("2warm"), cache_run("1cold"))[1]


def test_a_cure_for_a_module_at_its_limit_fixes_everything(diff):
    found = diff(
        *(
            FIXTURES / f"causes/module-counter.broken/{cure}.log.xz"
            for cure in ("uncured", "allow-module-integers-to-vary")
        )
    )
    assert "not_reached" not in found
    assert {"module-counter", "recompile-limit"} <= {finding["cause"] for finding in found["fixed"]}


def test_new_and_fixed_findings_and_changed_settings(diff):
    found = diff(cache_run("1cold"), cache_run("3bypass"))
    assert [finding["kind"] for finding in found["new"]] == ["cache-bypass"]
    assert [(setting["name"], setting["before"]) for setting in found["config"]] == [
        ("inductor.post_grad_custom_post_pass", None)
    ]
    assert [finding["kind"] for finding in diff(cache_run("3bypass"), cache_run("1cold"))["fixed"]] == ["cache-bypass"]


def test_why_after_missed_an_entry_that_before_had(diff, write):
    resets = re.split(
        rb'(?m)^(?=V.*"chromium_event".*\n\t\{\n\t"name": "dynamo",\n.*\n.*\n.*\n.*\n\t"ph": "B")',
        log_text("cache_near_miss"),
    )
    strings = b"".join(re.findall(rb'(?m)^V.*\{"str".*\n', log_text("cache_near_miss")))
    first, _, changed, wider, _ = (write(strings, part) for part in resets[1:])
    found = diff(first, changed)
    assert found["config"] == [{"name": "inductor.max_fusion_size", "before": 64, "after": 7}]
    assert ["`inductor_config[max_fusion_size]`: 64 to 7"] in [miss["reasons"] for miss in found["cache_misses"]]
    assert [graph["function"] for graph in diff(first, wider)["graphs"]] == ["blend"]


def test_functions_match_across_lines_paths_and_ids(diff, write):
    def move(text):
        return re.sub(r'(?<="frame_id": )\d+', lambda frame: str(int(frame[0]) + 40), in_another_checkout(text))

    assert diff(logs("graph_breaks")[0], write(rewritten(log_text("graph_breaks"), move))) == {}


def test_versions_that_changed(diff):
    assert diff(logs("recompiles")[0], logs("recompiles", "2.16.0")[0])["versions"][-1]["before"] == "2.13.0+cpu"


@pytest.mark.parametrize("flags", [[], ["-v"]])
def test_every_fixed_finding_is_listed_or_counted(cli, write, flags):
    functions = [{"function": f"f{frame}", "line": frame + 1} for frame in range(7)]
    firsts = [compiled((frame, 0), **place) for frame, place in enumerate(functions)]
    again = [recompiled((frame, 1), f"{frame}/0: mode == 'a'", **place) for frame, place in enumerate(functions)]
    printed = cli("diff", write(*firsts, *again), write(*firsts), *flags)[1]
    assert (printed.count("fixed: `f"), "fixed: 2 more" in printed) == ((7, False) if flags else (5, True))
