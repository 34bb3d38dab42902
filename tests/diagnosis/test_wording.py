"""The words of findings, on every recording."""

import re

import pytest
from support import EVERY_LOG, FIXTURES, findings_in

from tracepage.diagnosis.phrases import explanation_of
from tracepage.diagnosis.wording import wording_of

# These are Python's own words for a missing value, where they stand for no value of the program.
GAP = re.compile(r"(?<![\w`=.'])(?<!is )(?<!not )(?<!: )(?<!, )(?<!to )None\b(?!`)|^`None`|\{\w+\}")


@pytest.mark.parametrize("name", EVERY_LOG)
def test_the_words_are_whole(name):
    for finding in findings_in([EVERY_LOG[name]]):
        words = wording_of(finding)
        assert not GAP.search(words.title), words.title
        assert all(link.label for link in words.links)
        assert all(label and isinstance(stack, tuple) for label, stack in words.stacks)
        assert explanation_of(finding) in words.detail


def words_for(path, kind):
    return [wording_of(finding) for finding in findings_in([FIXTURES / path], kind)]


def test_a_break_that_is_only_inferred_says_so():
    for words in words_for("recordings/torch-2.4.1/graph_breaks/logs", "graph-break"):
        assert "This version of torch logs no line for a break; the break is at this line or" in words.detail


def test_a_recompile_lists_the_guard_of_each_compile():
    [words] = words_for("causes/dtype/uncured.log.xz", "recompile")
    assert dict(words.listings)["The guard that explains each recompile"].startswith("[0/1] tensor 'batch' dtype")
