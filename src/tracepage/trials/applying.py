"""`--apply`: the one place where the user's files are written."""

import io
import os
import shutil
import tempfile
import tokenize
from contextlib import ExitStack
from pathlib import Path

from tracepage.model.errors import TracepageError, explained
from tracepage.source_code.files import File
from tracepage.source_code.patches import Patch


def _encoded(file: File, text: str, like: bytes) -> bytes:
    encoding = tokenize.detect_encoding(io.BytesIO(like).readline)[0]
    return (file.mark + text).encode(encoding.removesuffix("-sig"))


def _new_content(file: File, text: str) -> tuple[bytes, bytes]:
    """Returns the file's bytes as they are on disk, and as they would be with the new text."""
    on_disk = file.path.read_bytes()
    try:
        if _encoded(file, file.text, on_disk) == on_disk:
            return on_disk, _encoded(file, text, on_disk)
    except (SyntaxError, UnicodeError):
        pass
    raise TracepageError(f"{file.path} has changed since it was read, so nothing was applied. Run `fix` again.")


def _beside(path: Path, content: bytes, stack: ExitStack) -> Path:
    if not os.access(path, os.W_OK):
        raise TracepageError(f"{path} is read-only, so nothing was applied.")
    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix=".tracepage-", dir=path.parent))
    copy = Path(folder, path.name)
    copy.write_bytes(content)
    shutil.copymode(path, copy)
    return copy


def apply(patch: Patch) -> None:
    """Writes the patch into the user's files. Either all of them change, or none does."""
    with explained("apply the patch"), ExitStack() as stack:
        contents = {file.path: _new_content(file, text) for file, text in patch.texts.items()}
        copies = {path: [_beside(path, one, stack) for one in both] for path, both in contents.items()}
        try:
            for path, (_, new) in copies.items():
                os.replace(new, path)
        except BaseException:
            for path, (old, new) in copies.items():
                if not new.exists():
                    os.replace(old, path)
            raise
