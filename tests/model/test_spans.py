"""How spans nest."""

from tracepage.model.spans import Span, nested


def parents(*spans):
    return {span.name: "".join(outer.name for outer in around) for span, around in nested(Span(*one) for one in spans)}


def test_the_longer_of_two_that_start_together_is_outside():
    assert parents(("b", 0, 5), ("a", 0, 9), ("c", 1, 2), ("d", 5, 9), ("e", 9, 12)) == {
        "a": "",
        "b": "a",
        "c": "ab",
        "d": "a",
        "e": "",
    }


def test_an_instant_at_the_end_is_inside_and_holds_nothing():
    assert parents(("a", 0, 5), ("i", 5, None), ("j", 5, None), ("k", 6, None)) == {
        "a": "",
        "i": "a",
        "j": "a",
        "k": "",
    }


def test_a_span_that_outlasts_another_is_not_held_by_it():
    [_, (later, [earlier])] = [(span, list(around)) for span, around in nested([Span("a", 0, 5), Span("b", 3, 8)])]
    assert not earlier.holds(later) and earlier.holds(Span("c", 3, 5))
