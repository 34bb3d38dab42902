"""`fix` on real programs. Each patch is then judged by running the program without tracepage."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from record_trials import ONLY_EXPORT, PROGRAMS, copy_program

RECIPES = PROGRAMS.parent / "recipes"
COUNTED = """import json, runpy, sys, torch
sys.argv, sys.path[0] = ["scenario.py"], "."
runpy.run_path("scenario.py", run_name="__main__")
counters = torch._dynamo.utils.counters
breaks = counters["graph_break"] + counters["unimplemented"]
print("COUNTS", json.dumps({"breaks": len(breaks), "graphs": counters["stats"]["unique_graphs"]}))
"""


def run(project, **variables):
    environment = os.environ | {"TORCHINDUCTOR_CACHE_DIR": str(project / "cache")} | variables
    output = subprocess.check_output([sys.executable, "-c", COUNTED], cwd=project, env=environment, text=True)
    results = " ".join(re.findall(r"^RESULT (.*)", output, re.MULTILINE)).split()
    values = [float(word) if re.fullmatch(r"[-+.e\d]+", word) else word for word in results]
    return values, json.loads(output.rpartition("COUNTS")[2])


def fix(project):
    command = [sys.executable, "-m", "tracepage", "fix", "--", sys.executable, "scenario.py"]
    return subprocess.run(command, cwd=project, check=False).returncode


def check_the_patch(project):
    uncompiled, _ = run(project, TORCHDYNAMO_DISABLE="1")
    subprocess.run(["git", "apply", "tl_out/fix.patch"], cwd=project, check=True)
    results, counts = run(project)
    assert uncompiled
    assert results == [one if isinstance(one, str) else pytest.approx(one, rel=1e-4) for one in uncompiled]
    assert counts["breaks"] == 0 < counts["graphs"]


@pytest.mark.parametrize("name", sorted({folder.name for folder in PROGRAMS.iterdir()} - set(ONLY_EXPORT)))
def test_the_patch_ends_the_breaks_and_keeps_the_results(name, tmp_path):
    project, expected = copy_program(name, tmp_path / "project"), PROGRAMS / name / "expected.patch"
    code = fix(project)
    patch = project / "tl_out/fix.patch"
    assert patch.exists() == expected.exists()
    assert code == (0 if patch.exists() or name == "healthy" else 1)
    if patch.exists():
        assert patch.read_text() == expected.read_text()
        check_the_patch(project)


@pytest.mark.parametrize("program", sorted(RECIPES.glob("*.py")), ids=lambda program: program.stem)
def test_a_recipe_works_through_the_librarys_own_entry_point(program, tmp_path):
    shutil.copy(program, tmp_path / "scenario.py")
    assert fix(tmp_path) == 0
    patch = json.loads((tmp_path / "tl_out/summary.json").read_bytes())["patch"]
    assert patch["proven"]
    assert set(re.search(r"# CURES (.*)", program.read_text())[1].split()) <= set(patch["cures"])
    check_the_patch(tmp_path)


WITHOUT_A_FAKE_KERNEL = """import torch
@torch.library.custom_op("demo::double", mutates_args=())
def double(x: torch.Tensor) -> torch.Tensor:
    return x * 2
class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer, self.weight = torch.nn.Linear(256, 256), torch.nn.Parameter(torch.randn(256, 768))
    def forward(self, x):
        return double(self.layer(x)) @ self.weight
net = Net()
model = torch.compile(net, backend="aot_eager")
with torch.no_grad():
    for _ in range(8):
        model(torch.randn(256, 256))
"""


def test_a_patch_that_only_goes_around_an_error_names_the_real_cure(tmp_path, capfd):
    (tmp_path / "scenario.py").write_text(WITHOUT_A_FAKE_KERNEL)
    assert fix(tmp_path) == 1
    assert "To cure it instead: register a fake kernel" in capfd.readouterr().out
