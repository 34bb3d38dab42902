"""Each rule gives pairs of an effect and its cause. The first rule that gives a finding a cause decides."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import dropwhile, pairwise, takewhile
from typing import Any

from tracepage.compiles.common import named
from tracepage.compiles.errors import error_line
from tracepage.compiles.noise import without_noise, without_paths
from tracepage.diagnosis.breaks.evidence import Broke
from tracepage.diagnosis.export import roots as export
from tracepage.diagnosis.failures.evidence import Failed
from tracepage.diagnosis.library_calls.troubles import LibraryTrouble
from tracepage.diagnosis.recompiles.evidence import HitLimit, Recompiled
from tracepage.diagnosis.recompiles.reasons import OF_A_SIZE
from tracepage.diagnosis.roots.fragments import Fragments
from tracepage.diagnosis.slow_runs.evidence import Overhead, TimeOutside, TinyGraphs
from tracepage.diagnosis.specializations import Specialized
from tracepage.model.compile import Compile
from tracepage.model.finding import AnyFinding, Finding, Kind, Severity, Trait
from tracepage.model.reasons import Change
from tracepage.model.stack import Frame, Origin, Stack
from tracepage.model.text import Public

Links = Iterator[tuple[AnyFinding, AnyFinding]]

_ONLY_IN_A_FRAGMENT = re.compile(r"Missing tp_iternext|Reconstruction failure|[Gg]enerator")
_FEWEST_VALUES_TO_MATCH = 3


class RankFindings:
    """The findings of one rank, each kind in the order of the log."""

    def __init__(self, findings: list[AnyFinding], compiles: list[Compile], troubles: list[LibraryTrouble]) -> None:
        self.troubles = troubles
        self.compiles: dict[str, Compile] = {compile.key: compile for compile in compiles}
        self.findings = findings
        self.breaks: list[Finding[Broke]] = self.of_kind(Kind.GRAPH_BREAK)
        self.failures: list[Finding[Failed]] = self.of_kind(Kind.FAILURE)
        self.limits: list[Finding[HitLimit]] = self.of_kind(Kind.RECOMPILE_LIMIT)
        self.specializations: list[Finding[Specialized]] = self.of_kind(Kind.SPECIALIZATION)
        self.recompiles: list[Finding[Recompiled]] = self.of_kind(Kind.RECOMPILE)
        self.fragments = Fragments(self.breaks, self.compiles)

    def of_kind(self, kind: Kind) -> list[Finding[Any]]:
        return [finding for finding in self.findings if finding.kind is kind]

    def first_compile(self, finding: AnyFinding) -> Compile | None:
        return self.compiles[finding.compiles[0]] if finding.compiles else None

    def break_behind(self, finding: AnyFinding) -> Finding[Broke] | None:
        compile = self.first_compile(finding)
        return self.fragments.break_behind(compile) if compile else None


def _alike(findings: Iterable[Finding[Any]], key: Callable[[Finding[Any]], Hashable | None]) -> Links:
    """Among findings with the same key, the first of the most severe ones becomes the cause of the others."""
    firsts: dict[Hashable, AnyFinding] = {}
    for finding in sorted(findings, key=lambda finding: finding.severity.order):
        if (shared := key(finding)) is not None:
            yield finding, firsts.setdefault(shared, finding)


def _in_the_same_compile(effects: Iterable[AnyFinding], causes: Iterable[AnyFinding]) -> Links:
    by_compile = {key: cause for cause in causes for key in cause.compiles}
    for effect in effects:
        yield from ((effect, by_compile[key]) for key in effect.compiles if key in by_compile)


def _under_one_library_call(rank: RankFindings) -> Links:
    calls: dict[tuple[object, ...], AnyFinding] = {}
    for finding in rank.breaks:
        if finding.has(Trait.AT_THE_CALL) and finding.place:
            calls.setdefault(finding.place.file_and_line, finding)
    if not calls:
        return
    # A compile's stack may lack its nearest callers, so the library's files tell too.
    packages = {
        f"{call.diagnosis.blanks[Public('what')]}{ending}": call
        for call in reversed(calls.values())
        for ending in ("", ".py")
    }
    for effect in rank.findings:
        compile = rank.first_compile(effect)
        stacks = effect.evidence.stacks if isinstance(effect.evidence, Broke) else []
        path = [*(stacks[0] if stacks else ()), *(compile.stack if compile else ())]
        # The same line may also call the user's own code.
        entered = (frame for frame, called in pairwise(path) if called.short_file.partition("/")[0] in packages)
        yield from ((effect, calls[frame.file_and_line]) for frame in entered if frame.file_and_line in calls)
        is_at_the_call = isinstance(effect.evidence, Broke) and (effect.has(Trait.AT_THE_CALL) or not effect.cause)
        if effect.place and is_at_the_call and effect.place.file_and_line in calls:
            yield effect, calls[effect.place.file_and_line]
            continue
        if compile and compile.place and (call := packages.get(compile.place.short_file.partition("/")[0])):
            yield effect, call


def _one_cure_for_all(rank: RankFindings) -> Links:
    def cure(finding: AnyFinding) -> Hashable | None:
        if not finding.has(Trait.ONE_CURE_FOR_ALL):
            return None
        first_cure = finding.diagnosis.cures[:1]
        # An edit mends only the function that it is made in.
        where = named(finding.place) if first_cure and first_cure[0].edits_the_line else None
        return finding.kind, finding.cause, finding.diagnosis.blanks.get(Public("what")), first_cure, where

    return _alike(rank.findings, cure)


def _in_one_helper_of_a_library(rank: RankFindings) -> Links:
    """If one break in a library's helper has no cure, curing the helper's other breaks gains nothing."""
    by_helper: dict[Hashable, list[AnyFinding]] = defaultdict(list)
    for finding in (one for one in rank.breaks if one.severity is not Severity.INFO):
        if helper := _helper_in(finding.evidence.graph_break.stack):
            # Of two functions with one name that call each other, torch's stack may show either.
            by_helper[helper.library, helper.plain_function].append(finding)
    for findings in by_helper.values():
        if incurable := next((one for one in findings if one.cause and not one.diagnosis.cures), None):
            yield from ((finding, incurable) for finding in findings)


def _helper_in(stack: Stack) -> Frame | None:
    """The function of a library that the user's code or a `forward` calls, and beneath which the stack ends."""
    outwards = dropwhile(lambda frame: frame.origin is Origin.FRAMEWORK, reversed(stack))
    helpers = list(takewhile(lambda frame: frame.library and frame.plain_function != "forward", outwards))
    return helpers[-1] if helpers else None


