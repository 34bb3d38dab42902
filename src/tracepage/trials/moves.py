"""The cures that move a `torch.compile`: from the problems of a run, and the modules that the probe saw, to a patch."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from tracepage.diagnosis import general_cures
from tracepage.diagnosis.actions.compile_calls import CompileCall, compile_calls_at
from tracepage.diagnosis.actions.placement import Part, Wish, in_place_of_the_loop, moved
from tracepage.diagnosis.actions.trainers import TrainerOptions, trainer_options_in
from tracepage.diagnosis.breaks.evidence import Broke
from tracepage.diagnosis.cause import AnyCure
from tracepage.diagnosis.failures.evidence import Failed
from tracepage.diagnosis.patching import with_torch_imported
from tracepage.diagnosis.recompiles.evidence import Recompiled
from tracepage.diagnosis.uncompiled import RanUncompiled
from tracepage.model.finding import AnyFinding, Kind, Trait
from tracepage.model.measurement import Reason, Results
from tracepage.model.probe import Entry
from tracepage.model.stack import Frame, Origin, user_frame
from tracepage.source_code.patches import Change, Patch, patch_of
from tracepage.trials.attempts import Attempt
from tracepage.trials.drafts import Drafts
from tracepage.trials.parts import Parts, Selection, part_around, part_named
from tracepage.trials.project import Project

CompileSite = CompileCall | TrainerOptions

_MAY_BE_ADDED = (Reason.NOT_ASKED, Reason.AROUND_THE_WRAPPER, Reason.TORCHS_OWN_MODULE)
_RECOMPILES = (Kind.RECOMPILE, Kind.RECOMPILE_LIMIT)
_LEAST_SHARE = 0.15


class Move(NamedTuple):
    cure: AnyCure
    patch: Patch
    findings: list[AnyFinding]
    untraceable: float


def _frames_of(finding: AnyFinding) -> Iterator[Frame | None]:
    yield finding.place
    yield finding.function.shown_place if finding.function else None
    match finding.evidence:
        case Broke(stacks=stacks, graph_break=graph_break):
            yield from (frame for stack in (*stacks, graph_break.stack) for frame in stack)
        case Failed(failure=failure):
            yield from (*failure.stack, *failure.traceback)
        case Recompiled(blamed=blamed):
            yield from (frame for one in blamed for frame in one.guard.stack)
        case Results(stack=stack):
            yield from stack


class Moves:
    def __init__(self, attempt: Attempt, drafts: Drafts, project: Project) -> None:
        self._attempt, self._drafts, self._code = attempt, drafts, attempt.code
        self._uncompiled, compiled = attempt.pair
        self._entries = list(compiled.entries().values()) if compiled else []
        compiles = attempt.details.recording.compiles if attempt.details else []
        self._compiles = {compile.key: compile for compile in compiles}
        self._may_set_forward = not project.may_copy_a_model
        findings = (finding for root, led_to in attempt.problems.items() for finding in (root, *led_to))
        self._avoids_hooks = self._may_set_forward and any(finding.has(Trait.IN_A_HOOK) for finding in findings)

    def away_from(self, roots: list[AnyFinding]) -> Iterator[Move]:
        """Patches that compile only the parts of the model without these problems, the likelier to help first.

        Compiling the repeated blocks comes first if the problem lies in what calls them, such as `checkpoint`.
        """
        at_fault = list(self._at_fault(roots))
        ways: list[tuple[AnyCure, Callable[[Parts], Selection]]] = [
            (general_cures.CLEAN_PARTS, lambda parts: parts.clean(at_fault)),
            (general_cures.REPEATED_BLOCKS, Parts.blocks),
        ]
        is_around_the_blocks = any(root.has(Trait.AROUND_THE_BLOCKS) for root in roots)
        if is_around_the_blocks or all(root.kind is Kind.SLOW_COMPILE for root in roots):
            ways.reverse()
        yield from filter(None, (self._move(cure, select, roots, at_fault) for cure, select in ways))

    def to_the_whole(self, roots: list[AnyFinding]) -> Iterator[Move]:
        """Patches that compile the whole model in place of its blocks.

        Blocks that are compiled one by one share their code, and so they also share one recompile limit.
        """
        of_the_blocks = [root for root in roots if root.kind in _RECOMPILES or root.has(Trait.NEEDS_ONE_GRAPH)]
        for call, entries in self._sites if of_the_blocks else ():
            whole = self._uncompiled and part_around({entry.owner for entry in entries}, self._uncompiled)
            if whole and isinstance(call, CompileCall):
                changes = in_place_of_the_loop(call, Wish([whole], None, may_set_forward=self._may_set_forward))
                if patch := patch_of(with_torch_imported(changes)):
                    yield Move(general_cures.WHOLE_MODEL, patch, of_the_blocks, 0)

    def to_the_rest(self, root: AnyFinding) -> Move | None:
        """A patch that also compiles the modules which no `torch.compile` covers yet."""
        if not (isinstance(root.evidence, RanUncompiled) and self._uncompiled and (sites := self._sites)):
            return None
        names = (part.name for part in root.evidence.parts if part.reason in _MAY_BE_ADDED)
        parts = list(filter(None, (part_named(name, self._uncompiled) for name in list(names)[:3])))
        wish = Wish(parts, None, keeps_the_call=True, may_set_forward=self._may_set_forward)
        patch = patch_of(with_torch_imported(moved(self._code, sites[0][0], wish))) if parts else None
        return Move(general_cures.ALSO_COMPILE, patch, [root], 0) if patch else None

    def _at_fault(self, roots: list[AnyFinding]) -> Iterator[Frame]:
        """The frames that the problems go through, with their line numbers as they are on disk.

        A recompile that only follows from a graph break is left out, since it does not show where the fault is.
        """
        for root in roots:
            alike = (one for one in self._attempt.problems[root] if one.kind in (root.kind, Kind.GRAPH_BREAK))
            for finding in (root, *alike):
                callers = (
                    frame for key in finding.compiles if key in self._compiles for frame in self._compiles[key].stack
                )
                yield from map(self._on_disk, filter(None, (*_frames_of(finding), *callers)))

    def _on_disk(self, frame: Frame) -> Frame:
        if frame.origin is not Origin.USER or not frame.line:
            return frame
        return frame._replace(line=self._drafts.line_on_disk(frame.file, frame.line, self._attempt.edits))

    @cached_property
    def _sites(self) -> list[tuple[CompileSite, list[Entry]]]:
        """The user's calls of `torch.compile`, each with the entries that it made.

        What a library compiles for the same module, as Lightning does with its steps, counts for the user's call.
        """
        by_line: dict[Frame | None, list[Entry]] = defaultdict(list)
        for entry in self._entries:
            by_line[user_frame(entry.stack)].append(entry)
        own = {line: calls[0] for line in by_line if len(calls := compile_calls_at(self._code, line)) == 1}
        others = [entry for line in by_line if line not in own for entry in by_line[line]]
        sites: list[tuple[CompileSite, list[Entry]]] = []
        for line, call in own.items():
            owners = {entry.owner for entry in by_line[line]} - {None}
            sites.append((call, by_line[line] + [entry for entry in others if entry.owner in owners]))
        trainer = trainer_options_in(self._code) if others and not sites else None
        return [(trainer, others)] if trainer else sites

    def _has_a_problem(self, entries: list[Entry], at_fault: list[Frame]) -> bool:
        """Whether a problem goes through one of these entries.

        One of torch's own modules has no frame to tell that by, so it is assumed to have a problem.
        """
        running = {(frame.file, frame.plain_function) for frame in at_fault}
        targets = (entry.target for entry in entries)
        return any(not one or one.origin is Origin.FRAMEWORK or (one.file, one.function) in running for one in targets)

    def _move(
        self, cure: AnyCure, select: Callable[[Parts], Selection], roots: list[AnyFinding], at_fault: list[Frame]
    ) -> Move | None:
        changes, untraceable, share = list[Change](), 0.0, 0.0
        sites = self._sites
        for call, entries in sites if self._uncompiled else ():
            assert self._uncompiled
            if len(sites) > 1 and not self._has_a_problem(entries, at_fault):
                continue
            selection = select(Parts(self._uncompiled, entries))
            wish = self._wish(selection.parts, entries)
            if wish.parts and (own := moved(self._code, call, wish)):
                changes += own
                untraceable, share = untraceable + selection.untraceable, share + selection.share
        patch = patch_of(with_torch_imported(changes)) if share >= _LEAST_SHARE else None
        return Move(cure, patch, roots, untraceable) if patch else None

    def _wish(self, parts: list[Part], entries: list[Entry]) -> Wish:
        """Where one line compiles each of many modules, the same parts are compiled in each."""
        owners = list(dict.fromkeys(entry.owner for entry in entries if entry.owner))
        owner = re.sub(r"\[\d+\]$", "[*]", owners[0]) if len(owners) > 1 else next(iter(owners), None)
        inside = [part for part in parts if owner and part.name.startswith((f"{owner}.", f"{owner}["))]
        wish = Wish(inside, owner, may_set_forward=self._may_set_forward, avoids_hooks=self._avoids_hooks)
        return wish if len(owners) > 1 or inside == parts else wish._replace(parts=parts, owner=None)
