"""The layers, the wheel, the docs and the fixtures."""

import ast
import json
import os
import re
import subprocess
import sys

import pytest
from reports import dead_links
from support import FIXTURES, RECORDINGS, ROOT, content, logs

import tracepage
from tracepage.model.finding import Kind
from tracepage.reporting.data_files.summary_model import schema_json

NEUTRAL_FOLDERS = {b"/home/user", b"/opt/venv", b"/usr/lib", b"/tmp/torchinductor_user"}
SOURCE = ROOT / "src/tracepage"
LAYERS = ["spelling", "model", "urls", "inputs", "source_code", "compiles", "measurements", "formats", "diagnosis"]
LAYERS += ["comparison", "analysis", "redaction", "reporting"]
MAY_IMPORT = {
    **{layer: set(LAYERS[:position]) for position, layer in enumerate(LAYERS)},
    "model": set(),
    "source_code": {"model", "inputs"},
    "compiles": {"spelling", "model"},
    "measurements": {"spelling", "model"},
    "output": {"model"},
    "workers": {"model"},
}
MAY_IMPORT["reporting"].add("output")


def imports_of(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{file} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_every_folder_of_the_source_has_its_rule():
    folders = {folder.name for folder in SOURCE.glob("[a-z]*") if folder.is_dir()}
    assert folders - MAY_IMPORT.keys() == {"cli", "probe", "trials"}
    assert [layer for layer in MAY_IMPORT if layer not in folders and not (SOURCE / f"{layer}.py").exists()] == []


def test_imports_go_one_way_and_never_to_torch():
    for file in set(SOURCE.rglob("*.py")) - set(SOURCE.glob("probe/**/*.py")):
        layer = file.relative_to(SOURCE).parts[0].removesuffix(".py")
        names = [name.split(".") for name in imports_of(file)]
        layers = {name[1] for name in names if name[0] == "tracepage"}
        assert "torch" not in {name[0] for name in names}, file
        assert "probe" not in layers, file
        assert layer != "trials" or "cli" not in layers, file
        if layer in MAY_IMPORT:
            assert layers <= {layer, *MAY_IMPORT[layer]}, file


@pytest.mark.parametrize("file", sorted(SOURCE.glob("probe/**/*.py")), ids=lambda file: file.name)
def test_the_probe_needs_only_python_3_9_and_torch(file):
    nodes = list(ast.walk(ast.parse(file.read_bytes(), feature_version=(3, 9))))
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    assert {name.partition(".")[0] for name in names} <= {"torch", *sys.stdlib_module_names}


def test_facts_about_compiles_hold_no_findings():
    imported = {name for file in SOURCE.glob("compiles/**/*.py") for name in imports_of(file)}
    assert [name for name in imported if name.startswith("tracepage.model.finding")] == []


def test_the_public_api():
    assert sorted(tracepage.__all__) == ["Run", "TracepageError", "__version__", "capture", "load", "report"]
    assert isinstance(tracepage.load(str(logs("reset")[0])), tracepage.Run)


def test_help_imports_none_of_the_heavy_libraries():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "tracepage", "--help"], capture_output=True, text=True, check=True
    )
    assert "argparse" in done.stderr and not re.search("pydantic|jinja2", done.stderr)


def test_a_report_on_torchs_log_imports_neither_pydantic_nor_the_console_format(tmp_path):
    command = [sys.executable, "-v", "-m", "tracepage", logs("reset")[0], "-o", tmp_path / "out"]
    imported = re.findall(r"^import '(.*?)'", subprocess.run(command, capture_output=True, text=True).stderr, re.M)
    assert "tracepage.reporting.writing" in imported
    assert {"pydantic", "tracepage.formats.torch_console"}.isdisjoint(imported)


def test_the_wheel_works_outside_the_checkout(tmp_path):
    pip = [sys.executable, "-m", "pip", "-q"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", tmp_path, ROOT], check=True)
    subprocess.run(
        [*pip, "install", "--no-deps", "--target", tmp_path / "a/b/site", *tmp_path.glob("*.whl")], check=True
    )
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "a/b/site")}}
    where = "from tracepage.reporting.assets import resource; print(resource('static'))"
    assert subprocess.check_output([sys.executable, "-c", where], text=True, **options).startswith(str(tmp_path))
    subprocess.run(
        [tmp_path / "a/b/site/bin/tracepage", logs("reset")[0], "--bundle", "report.html"], check=True, **options
    )
    assert dead_links(tmp_path / "tl_out") == []


def test_the_published_schema_is_the_models():
    assert json.loads((ROOT / "docs/summary.schema.json").read_bytes()) == json.loads(schema_json()), (
        "run `make schema`"
    )


@pytest.mark.parametrize("name", ["", "run", "measure", "fix", "diff", "check"])
def test_the_docs_name_every_option(cli, name):
    docs = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    options = set(re.findall(r"--[a-z][a-z-]+[a-z]\b(?!-)", cli(*name.split(), "--help")[1])) - {"--help"}
    assert options and [option for option in options if f"`{option}" not in docs] == []


def test_the_docs_explain_every_kind_and_their_links_lead_somewhere():
    assert [kind for kind in Kind if f"`{kind}`" not in (ROOT / "docs/findings.md").read_text()] == []
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for path in re.findall(r"\]\(([^#):]+)[#)]", re.sub(r"(?s)```.*?```", "", page.read_text())):
            assert (page.parent / path).exists(), (page.name, path)


def test_the_recordings_of_causes_have_neutral_paths():
    for log in FIXTURES.glob("causes/*/*.log.xz"):
        files = re.findall(rb'\{"str": \["(/[^/]*/[^/]*)', content(log))
        assert set(files) <= NEUTRAL_FOLDERS, log


def test_fixtures_have_their_scripts_and_neutral_paths():
    for recording in RECORDINGS:
        assert (FIXTURES / "programs" / f"{recording.name}.py").exists()
        for log in (recording / "logs").iterdir():
            files = re.findall(rb'\{"str": \["(/[^/]*/[^/]*)', content(log))
            assert set(files) <= NEUTRAL_FOLDERS, log


def test_templates_keep_to_the_line_length():
    for template in ROOT.glob("templates/**/*.html"):
        assert max(map(len, template.read_text(encoding="utf-8").split("\n"))) <= 130, template