def _at_one_line(rank: RankFindings) -> Links:
    not_at_a_call = (finding for finding in rank.breaks if not finding.has(Trait.AT_THE_CALL))
    yield from _alike(not_at_a_call, lambda finding: (site := finding.evidence.graph_break.site) and site.file_and_line)
    yield from _alike(
        rank.breaks, lambda finding: finding.cause and finding.place and (finding.place.file_and_line, finding.cause)
    )
    yield from _alike(rank.specializations, _line_and_tensor)


def _line_and_tensor(finding: Finding[Specialized]) -> Hashable | None:
    """Two variables that one line fixes are two problems, and the sizes of one tensor are one."""
    return finding.place and (finding.place.file_and_line, finding.evidence.source.partition(".size()")[0])


def _reads_for_a_later_print(rank: RankFindings) -> Links:
    """A value that is read only to be printed breaks the graph, and so does the later print. One cure ends both."""
    first_in = {(one.function.id, one.cause): one for one in reversed(rank.breaks) if one.function}
    for read in (finding for finding in rank.breaks if finding.evidence.is_for_output):
        prints = (first_in.get((function.id, read.cause)) for function in read.evidence.resumed)
        yield from ((read, later) for later in prints if later)


def _with_one_error(rank: RankFindings) -> Links:
    def error(finding: Finding[Failed]) -> Hashable:
        failure = finding.evidence.failure
        # Torch's words for what it cannot trace are the same at any line.
        where = failure.stack[-1].file_and_line if failure.stack else None
        return failure.type, without_paths(without_noise(error_line(failure))), where

    yield from _alike(rank.failures, error)


def _of_one_export(rank: RankFindings) -> Links:
    return export.links(rank.findings)


def _breaks_only_in_a_fragment(rank: RankFindings) -> Links:
    """Some code, such as a comprehension, breaks only when an earlier break makes torch compile it separately."""
    for finding in rank.breaks:
        site = finding.evidence.graph_break.site
        is_trouble_alone = _ONLY_IN_A_FRAGMENT.match(finding.evidence.graph_break.reason) or (
            site and re.fullmatch(r"<\w+comp>|<genexpr>", site.function) and finding.count == 1
        )
        if (is_trouble_alone or finding.has(Trait.NEEDS_ONE_GRAPH)) and (cause := rank.break_behind(finding)):
            yield finding, cause


def _comes_from_the_break(recompile: Finding[Recompiled], cause: Finding[Broke]) -> bool:
    """Whether the changing value comes from the line that broke, or varies only because the break made several modules
    share one compiled function.
    """
    if recompile.has(Trait.FROM_SHARING) and _is_of_a_callee(recompile, cause):
        return True
    return _is_the_result_of(cause, _subject_of(recompile))


