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
