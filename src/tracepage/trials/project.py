"""The user's own files as a whole. A trial is stopped early, so code that saves or copies the model may never run."""

import ast
import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

from tracepage.inputs.source_files import find_in_place
from tracepage.source_code.patches import Patch
from tracepage.source_code.trees import called, last_name, parsed

_MOST_FILES = 2000
_NOT_THE_USERS = re.compile(r"\..*|site-packages|dist-packages|node_modules|__pycache__")
_COPIES = re.compile(r"deepcopy|save|dump|AveragedModel|ModelEma\w*|EMA")
_USUAL_NAMES = {"model", "net", "module"}
_GIVE_THE_MODULE = ("cpu", "to", "eval", "half", "float")
_SAVES_KEYS = re.compile(r"state_dict\(|save_state\(")
_UNWRAPS = re.compile(r"\._orig_mod\b")
_ASKS_FIRST = re.compile(r"hasattr\([^)]*_orig_mod|OptimizedModule")
_SETS_FORWARD = re.compile(r"\.forward = torch\.compile\(")


def _is_an_environment(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()


def _is_in(file: Path, top: Path) -> bool:
    """Whether the file is under the folder, and not in a hidden cache or a Python environment inside it."""
    if not file.is_relative_to(top):
        return False
    between = [top / folder for folder in file.relative_to(top).parents[:-1]]
    return not any(_NOT_THE_USERS.fullmatch(folder.name) or _is_an_environment(folder) for folder in between)


def repository_of(folder: Path) -> list[Path]:
    """The nearest git repository that holds the folder, as a list of one or none.

    A repository at the top of the home folder is for settings, and does not count.
    """
    return [one for one in (folder, *folder.parents) if one != Path.home() and (one / ".git").exists()][:1]


class Project:
    def __init__(self, folders: Iterable[Path], modules: Iterable[str] = ()) -> None:
        """`modules` are the names of the modules that the probe saw."""
        self._names = _USUAL_NAMES | {word for name in modules for word in re.findall(r"\w+", name)}
        self._folders = list(dict.fromkeys(folder.resolve() for folder in folders))

    def _is_the_users(self, path: Path) -> bool:
        return any(_is_in(path, top) for top in self._folders)

    def _paths(self) -> Iterator[str]:
        """The nearest folder comes first. The next usually holds it, and does not go through it again."""
        for position, top in enumerate(self._folders):
            done = self._folders[:position]
            if any(_is_in(top / "any.py", other) for other in done):
                continue
            for parent, folders, files in islice(os.walk(top), _MOST_FILES):
                inner = (Path(parent, name) for name in sorted(folders))
                folders[:] = [one.name for one in inner if one not in done and _is_in(one / "any.py", top)]
                yield from (os.path.join(parent, name) for name in sorted(files) if name.endswith(".py"))

    @cached_property
    def _texts(self) -> dict[str, str]:
        sources = map(find_in_place, islice(self._paths(), _MOST_FILES))
        return {str(source.path): source.text for source in sources if source}

    @cached_property
    def may_copy_a_model(self) -> bool:
        roots = filter(None, (parsed(text) for text in self._texts.values() if _COPIES.search(text)))
        calls = (node for root in roots for node in ast.walk(root) if isinstance(node, ast.Call))
        return any(_COPIES.fullmatch(called(call)) and any(map(self._holds_a_model, call.args[:1])) for call in calls)

    def _holds_a_model(self, value: ast.expr) -> bool:
        match value:
            case ast.Dict(values=items) | ast.List(elts=items) | ast.Tuple(elts=items):
                return any(map(self._holds_a_model, items))
            case ast.Call(func=ast.Attribute(value=inner, attr=name)) if name in _GIVE_THE_MODULE:
                return self._holds_a_model(inner)
            case ast.Subscript(value=inner):
                return self._holds_a_model(inner)
        return last_name(value) in self._names

    @cached_property
    def saves_keys(self) -> bool:
        return any(map(_SAVES_KEYS.search, self._texts.values()))

    def needs_a_wrapper(self, patched: dict[str, str]) -> bool:
        return any(_UNWRAPS.search(text) and not _ASKS_FIRST.search(text) for text in (self._texts | patched).values())

    def allows(self, patch: Patch) -> bool:
        """Whether the patch changes only the user's files, and is safe for code that copies the model.

        A copy of a module whose `forward` was replaced goes on calling the original, and it cannot be pickled.
        """
        sets_forward = any(
            len(_SETS_FORWARD.findall(text)) > len(_SETS_FORWARD.findall(file.text))
            for file, text in patch.texts.items()
        )
        if sets_forward and self.may_copy_a_model:
            return False
        return all(self._is_the_users(file.path) for file in patch.texts)
