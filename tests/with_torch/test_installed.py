"""tracepage is installed by itself, outside the checkout. The program runs in another Python, which has torch."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from record_trials import PROGRAMS, copy_program

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_measure_and_fix_need_no_torch_of_their_own(source, tmp_path):
    """The git URL gives what is committed."""
    tools = tmp_path / "tools/bin"
    subprocess.run([sys.executable, "-m", "venv", tools.parent], check=True)
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([tools / "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, ROOT], check=True)
        [package] = tmp_path.glob("*.whl")
    subprocess.run([tools / "pip", "install", "-q", package], check=True)
    assert subprocess.run([tools / "python", "-c", "import torch"], check=False).returncode

    project = copy_program("step_function", tmp_path / "project")
    program = ["--", sys.executable, "scenario.py"]
    subprocess.run([tools / "tracepage", "measure", *program], cwd=project, check=True)
    assert json.loads((project / "tl_out/summary.json").read_bytes())["measured"]["results"]["verdict"] == "same"
    subprocess.run([tools / "tracepage", "fix", *program], cwd=project, check=True)
    assert (project / "tl_out/fix.patch").read_text() == (PROGRAMS / "step_function/expected.patch").read_text()