def _subject_of(recompile: Finding[Recompiled]) -> str:
    return recompile.evidence.guards[0].subject if recompile.evidence.guards else ""


def _is_the_result_of(broken: Finding[Broke], subject: str) -> bool:
    return subject.startswith("___stack") or subject in broken.evidence.assigned


def _is_of_a_callee(recompile: Finding[Recompiled], cause: Finding[Broke]) -> bool:
    """The rest of the function that the user compiled gets the same arguments with or without the break."""
    place = recompile.function.place if recompile.function else None
    if place is None or place.library:
        return bool(place)
    subject = _subject_of(recompile)
    return _is_in_a_callee(recompile, cause) and (subject.startswith("self") or not recompile.has(Trait.HANDED_DOWN))


def _is_of_another_class(one: AnyFinding, other: AnyFinding) -> bool:
    return bool(one.function and other.function and one.function.class_name != other.function.class_name)


def _recompiles_only_in_a_fragment(rank: RankFindings) -> Links:
    for finding in rank.recompiles:
        cause = rank.break_behind(finding)
        if cause and cause.severity is not Severity.INFO and _comes_from_the_break(finding, cause):
            yield finding, cause


def _sizes_only_in_a_fragment(rank: RankFindings) -> Links:
    """Without the break, a callee would be traced into its caller once for each call, whatever the sizes of each."""
    subjects: dict[AnyFinding, tuple[str, bool]] = {
        one: (one.evidence.source, ".size()" in one.evidence.source) for one in rank.specializations
    }
    for one in (one for one in rank.recompiles if one.evidence.guards):
        subjects[one] = one.evidence.guards[0].subject, one.evidence.guards[0].change in OF_A_SIZE
    for finding, (subject, is_of_a_size) in subjects.items():
        cause = rank.break_behind(finding)
        if not cause or cause.severity is Severity.INFO or finding.has(Trait.OUTLIVES_A_BREAK):
            continue
        is_where_it_broke = finding.kind is Kind.SPECIALIZATION and _is_in_the_library_that_broke(finding, cause)
        if _is_the_result_of(cause, subject) or is_where_it_broke or (is_of_a_size and _is_in_a_callee(finding, cause)):
            yield finding, cause


def _is_in_the_library_that_broke(finding: AnyFinding, cause: Finding[Broke]) -> bool:
    """Whether the finding is in the same library function as the break."""
    place, site = finding.function.place if finding.function else None, cause.evidence.graph_break.site
    return bool(place and place.library) and named(place) == named(site)


def _is_in_a_callee(finding: AnyFinding, cause: Finding[Broke]) -> bool:
    place = finding.function.place if finding.function else None
    entry = cause.function.shown_place if cause.function else None
    return bool(place) and (named(place) != named(entry) or _is_of_another_class(finding, cause))


def _forced_by_a_specialization(rank: RankFindings) -> Links:
    by_place = {(key, finding.place): finding for finding in reversed(rank.specializations) for key in finding.compiles}
    for finding in rank.recompiles:
        causes = (by_place[key, finding.place] for key in finding.compiles if (key, finding.place) in by_place)
        if finding.evidence.pinned_by and (cause := next(causes, None)):
            # The line that needs the value is the root. It takes the recompile's diagnosis, which knows how the value
            # is used.
            if cause.cause is None or cause.diagnosis.is_normal:
                cause.diagnosis = finding.diagnosis
            yield finding, cause


def _are_two_inputs(one: Finding[Any], other: Finding[Any]) -> bool:
    """Whether the findings are about two different inputs of one function, so that each needs its own cure."""
    in_one_function = one.function and other.function and one.function.id == other.function.id
    names = [finding.diagnosis.blanks.get(Public("of")) for finding in (one, other)]
    return bool(in_one_function) and names[0] != names[1]


def _one_input_in_many_fragments(rank: RankFindings) -> Links:
    def input_in_an_entry(finding: Finding[Recompiled]) -> Hashable | None:
        compile, guards = rank.first_compile(finding), finding.evidence.guards
        if not (compile and guards):
            return None
        # One size appears under many names, and in many products of sizes.
        is_a_size = guards[0].change in OF_A_SIZE
        which = None if is_a_size else tuple(finding.evidence.values[:2]) or guards[0].subject
        return rank.fragments.entry_of(compile), finding.cause, guards[0].change is Change.CONSTANT, which

    def same_values(finding: Finding[Recompiled]) -> Hashable | None:
        values = tuple(finding.evidence.values)
        is_a_fragment = rank.break_behind(finding) or (finding.function and finding.function.id in broken)
        return (finding.cause, values) if is_a_fragment and len(values) >= _FEWEST_VALUES_TO_MATCH else None

    def attribute_in_a_function(finding: Finding[Recompiled]) -> Hashable | None:
        """A counter has other values on each side of a break."""
        compile, guards = rank.first_compile(finding), finding.evidence.guards
        if not (compile and guards and guards[0].change is Change.CONSTANT and "." in guards[0].subject):
            return None
        return rank.fragments.entry_of(compile), named(compile.place), guards[0].subject

    broken = {finding.function.id for finding in rank.breaks if finding.function}
    for effect, cause in _alike(rank.recompiles, input_in_an_entry):
        if not _are_two_inputs(effect, cause):
            yield effect, cause
    yield from _alike(rank.recompiles, same_values)
    yield from _alike(rank.recompiles, attribute_in_a_function)


