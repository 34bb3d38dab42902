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
_BLANK_LINES = re.compile(rb"\n\r*\n[\r\n]*")


def split_by_rank(content: Stretch, record_lines: list[bytes], new_file: Callable[[], Path]) -> dict[int, Path]:
    """Writes each rank's lines to a file of its own, and returns nothing unless there are several ranks.

    A line without a tag goes to the rank of the line before it. Before any tag, it goes to the first rank seen.
    """
    tags = (
        tag
        for tag in map(re.compile, _TAGS)
        if 2 * sum(bool(tag.match(line)) for line in record_lines) > len(record_lines)
    )
    tag = next(tags, None)
    if tag is None:
        return {}
    files: dict[int, Path] = defaultdict(new_file)
    # Looking for a line end first is far quicker than trying each position for the start of a line.
    tagged_line = re.compile(b"\n(?=%b)" % tag.pattern)
    before_any_tag, rank = new_file(), b""
    for piece in whole_lines(blocks(content)):
        first, *rest = tagged_line.split(b"\n" + _BLANK_LINES.sub(b"\n", piece).lstrip(b"\r\n"))
        numbers, shares = rest[::2], defaultdict[bytes, list[bytes]](list)
        if first:
            shares[rank].append(first[1:])
        for rank, lines in zip(numbers, rest[1::2], strict=True):
            shares[rank].append(lines)
        if numbers and not files:
            # An editor's line numbers look like srun's tags, but never come twice.
            if len(set(numbers)) == len(numbers) > 1:
                return {}
            files[int(numbers[0])] = before_any_tag
        for owner, own in shares.items():
            with (files[int(owner)] if owner else before_any_tag).open("ab") as out:
                out.write(b"\n".join(own).removesuffix(b"\n") + b"\n" * (owner != rank or piece.endswith(b"\n")))
    return dict(files) if len(files) > 1 else {}
