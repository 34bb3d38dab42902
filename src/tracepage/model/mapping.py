"""The shape of the one way in which work is handed to other cores."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Protocol, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")


class Map(Protocol):
    """Gives the results in the order of the tasks. The function, the tasks and the results must be picklable."""

    def __call__(self, function: Callable[[Task], Result], tasks: Sequence[Task], /) -> Iterator[Result]: ...


def one_by_one(function: Callable[[Task], Result], tasks: Sequence[Task], /) -> Iterator[Result]:
    """The map for work that is already in a worker."""
    return map(function, tasks)


def in_batches(items: Sequence[Task], size: int) -> list[Sequence[Task]]:
    """For work that is too small to be sent one item at a time."""
    return [items[start : start + size] for start in range(0, len(items), size)]


def in_lazy_batches(items: Iterator[Task], size: int) -> Iterator[list[Task]]:
    """For items that are too many to hold at once. Each batch is taken from the iterator when it is asked for."""
    while batch := list(islice(items, size)):
        yield batch