def _limits(rank: RankFindings) -> Links:
    for limit in rank.limits:
        if limit.evidence.main_reason:
            yield limit, limit.evidence.main_reason
        else:
            # A decorator's wrapper may also be the compiled entry. Its other compiles then exist only because of a
            # break.
            own = rank.first_compile(limit)
            sharing = (one for one in rank.compiles.values() if own and one.place == own.place)
            causes = filter(None, (rank.break_behind(limit), *map(rank.fragments.break_behind, sharing)))
            yield from ((limit, cause) for cause in causes if cause.severity is not Severity.INFO)


def _errors_that_were_asked_for(rank: RankFindings) -> Links:
    forbidden = (finding for finding in rank.failures if finding.has(Trait.ASKED_FOR))
    yield from _in_the_same_compile(forbidden, rank.recompiles)
    violated = (finding for finding in rank.failures if finding.evidence.failure.type == "ConstraintViolationError")
    yield from _in_the_same_compile(rank.specializations, violated)


def _caches(rank: RankFindings) -> Links:
    expected = (finding for finding in rank.of_kind(Kind.CACHE_MISS) if finding.severity is Severity.INFO)
    yield from _in_the_same_compile(expected, rank.recompiles)
    bypasses = rank.of_kind(Kind.CACHE_BYPASS)
    yield from _in_the_same_compile((one for one in bypasses if not one.cause), (one for one in bypasses if one.cause))


def _cut_by_breaks(rank: RankFindings) -> Links:
    uncompiled: dict[object, AnyFinding] = {named(one.function.place): one for one in rank.limits if one.function}
    uncompiled |= {named(one.evidence.uncompiled.place): one for one in rank.breaks if one.evidence.uncompiled}
    for finding in rank.of_kind(Kind.SLOW_RUN):
        caller = finding.evidence.function if isinstance(finding.evidence, TimeOutside) else None
        if caller and named(caller) in uncompiled:
            yield finding, uncompiled[named(caller)]
        if isinstance(finding.evidence, Overhead) and (cause := rank.break_behind(finding)):
            yield finding, cause
    yield from _in_the_same_compile((one for one in rank.findings if isinstance(one.evidence, TinyGraphs)), rank.breaks)


def _xla_backwards(rank: RankFindings) -> Links:
    """The finding for a backward has the same line as the finding for its forward, and comes after it."""
    return _alike(rank.of_kind(Kind.XLA_RECOMPILE), lambda finding: finding.place)


def _left_uncompiled(rank: RankFindings) -> Links:
    """Within one compile, a limit wins over a failure, and a failure over a break. An intended break is no cause."""
    breaks = [finding for finding in rank.breaks if not finding.diagnosis.is_normal]
    for effect in rank.of_kind(Kind.UNCOMPILED):
        at_its_line = [finding for finding in breaks if finding.place and finding.place == effect.place]
        yield from _in_the_same_compile([effect], [*breaks, *at_its_line, *rank.failures, *rank.limits])


def _cured_by_compiling_elsewhere(rank: RankFindings) -> Links:
    for trouble in (trouble for trouble in rank.troubles if not trouble.has_cures_in_place):
        yield from ((finding, trouble.first) for finding in trouble.findings)


RULES: list[Callable[[RankFindings], Links]] = [
    _under_one_library_call,
    _breaks_only_in_a_fragment,
    _at_one_line,
    _reads_for_a_later_print,
    _recompiles_only_in_a_fragment,
    _one_cure_for_all,
    _in_one_helper_of_a_library,
    _of_one_export,
    _with_one_error,
    _forced_by_a_specialization,
    _one_input_in_many_fragments,
    _sizes_only_in_a_fragment,
    _limits,
    _errors_that_were_asked_for,
    _caches,
    _cut_by_breaks,
    _left_uncompiled,
    _xla_backwards,
    _cured_by_compiling_elsewhere,
]
