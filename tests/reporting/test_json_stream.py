"""JSON that is written in pieces is what `json` would have written at once."""

import json

import pytest

from tracepage.reporting.data_files.json_stream import json_pieces


@pytest.mark.parametrize("count", [0, 1, 200, 401])
def test_a_list_of_any_length_at_any_depth(count):
    items = [{"text": "two\nlines", "numbers": [number]} for number in range(count)]

    def value(listed):
        return {"first": listed(items), "empty": {}, "inner": {"second": listed(items), "none": None}}

    assert b"".join(json_pieces(value(iter))) == json.dumps(value(list), indent=1).encode()
