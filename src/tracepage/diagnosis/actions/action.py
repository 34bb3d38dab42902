"""What every action has, and the kinds that are one function each."""

from collections.abc import Callable, Mapping
from string import Template
from typing import ClassVar, NamedTuple, Protocol

from msgspec import Struct

from tracepage.model.compile import Function
from tracepage.model.finding import ActionKind
from tracepage.model.stack import Frame
from tracepage.source_code.files import File, SourceCode
from tracepage.source_code.lines import Line
from tracepage.source_code.patches import Change


class Site(NamedTuple):
    """Where a cure is to be applied."""

    code: SourceCode
    place: Frame | None
    """The line at fault."""
    function: Function | None
    """The function that was being compiled."""
    blanks: Mapping[str, str | int]

    def own_line(self) -> tuple[File, Line] | None:
        file, line = self.code.own_file(self.place), self.code.line_at(self.place)
        return (file, line) if file and line.tree is file.tree else None


class Action(Struct, frozen=True):
    kind: ClassVar[ActionKind]

    @property
    def shown(self) -> str:
        """The action's code as the advice shows it, with its blanks not yet filled."""
        raise NotImplementedError

    def changes(self, site: Site) -> list[Change]:
        """Empty if the action cannot be applied to this program without a person's judgement."""
        raise NotImplementedError


class Write(Protocol):
    """Fills the `$parts` of an edit's form with the user's own code."""

    def __call__(self, **parts: str) -> str: ...


class Edit(Action, frozen=True):
    kind = ActionKind.EDIT

    form: str
    """The advice shows each `$part` by its name."""
    rewrite: Callable[[Site, Write], list[Change]]
    shown_as: dict[str, str] = {}
    """What the advice shows for a `$part`, where that is not the part's name."""

    @property
    def shown(self) -> str:
        return Template(self.form).safe_substitute(self.shown_as).replace("$", "")

    def changes(self, site: Site) -> list[Change]:
        return self.rewrite(site, Template(self.form).substitute)


class Place(Edit, frozen=True):
    """An edit that changes what is compiled."""

    kind = ActionKind.PLACE
