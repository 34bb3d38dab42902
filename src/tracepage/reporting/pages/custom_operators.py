"""The custom operators of a whole run."""

from collections import defaultdict

from msgspec import Struct

from tracepage.model.compile import CompileSummary
from tracepage.urls import compile_page


class CustomOperator(Struct, frozen=True):
    name: str
    is_compliant: bool
    compiles: int
    page: str
    """The page of the first compile that uses it."""


def custom_operators_of(folder_of: dict[CompileSummary, str]) -> list[CustomOperator]:
    """The operators, with those that are not tagged as compliant first."""
    users: dict[tuple[bool, str], list[CompileSummary]] = defaultdict(list)
    for compile in folder_of:
        for is_compliant, names in ((True, compile.compliant_ops), (False, compile.non_compliant_ops)):
            for name in names:
                users[is_compliant, name].append(compile)
    return [
        CustomOperator(name, is_compliant, len(compiles), folder_of[compiles[0]] + compile_page(compiles[0]))
        for (is_compliant, name), compiles in sorted(users.items(), key=lambda item: item[0])
    ]
