"""The pages of the user's source files."""

from made_up_logs import compiled, record
from playwright.sync_api import expect
from reports import visit
from support import FIXTURES, logs

import tracepage


def test_source_files_are_read_only_under_the_root(cli, write, out, page, tmp_path):
    named = write(b"on disk = 1\n", name="elsewhere/model.py")
    (tmp_path / "root").mkdir()
    (tmp_path / "root/model.py").symlink_to(named)
    log = write(compiled((0, 0)).replace(b"/home/user/project/scenario.py", bytes(named)))
    for flags, shown in (([], False), (["--source-root", "root"], False), (["--source-root", "elsewhere"], True)):
        cli(log, "-o", out, "--overwrite", *flags)
        assert ("on disk" in next(out.glob("source/*")).read_text()) == shown
    for script, is_same in (("provenance", True), ("failures", False)):
        write((FIXTURES / f"programs/{script}.py").read_bytes(), name="root/scenario.py")
        cli(logs("provenance")[0], "-o", out, "--overwrite", "--source-root", "root")
        visit(page, out, "source/*")
        expect(page.get_by_text("import groundtruth")).to_have_count(int(is_same))
        expect(page.locator("#L16")).to_contain_text("cpp_fused_gelu_1")


def test_a_link_finds_its_line_far_down_a_long_source_file(page, write, out):
    graph = "\n".join(f"# File: /m.py:{line} in f, code: x = {line}" for line in range(1, 3001))
    tracepage.report(write(compiled((0, 0), record("dynamo_output_graph", payload=graph, id=(0, 0)))), out)
    longest = max(out.glob("source/*"), key=lambda file: file.stat().st_size)
    page.goto(longest.as_uri() + "#L2500")
    expect(page.locator("#L2500")).to_be_in_viewport()
    expect(page.locator("#L2500")).to_contain_text("x = 2500")


def test_a_source_root_without_the_files_is_noticed(cli, tmp_path):
    assert "None of the files" in cli(logs("reset")[0], "--source-root", tmp_path)[1]
