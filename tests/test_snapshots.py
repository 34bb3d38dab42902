"""What every fixture gives, word for word. `make snapshots` writes them again; read the diff before you commit it."""

import pytest
from support import FIXTURE_INPUTS, FIXTURES
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode


class PlainText(SingleFileSnapshotExtension):
    _write_mode = WriteMode.TEXT
    file_extension = "txt"


@pytest.mark.parametrize("name", FIXTURE_INPUTS)
def test_output(name, cli, out, snapshot, monkeypatch):
    monkeypatch.chdir(FIXTURES)
    code, printed = cli(FIXTURE_INPUTS[name].relative_to(FIXTURES), "--all-logs", "--verbose", "-o", out)
    assert code == 0
    plain = snapshot.use_extension(PlainText)
    assert printed.replace(str(out), "OUT") == plain(name="terminal")
    assert (out / "summary.json").read_text(encoding="utf-8") == plain(name="summary")
