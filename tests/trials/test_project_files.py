"""What no patch may do, whatever its trial would show."""

import ast

import pytest

from tracepage.source_code.files import File
from tracepage.source_code.patches import Patch
from tracepage.trials.project import Project, repository_of

SETS_FORWARD = "m.forward = torch.compile(m.forward)\n"


def patch_to(path, text="x = 2\n"):
    return Patch({File(path, "x = 1\n", ast.parse("x = 1"), ""): text})


@pytest.mark.parametrize(
    ("name", "is_allowed"),
    [
        ("project/src/model.py", True),
        ("project/.cache/huggingface/modeling.py", False),
        ("project/env/src/library/model.py", False),
        ("library/model.py", False),
    ],
)
def test_only_the_projects_own_files_are_patched(write, tmp_path, name, is_allowed):
    write(b"", name="project/env/pyvenv.cfg")
    assert Project([tmp_path / "project"]).allows(patch_to(write(b"x = 1\n", name=name).resolve())) is is_allowed


@pytest.mark.parametrize(
    ("elsewhere", "is_allowed"),
    [
        ("torch.save(\n    {'model': model.state_dict()}, path)", True),
        ("torch.save({'model': model}, path)", False),
        ("torch.save(model.cpu(), path)", False),
        ("torch.save(checkpoint, path); config = deepcopy(model.config)", True),
        ("self.target = deepcopy(self.policy)", False),
        ("ema = copy.deepcopy(model)", False),
        ("ema = ModelEmaV2(model)", False),
    ],
)
def test_forward_is_not_replaced_where_any_file_may_copy_the_model(write, tmp_path, elsewhere, is_allowed):
    write(elsewhere.encode(), name="tools/never_imported.py")
    assert (
        Project([tmp_path], ["agent.policy"]).allows(patch_to(tmp_path.resolve() / "train.py", SETS_FORWARD))
        is is_allowed
    )


def test_a_wrapper_is_needed_while_a_file_reaches_into_it_without_asking(write, tmp_path):
    path = write(b"save(model._orig_mod)\n", name="saving.py").resolve()
    write(b"plain = m._orig_mod if hasattr(m, '_orig_mod') else m\n", name="careful.py")
    assert Project([tmp_path]).needs_a_wrapper({})
    assert not Project([tmp_path]).needs_a_wrapper({str(path): "save(model)\n"})


def test_a_repository_inside_another_is_a_project_of_its_own(tmp_path):
    for folder in (".git", "inner/.git", "inner/scripts"):
        (tmp_path / folder).mkdir(parents=True)
    assert repository_of(tmp_path / "inner") == repository_of(tmp_path / "inner/scripts") == [tmp_path / "inner"]


@pytest.mark.parametrize("folders", [["a", "."], [".", "a", "z"]])
def test_folders_that_hold_each_other_are_read_once(write, tmp_path, monkeypatch, folders):
    monkeypatch.setattr("tracepage.trials.project._MOST_FILES", 5)
    for number in range(4):
        write(b"", name=f"a/{number}.py")
    write(b"ema = deepcopy(model)", name="z/ema.py")
    assert Project(tmp_path / folder for folder in folders).may_copy_a_model
