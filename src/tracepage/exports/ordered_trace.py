"""The logs that have no clock, in `trace.json`. Order stands in for time: one millisecond a step."""

from array import array
from collections.abc import Iterator
from itertools import islice
from typing import Any

from tracepage.analysis.xla.cuts import cuts_of, line_of
from tracepage.model.dispatch import DispatchTrace
from tracepage.model.pages import DISPATCH, XLA, graph_page
from tracepage.model.recording import Recording
from tracepage.model.xla import Cut

MOST_STEPS = 100_000
_STEP = 1000

Slice = tuple[str, int, int, dict[str, Any]]
"""Name, first step, count of steps and arguments."""


def _xla_slices(cuts: list[Cut], home: str) -> Iterator[Slice]:
    for step, cut in enumerate(cuts):
        place = line_of(cut.stack)
        args = {
            "cause": cut.cause,
            "place": place and place.where,
            "page": home + (graph_page(cut.hash) if cut.hash else XLA),
        }
        yield f"{cut.event} {(cut.hash or '')[:8]}".strip(), step, 1, args


def _dispatch_slices(trace: DispatchTrace, home: str) -> Iterator[Slice]:
    sizes: list[int] = []
    for packed in trace.nodes:
        _, *children = array("i", packed)
        sizes.append(
            1
            + sum(
                sizes[child] * count for child, count in zip(children[::2], children[1::2], strict=True) if child >= 0
            )
        )

    def walk(children: "array[int]", step: int, args: dict[str, Any]) -> Iterator[Slice]:
        for child, count in zip(children[::2], children[1::2], strict=True):
            for _ in range(count if child >= 0 else 0):
                node = array("i", trace.nodes[child])
                yield "{1} [{2}]".format(*trace.steps[node[0]]), step, sizes[child], args
                yield from walk(node[1:], step + 1, {})
                step += sizes[child]

    return walk(trace.roots, 0, {"page": home + DISPATCH})


def ordered_tracks(recording: Recording, start: int, home: str) -> Iterator[tuple[str, str, Iterator[dict[str, Any]]]]:
    """For each such log: the name of its process, the name of its track, and its events without pid or tid."""
    cuts = cuts_of(recording.xla) if recording.xla else []
    logs = [("PyTorch/XLA", len(cuts), _xla_slices(cuts, home))]
    if recording.dispatch:
        logs.append(("Dispatcher", recording.dispatch.events, _dispatch_slices(recording.dispatch, home)))
    for name, count, slices in logs:
        part = f"; the first {MOST_STEPS:,} of {count:,}" if count > MOST_STEPS else ""
        events = (
            {"name": label, "cat": "order", "ph": "X", "ts": start + step * _STEP, "dur": length * _STEP, "args": args}
            for label, step, length, args in islice(slices, MOST_STEPS)
        )
        if count:
            yield name, f"order, not time{part}", events
