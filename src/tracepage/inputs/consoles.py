"""A launcher puts the output of all ranks on one console, line by line, each behind a tag that names its rank."""

import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from tracepage.inputs.log import blocks, whole_lines
from tracepage.model.payload import Stretch

# Torch's own, torchrun's, mpirun's and srun's. A collector may have put a time in front of the first two.
_TAGS = (
    rb"[^\t\n]{0,120}?\[rank(\d{1,6})\]:",
    rb"[^\t\n]{0,120}?\[default(\d{1,6})\]:",
    rb"\[\d+,(\d{1,6})\]<std(?:out|err)>:",
    rb" *(\d{1,6}): ",
)


def split_by_rank(content: Stretch, record_lines: list[bytes], new_file: Callable[[], Path]) -> dict[int, Path]:
    """Empty unless there are several ranks. A line without a tag goes with the one before it."""
    tags = (
        tag
        for tag in map(re.compile, _TAGS)
        if 2 * sum(bool(tag.match(line)) for line in record_lines) > len(record_lines)
    )
    tag = next(tags, None)
    if tag is None:
        return {}
    files: dict[int, Path] = defaultdict(new_file)
    rank = None
    for piece in whole_lines(blocks(content)):
        lines: dict[int, list[bytes]] = defaultdict(list)
        for line in re.findall(rb"[^\n]*\n|[^\n]+", piece):
            if tagged := tag.match(line):
                rank = int(tagged[1])
            if rank is not None and line.strip(b"\r\n"):
                lines[rank].append(line)
        # An editor's line numbers look like srun's tags, but never come twice.
        if not files and all(len(own) == 1 for own in lines.values()):
            return {}
        for number, own in lines.items():
            with files[number].open("ab") as out:
                out.writelines(own)
    return dict(files) if len(files) > 1 else {}
