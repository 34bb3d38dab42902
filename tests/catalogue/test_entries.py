"""The catalogue as a whole."""

import re

from tracepage import catalogue


def test_names_are_unique_and_every_entry_says_something():
    entries = [cause for module in catalogue._MODULES for cause in module.CAUSES]
    assert len(entries) == len(catalogue.CAUSES)
    assert [cause.name for cause in entries if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", cause.name)] == []
    assert [cause.name for cause in entries if not (cause.cure or cause.normal)] == []
