"""Where does a profile's time go, where it is not in generated code?"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from tracepage.compiles.common import named, place_of
from tracepage.compiles.run_time import Profiled
from tracepage.diagnosis.breaks.evidence import Broke
from tracepage.diagnosis.cause import Circumstances, diagnose
from tracepage.diagnosis.slow_runs import causes
from tracepage.diagnosis.slow_runs.evidence import TimeOutside
from tracepage.diagnosis.slow_runs.own_files import OwnFiles
from tracepage.model.compile import Status
from tracepage.model.finding import AnyFinding, Finding, Kind, Severity, Trait
from tracepage.model.profile import Activity, Timed, summed
from tracepage.model.recording import Recording
from tracepage.model.stack import Frame, Stack, user_frame
from tracepage.model.text import joined

# As shares of the whole profile.
WORTH_TELLING = 0.1
WORTH_A_WARNING = 0.25
_MOSTLY = 0.5

_LEAST_BETWEEN_OPERATORS = {Activity.LOADING: WORTH_TELLING, Activity.PYTHON: _MOSTLY, Activity.IDLE: _MOSTLY}
_MOST_OPERATORS = 5
_WITH_A_FUSED_STEP = {"Adam", "AdamW", "Adagrad", "SGD"}

_Found = Iterator[Finding[TimeOutside]]


def find(recording: Recording, profiled: Profiled, earlier: list[AnyFinding], *, is_probed: bool) -> _Found:
    """The findings on time outside compiled code. A run in which nothing was compiled has none."""
    if not (recording.compiles or profiled.costs):
        return
    search = _Search(recording, profiled)
    # The probe knows by name which of the model's work is uncompiled, and has findings of its own on that.
    if not is_probed:
        yield from search.eager(is_an_optimizers=False)
        yield from search.excluded(earlier)
    yield from search.eager(is_an_optimizers=True)
    yield from search.in_the_backend()
    yield from search.between_operators(is_probed=is_probed)


class _Search:
    def __init__(self, recording: Recording, profiled: Profiled) -> None:
        self._recording, self._profiled = recording, profiled
        self._given_up = {named(one.place) for one in recording.compiles if one.status is Status.FALLBACK}
        self._own_files = OwnFiles(recording)
        busiest = max(profiled.costs, key=lambda cost: cost.work, default=None)
        self._busiest = busiest.compile if busiest else None

    def eager(self, *, is_an_optimizers: bool) -> _Found:
        own = [
            (scope.frames, timed)
            for scope, timed in self._profiled.outside
            if scope.is_an_optimizers is is_an_optimizers
        ]
        evidence = self._evidence(Activity.EAGER, [timed for _, timed in own])
        if evidence.share < WORTH_TELLING:
            return
        evidence.is_an_optimizers = is_an_optimizers
        evidence.can_be_fused = any(profile.optimizers & _WITH_A_FUSED_STEP for profile in self._recording.profiles)
        evidence.function = self._costliest((stack, timed.seconds) for stack, timed in own)
        evidence.has_given_up = bool(self._given_up)
        evidence.is_given_up = evidence.function is not None and named(evidence.function) in self._given_up
        compiled = next((compile for compile in self._recording.compiles if compile.graph), None)
        if compiled and not (self._profiled.costs or self._given_up or is_an_optimizers):
            evidence.nothing_compiled_ran = True
            yield self._finding(evidence, place_of(compiled), WORTH_A_WARNING)
        else:
            # An optimizer is seldom compiled.
            yield self._finding(evidence, evidence.function, _MOSTLY if is_an_optimizers else WORTH_A_WARNING)

    def excluded(self, findings: list[AnyFinding]) -> _Found:
        """A break at an excluded function is normal, so the finding on that break is easily missed."""
        costs = {cost.compile.key: cost for cost in self._profiled.costs if cost.compile}
        for finding in findings:
            if isinstance(finding.evidence, Broke) and finding.has(Trait.ASKED_FOR):
                operators = [one for key in finding.compiles if key in costs for one in costs[key].at_its_break]
                evidence = self._evidence(Activity.EAGER, operators)
                evidence.is_excluded = True
                if evidence.share >= WORTH_A_WARNING:
                    yield self._finding(evidence, finding.place, WORTH_A_WARNING, *named(finding.place))

    def in_the_backend(self) -> _Found:
        evidence = self._evidence(Activity.BACKEND, self._profiled.in_the_backend)
        if evidence.share >= _MOSTLY:
            yield self._finding(evidence, place_of(self._busiest) if self._busiest else None, _MOSTLY)

    def between_operators(self, *, is_probed: bool) -> _Found:
        run_time = self._profiled.run_time
        for activity, least in _LEAST_BETWEEN_OPERATORS.items():
            evidence = self._evidence(activity, [])
            evidence.share = run_time.parts.get(activity, 0) / run_time.seconds
            # Most of the Python time in the probe's profile is the profiler's own.
            if evidence.share < least or (is_probed and activity is Activity.PYTHON):
                continue
            if activity is Activity.PYTHON:
                profiles = self._recording.profiles
                evidence.function = self._costliest(item for profile in profiles for item in profile.python.items())
            # The profiler itself slows Python down.
            yield self._finding(evidence, evidence.function, WORTH_A_WARNING if activity is Activity.LOADING else None)

    def _evidence(self, activity: Activity, operators: list[Timed]) -> TimeOutside:
        return TimeOutside(
            activity=activity,
            share=sum(timed.seconds for timed in operators) / self._profiled.run_time.seconds,
            operators=summed(operators)[:_MOST_OPERATORS],
            has_stacks=any(profile.python for profile in self._recording.profiles),
        )

    def _costliest(self, stacks: Iterable[tuple[Stack, float]]) -> Frame | None:
        """A stack counts for its innermost function of the user's, if it has one."""
        by_function: dict[Frame, float] = defaultdict(float)
        for stack, seconds in stacks:
            if stack:
                by_function[self._own_files.function_in(stack) or stack[-1]] += seconds
        return max(by_function, key=by_function.__getitem__, default=None)

    def _finding(
        self, evidence: TimeOutside, place: Frame | None, a_warning_from: float | None, *apart_by: str
    ) -> Finding[TimeOutside]:
        # Python and waiting may be anywhere in the program, so the compiled call's line would mislead.
        is_anywhere = evidence.activity in (Activity.PYTHON, Activity.IDLE)
        stack = self._busiest.stack if self._busiest and not is_anywhere else ()
        is_grave = a_warning_from is not None and evidence.share >= a_warning_from
        diagnosis = diagnose(causes.OUTSIDE, evidence, Circumstances(release=self._recording.release))
        return Finding(
            kind=Kind.SLOW_RUN,
            severity=Severity.WARNING if is_grave and not diagnosis.is_normal else Severity.INFO,
            diagnosis=diagnosis,
            evidence=evidence,
            plain_identity=joined(Kind.SLOW_RUN, evidence.activity, evidence.is_an_optimizers, *apart_by),
            place=place or user_frame(stack[:-1], stack),
            run_seconds=evidence.share * self._profiled.run_time.seconds,
        )
