"""The tree of modules, sized by time and marked compiled or not."""

from msgspec import Struct

from tracepage.diagnosis.uncompiled import REASONS
from tracepage.model.measurement import Coverage, Node, Uncompiled
from tracepage.model.stack import Frame, Origin

_MOST_CHILDREN = 60
_MOST_ROWS = 1500
_NEARLY = 0.98
_WORTH_OPENING = 0.02


class TreeRow(Struct, frozen=True):
    name: str
    short_name: str
    """Without the name of the row above it."""
    type: str | None
    place: Frame | None
    share: float
    compiled: float
    """The share of this module's time that is compiled."""
    reason: str
    is_open: bool
    children: list["TreeRow"]
    more_children: int

    @property
    def state(self) -> str:
        return "compiled" if self.compiled >= _NEARLY else "fallback" if self.compiled <= 1 - _NEARLY else "broke"


def rows_of(coverage: Coverage) -> list[TreeRow]:
    return _Rows(coverage).of(coverage.tree, None)


def _shortened(name: str, parent: str) -> str:
    return name.removeprefix(parent) if name.startswith((f"{parent}.", f"{parent}[")) else name


class _Rows:
    def __init__(self, coverage: Coverage) -> None:
        self._costliest: dict[str, Uncompiled] = {part.name: part for part in reversed(coverage.uncompiled)}
        self._left = _MOST_ROWS

    def of(self, nodes: list[Node], parent: Node | None) -> list[TreeRow]:
        """The rows in the order in which the modules run.

        Of very many, those with the most uncompiled time are kept.
        """
        room = max(min(_MOST_CHILDREN, self._left), 0)
        kept = set(map(id, sorted(nodes, key=lambda node: (node.compiled - node.share, -node.share))[:room]))
        self._left -= len(kept)
        return [self._row(node, parent) for node in nodes if id(node) in kept]

    def _row(self, node: Node, parent: Node | None) -> TreeRow:
        compiled = node.compiled / node.share if node.share else 0
        part = self._costliest.get(node.name) if compiled < _NEARLY else None
        place = part.place if part else node.place
        is_mixed = node.compiled > 0 and node.share - node.compiled >= _WORTH_OPENING
        children = self.of(node.children, node)
        return TreeRow(
            name=node.name,
            short_name=_shortened(node.name, parent.name) if parent else node.name,
            type=node.type,
            place=place if place and place.origin is not Origin.FRAMEWORK else None,
            share=node.share,
            compiled=compiled,
            reason=REASONS[part.reason] if part else "",
            is_open=parent is None or is_mixed,
            children=children,
            more_children=len(node.children) - len(children),
        )
