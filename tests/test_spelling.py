"""Counts, times and lists."""

import pytest

from tracepage.spelling import clip, duration, ranges, some


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(None, "not logged"), (0, "0.00 s"), (0.0004, "<1 ms"), (0.02, "20 ms"), (3.456, "3.46 s"), (125.4, "2 min 5 s")],
)
def test_durations(seconds, text):
    assert duration(seconds) == text


def test_lists():
    assert ranges([7, 0, 1, 2, 5, 8]) == "0-2, 5, 7-8"
    assert (some(list("abc"), 2), some(list("ab"), 2)) == ("a, b and 1 more", "a, b")
    assert (clip("abcdef", 4), clip("abcd", 4)) == ("abc…", "abcd")
