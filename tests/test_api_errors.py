"""An error from the Python API names its arguments, and not the flags of the command."""

import pytest
from support import logs

import tracepage


def test_a_report_that_is_there_already(tmp_path):
    tracepage.report(logs("graph_breaks"), tmp_path / "report")
    with pytest.raises(tracepage.TracepageError, match="Pass `overwrite=True`, or give another folder as `out`.$"):
        tracepage.report(logs("graph_breaks"), tmp_path / "report")


def test_a_folder_of_other_files(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(tracepage.TracepageError, match="give another folder as `out`.$"):
        tracepage.report(logs("graph_breaks"), tmp_path)


@pytest.mark.parametrize(
    ("argument", "value"),
    [("paths", None), ("paths", [3]), ("out", None), ("executor", 4), ("redact_words", [1]), ("redact_words", 1)],
)
def test_an_argument_of_the_wrong_type_is_named(argument, value, out):
    with pytest.raises(TypeError, match=f"^`{argument}` takes"):
        tracepage.report(**{"paths": logs("reset"), "out": out, argument: value})
    assert not out.exists()


def test_a_run_in_place_of_its_logs(out):
    with pytest.raises(TypeError, match="^`paths` takes paths.*not Run.$"):
        tracepage.report(tracepage.load(logs("reset")), out)


def test_a_path_may_be_bytes():
    assert tracepage.load(bytes(logs("reset")[0])).compiles
