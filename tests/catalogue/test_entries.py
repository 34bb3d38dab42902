"""The catalogue as a whole."""

import re

from causes_page import page
from support import ROOT

from tracepage import catalogue


def test_names_are_unique_and_every_entry_says_something():
    entries = [cause for causes in catalogue.BY_TOPIC.values() for cause in causes]
    assert len(entries) == len(catalogue.CAUSES)
    assert [cause.name for cause in entries if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", cause.name)] == []
    assert [cause.name for cause in entries if not (cause.cures or cause.normal)] == []


def test_the_page_of_causes_is_current():
    assert (ROOT / "docs/causes.md").read_text(encoding="utf-8") == page(), "run `make causes`"


def test_every_cause_that_the_code_asks_for_by_name_exists():
    source = "\n".join(file.read_text(encoding="utf-8") for file in (ROOT / "src").rglob("*.py"))
    comparisons = re.findall(r'\.cause (?:[=!]= |in )("[^"]*"|\(.*?\))', source)
    names = set(re.findall(r'"([^"]*)"', "".join(comparisons)))
    assert names and names <= catalogue.CAUSES.keys()
