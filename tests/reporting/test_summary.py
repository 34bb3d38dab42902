"""`summary.json` is written from plain dicts, so it takes a test to hold it to its model."""

import json

import pytest
from support import FIXTURES

from tracepage.reporting.data_files.summary_model import Summary

INPUTS = (
    "recordings/torch-2.13.0/graph_breaks/logs",
    "recordings/xla/loop-hlo-meta",
    "recordings/xla/dispatch",
    "profiled/training/warm",
    "measured/never-compiled/run.tar.xz",
)


@pytest.mark.parametrize("path", INPUTS)
def test_it_has_the_models_fields_in_their_order_and_no_others(path, cli, out):
    cli(FIXTURES / path, "-o", out)
    text = (out / "summary.json").read_text(encoding="utf-8")
    through_the_model = Summary.model_validate_json(text, strict=True).model_dump_json()
    assert json.loads(text, object_pairs_hook=list) == json.loads(through_the_model, object_pairs_hook=list)
