"""Joins the messages on CUDA graphs, since torch prints the number of pieces apart from the reasons for the cuts."""

from msgspec.structs import replace

from tracepage.formats.torch_words.cudagraphs import parse_pieces, parse_skip
from tracepage.model.reasons import CudagraphSkip, Setback


def skips_in(texts: list[str]) -> list[CudagraphSkip]:
    """Up to torch 2.10 the number of pieces is printed after the reasons, and in later versions before them."""
    skips: list[CudagraphSkip] = []
    uncounted: list[CudagraphSkip] = []
    leading: tuple[int, int | None] | None = None
    for text in texts:
        pieces = parse_pieces(text)
        if pieces and pieces[1] is None:
            skips += (replace(cut, pieces=pieces[0]) for cut in uncounted or [CudagraphSkip("", (), Setback.CUT)])
            uncounted = []
        elif pieces:
            leading = pieces
        elif (skip := parse_skip(text)).setback is not Setback.CUT:
            skips.append(skip)
        elif leading:
            skips.append(replace(skip, pieces=leading[0], recorded=leading[1]))
        else:
            uncounted.append(skip)
    if leading and leading[0] > 1 and not any(skip.setback is Setback.CUT for skip in skips):
        skips.append(CudagraphSkip("", (), Setback.CUT, *leading))
    # Torch prints a reason again each time that it looks at the operator.
    cuts = dict.fromkeys(skip for skip in (*skips, *uncounted) if skip.setback is Setback.CUT)
    return [*(skip for skip in skips if skip.setback is not Setback.CUT), *cuts]
