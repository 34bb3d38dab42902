"""What to try next for the problems of a run, in order."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from tracepage.diagnosis import general_cures
from tracepage.diagnosis.cause import AnyCure
from tracepage.diagnosis.patching import patch_for
from tracepage.diagnosis.recompiles.evidence import Recompiled
from tracepage.diagnosis.recompiles.reasons import OF_A_SIZE
from tracepage.diagnosis.topics import CURES
from tracepage.model.finding import ActionKind, AnyFinding, Kind, Trait
from tracepage.source_code.patches import Patch
from tracepage.trials.attempts import Attempt
from tracepage.trials.drafts import Drafts
from tracepage.trials.moves import Moves
from tracepage.trials.parts import MOST_LOST
from tracepage.trials.project import Project

_MAY_BE_EXCLUDED = (Kind.FAILURE, Kind.WRONG_RESULT, Kind.GRAPH_BREAK)
_NO_PLACE_HELPS = (
    Kind.UNCOMPILED,
    Kind.CACHE_MISS,
    Kind.CACHE_BYPASS,
    Kind.RANK_DIVERGENCE,
    Kind.SLOW_RUN,
    Kind.EXPORT,
)


class Edit(NamedTuple):
    """One cure, as it is applied to this program."""

    number: int
    cure: str
    findings: tuple[AnyFinding, ...]
    reaches_far: bool
    """Whether the edit acts beyond its own line, as a setting does, and so may make other cures needless."""
    is_general: bool = False
    untraceable: float = 0


Proposal = list[Edit]


class Proposals:
    def __init__(self, attempt: Attempt, drafts: Drafts, project: Project) -> None:
        self._attempt, self._drafts, self._project = attempt, drafts, project
        self._by_text: dict[object, Edit] = {}

    def all(self) -> Iterator[Proposal]:
        """Runs are slow, so the best cure of every problem is tried in one run. If that fails, each is tried alone."""
        roots = list(self._attempt.problems)
        yield self.first_cures(roots)
        # If some problem has no cure, only moving `torch.compile` can end all the problems, so that comes next.
        is_hopeless = any(not self._cures_for(root) for root in roots)
        if is_hopeless:
            yield from self.moves(roots)
        yield from (proposal for root in roots for proposal in self._cures_for(root))
        if not is_hopeless:
            yield from self.moves(roots)
        yield from ([edit] for root in roots for edit in self._general_cures(root))

    def first_cures(self, roots: Iterable[AnyFinding]) -> Proposal:
        firsts = (edit for root in roots for proposal in self._cures_for(root)[:1] for edit in proposal)
        return self._those_that_fit(firsts)

    def moves(self, roots: list[AnyFinding]) -> Iterator[Proposal]:
        moves = Moves(self._attempt, self._drafts, self._project)
        movable = [root for root in roots if root.kind not in _NO_PLACE_HELPS]
        away = moves.away_from(movable) if movable else ()
        for move in filter(None, chain(moves.to_the_whole(roots), away, map(moves.to_the_rest, roots))):
            if edit := self._edit(move.cure, move.patch, move.findings[0]):
                yield [edit._replace(findings=tuple(move.findings), untraceable=move.untraceable)]

    def _those_that_fit(self, edits: Iterable[Edit]) -> Proposal:
        fitting: dict[int, Edit] = {}
        for edit in edits:
            if earlier := fitting.get(edit.number):
                fitting[edit.number] = earlier._replace(findings=(*earlier.findings, *edit.findings))
            elif self._drafts.fit_together({*self._attempt.edits, *fitting, edit.number}):
                fitting[edit.number] = edit
        return list(fitting.values())

    def _cures_for(self, root: AnyFinding) -> list[Proposal]:
        """The root's safe cures, followed by those of its consequences.

        Each cure of the root is also applied to every consequence that has the same cause.
        """
        led_to = self._attempt.problems[root]
        alike = [root, *(finding for finding in led_to if finding.is_like(root))]
        others = [[finding] for finding in led_to if finding not in alike and not finding.diagnosis.is_normal]
        proposals = []
        for findings in (alike, *others):
            for offer in findings[0].diagnosis.cures:
                cure = CURES[offer.name]
                if offer.is_safe and offer.action and not cure.retreats:
                    edits = (self._edit(cure, patch_for(one, cure, self._attempt.code), root) for one in findings)
                    proposals.append(self._those_that_fit(filter(None, edits)))
        return list(filter(None, proposals))

    def _general_cures(self, root: AnyFinding) -> Iterator[Edit]:
        findings = [root, *self._attempt.problems[root]]
        recompiles = [one.evidence for one in findings if isinstance(one.evidence, Recompiled)]
        is_unknown = not root.cause or root.has(Trait.ONLY_A_CATEGORY) or root.kind is Kind.WRONG_RESULT
        fits = [
            (
                general_cures.DYNAMIC_SIZES,
                any(one.guard.change in OF_A_SIZE for each in recompiles for one in each.blamed),
            ),
            (general_cures.EXCLUDE_THE_CALL, is_unknown and root.kind in _MAY_BE_EXCLUDED),
        ]
        edits = (self._edit(cure, patch_for(root, cure, self._attempt.code), root) for cure, does in fits if does)
        yield from (edit._replace(is_general=True) for edit in edits if edit)

    def _edit(self, cure: AnyCure, patch: Patch | None, root: AnyFinding) -> Edit | None:
        if patch is None or not self._project.allows(patch):
            return None
        key = tuple(patch.texts.values())
        if key not in self._by_text:
            kind = cure.action.kind if cure.action else ActionKind.PLACE
            self._by_text[key] = Edit(
                number=self._drafts.add(patch, self._attempt.edits),
                cure=cure.name,
                findings=(),
                reaches_far=kind is not ActionKind.EDIT,
                untraceable=MOST_LOST if kind is ActionKind.PLACE else 0,
            )
        return self._by_text[key]._replace(findings=(root,))
