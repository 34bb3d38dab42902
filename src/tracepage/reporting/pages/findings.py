"""A finding as a card, and its own page."""

from msgspec import Struct

from tracepage.diagnosis.ranks.evidence import Diverged
from tracepage.diagnosis.wording import run_cost_of, wording_of
from tracepage.model.analysis import Analysis
from tracepage.model.compile import CompileSummary
from tracepage.model.finding import AnyFinding, Severity, folded
from tracepage.model.stack import Frame, Stack
from tracepage.reporting.pages.common import Chip, chip_of
from tracepage.reporting.site import Page
from tracepage.spelling import plural
from tracepage.urls import INDEX, Folders, Link, is_web

_CARDS = 12
_OPEN_INFO_CARDS = 2
_OPEN_CONSEQUENCES = 3
_LISTED_ON_A_CARD = 8
_LISTED_ON_A_PAGE = 500


class FindingCard(Struct, kw_only=True, eq=False):
    """A finding as it is shown. Its links are relative to the folder that is being written."""

    kind: str
    severity: Severity
    title: str
    detail: str
    advice: str
    page: str
    place: Frame | None
    place_folder: str
    count: str
    """How often it happened, in words. It is empty if it happened once."""
    seconds: float | None
    run_cost: str
    ranks: list[int]
    links: list[Link]
    root: "FindingCard | None" = None
    is_like_its_root: bool = False

    @property
    def plain_title(self) -> str:
        return self.title.replace("`", "")


class FindingView(Struct, kw_only=True):
    """A card with its evidence."""

    card: FindingCard
    chips: list[Chip]
    more_chips: int
    is_folded: bool = False
    stacks: list[tuple[str, Stack]]
    listings: list[tuple[str, str]]
    consequences: list[FindingCard]
    more_consequences: int
    shows_consequences: bool

    @property
    def led_to_all(self) -> bool:
        return not any(card.is_like_its_root for card in self.consequences)

    @property
    def consequence_count(self) -> int:
        return len(self.consequences) + self.more_consequences


class FindingList(Struct):
    """The root findings, of which the first few get cards."""

    first: list[FindingView]
    rest: list[FindingCard]
    """These are shown in a table."""


class Findings:
    """The findings of one run, with links that are relative to the folder that is being written."""

    def __init__(self, findings: list[AnyFinding], folders: Folders, analysis: Analysis | None = None) -> None:
        """If `analysis` is given, the findings link to their compiles."""
        self._folders = folders
        self._wordings = {finding: wording_of(finding) for finding in findings}
        self._compiles: dict[str, tuple[CompileSummary, str]] = {
            compile.key: (compile, folders.of_rank(rank.number))
            for rank in (analysis.ranks if analysis else ())
            for compile in rank.compiles
        }
        self.cards = {finding: self._card(finding) for finding in findings}
        self._roots = folded(findings)
        for root, consequences in self._roots.items():
            for consequence in consequences:
                self.cards[consequence].root = self.cards[root]
                self.cards[consequence].is_like_its_root = consequence.is_like(root)

    def _card(self, finding: AnyFinding) -> FindingCard:
        wording, evidence, folder = self._wordings[finding], finding.evidence, self._folders.of_finding(finding)
        noun = "rank" if isinstance(evidence, Diverged) else "time"
        return FindingCard(
            kind=finding.kind.replace("-", " "),
            severity=finding.severity,
            title=wording.title,
            detail=wording.detail,
            advice=wording.advice,
            page=self._folders.finding_page(finding),
            place=finding.place,
            place_folder=self._folders.of_rank(evidence.place_rank) if isinstance(evidence, Diverged) else folder,
            count=plural(finding.count, noun) if finding.count > 1 else "",
            seconds=finding.seconds,
            run_cost=run_cost_of(finding),
            ranks=finding.ranks,
            links=[link if is_web(link.url) else Link(link.label, folder + link.url) for link in wording.links],
        )

    def _view(self, finding: AnyFinding, most: int) -> FindingView:
        consequences = self._roots.get(finding, [])
        wording, folder = self._wordings[finding], self._folders.of_finding(finding)
        linked = (self._compiles[key] for key in finding.compiles[:most] if key in self._compiles)
        # A finding that ranks share shows the compiles of the first.
        chips = [chip_of(compile, its_folder) for compile, its_folder in linked if its_folder.startswith(folder)]
        return FindingView(
            card=self.cards[finding],
            chips=chips,
            more_chips=len(finding.compiles) - len(chips) if chips else 0,
            stacks=[(label, stack) for label, stack in wording.stacks if stack],
            listings=[(label, text) for label, text in wording.listings if text],
            consequences=[self.cards[consequence] for consequence in consequences[:most]],
            more_consequences=len(consequences[most:]),
            shows_consequences=len(consequences) <= _OPEN_CONSEQUENCES or most == _LISTED_ON_A_PAGE,
        )

    def as_list(self) -> FindingList:
        findings = list(self._roots)
        first = [self._view(finding, _LISTED_ON_A_CARD) for finding in findings[:_CARDS]]
        for view in first[_OPEN_INFO_CARDS:]:
            view.is_folded = view.card.severity is Severity.INFO
        return FindingList(first, [self.cards[finding] for finding in findings[_CARDS:]])

    def pages(self) -> list[Page]:
        """The pages of the findings that belong in this folder, and not in a rank's."""
        return [
            Page(card.page, "finding.html", self._view(finding, _LISTED_ON_A_PAGE), section=INDEX)
            for finding, card in self.cards.items()
            if not self._folders.of_finding(finding)
        ]
