"""Which parts of the model run uncompiled? Only the probe can tell: a log holds just what was compiled."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from tracepage.diagnosis.actions.wrappers import COMPILE_FORWARD
from tracepage.diagnosis.cause import AnyCause, Cause, Circumstances, Cure, diagnosis_of
from tracepage.diagnosis.facts import Facts
from tracepage.diagnosis.phrases import Wording, advice_of, as_code, explanation_of, lines, phrase_of
from tracepage.diagnosis.topic import Topic
from tracepage.model.finding import Finding, Kind, Severity
from tracepage.model.measurement import LARGELY_UNCOMPILED, Reason, Uncompiled
from tracepage.model.text import joined
from tracepage.spelling import percent, some

_WORTH_TELLING = 0.1
_WORTH_A_WARNING = 0.2
_MOST_NAMES = 3


class RanUncompiled(Struct, kw_only=True):
    parts: list[Uncompiled]
    """The parts that run uncompiled for the same reason, at the same place."""
    share: float
    compiled_share: float


CAUSE_OF: dict[Reason, AnyCause] = {
    Reason.BREAK: Cause(
        name="uncompiled-after-a-break",
        phrase="because of a graph break",
        explanation="Code that torch cannot trace runs as plain Python. If the break is inside a loop or a `with` "
        "block, the whole function around it runs as plain Python too.",
        cures=(Cure("mend-the-break", "Fix the graph break at this line.", safe=True),),
    ),
    Reason.LIMIT: Cause(
        name="uncompiled-after-the-limit",
        phrase="because a function reached the recompile limit",
        explanation="Once a function has reached the limit, each call that matches none of its earlier compiles runs "
        "uncompiled.",
        cures=(Cure("mend-the-recompiles", "Fix what makes this function recompile.", safe=True),),
    ),
    Reason.FAILURE: Cause(
        name="uncompiled-after-a-failure",
        phrase="because its compile failed",
        explanation="Torch was told to suppress errors, so the program went on without compiled code.",
        cures=(Cure("mend-the-failure", "Fix the error that the compile raised.", safe=True),),
    ),
    Reason.EXCLUDED: Cause(
        name="uncompiled-by-exclusion",
        phrase="because it is excluded with `torch.compiler.disable`",
        explanation="`torch.compiler.disable` also excludes everything that the function calls.",
        cures=(
            Cure(
                "narrow-the-exclusion",
                "Exclude only the lines that torch cannot trace, in a small function of their own.",
                safe=True,
            ),
        ),
    ),
    Reason.AROUND_THE_WRAPPER: Cause(
        name="call-around-the-wrapper",
        phrase="because the program's calls go around the compiled wrapper",
        explanation="`torch.compile` returns a wrapper, and only calls of that wrapper are compiled. Calls of the "
        "original model are not compiled. Nor are other methods, such as `generate`, because they call the original.",
        cures=(
            Cure(
                "compile-the-forward",
                "Compile the module's own method, so that every call reaches compiled code: `{code}`.",
                safe=True,
                action=COMPILE_FORWARD,
                when=lambda part: part.reaches_forward,
            ),
            Cure(
                "call-the-wrapper",
                "Call what `torch.compile` returned. If you call another method of the model, compile that method.",
                safe=True,
            ),
        ),
    ),
    Reason.TORCHS_OWN_MODULE: Cause(
        name="compile-on-torchs-module",
        phrase="because `.compile()` does nothing on torch's own modules",
        explanation="Torch starts tracing only in code that is not its own, and a module such as `nn.Sequential` has "
        "no such code.",
        cures=(
            Cure(
                "wrap-torchs-module",
                "Compile the module's `forward` instead, which keeps the keys of `state_dict`: `{code}`.",
                safe=True,
                action=COMPILE_FORWARD,
            ),
        ),
    ),
    Reason.SKIPPED_FOR_GOOD: Cause(
        name="skipped-under-a-mode",
        phrase="because torch skipped it for good",
        explanation="This code was called under a dispatch mode, such as `FlopCounterMode`. Torch cannot compile "
        "under such a mode, and does not try again afterwards.",
        cures=(
            Cure(
                "use-the-original-under-the-mode",
                "Under that mode, call the original module or function, and not what `torch.compile` returned.",
                safe=True,
            ),
        ),
    ),
    Reason.TURNED_OFF: Cause(
        name="compiling-turned-off",
        phrase="because compiling is turned off",
        cures=(
            Cure(
                "turn-compiling-on",
                "Remove `disable=True`, or unset the environment variable `TORCH_COMPILE_DISABLE` or "
                "`TORCHDYNAMO_DISABLE`.",
                safe=True,
            ),
        ),
    ),
    Reason.STANCE: Cause(
        name="uncompiled-by-stance",
        phrase="because of `torch.compiler.set_stance`",
        explanation="The stances `force_eager` and `eager_on_recompile` run calls uncompiled, and torch does not log "
        "those calls.",
        cures=(Cure("remove-the-stance", "Remove the stance, and fix the recompiles that it hides.", safe=True),),
    ),
    Reason.NOT_ASKED: Cause(
        name="never-compiled",
        phrase="because no `torch.compile` covers it",
        cures=(
            Cure(
                "compile-it-too",
                "Compile `{what}` too. If it was left out because it fails to compile or breaks the graph, fix that "
                "first.",
                safe=True,
            ),
        ),
    ),
}

REASONS = {
    Reason.BREAK: "graph break",
    Reason.LIMIT: "recompile limit",
    Reason.FAILURE: "failed compile",
    Reason.EXCLUDED: "excluded",
    Reason.AROUND_THE_WRAPPER: "called around the wrapper",
    Reason.TORCHS_OWN_MODULE: "`.compile()` on torch's own module",
    Reason.SKIPPED_FOR_GOOD: "skipped for good",
    Reason.TURNED_OFF: "compiling is off",
    Reason.STANCE: "stance",
    Reason.NOT_ASKED: "never given to `torch.compile`",
    Reason.UNKNOWN: "reason unknown",
}
"""A short label for each reason."""

_UNKNOWN: AnyCause = Cause(name="uncompiled", phrase="for a reason that tracepage does not know")


def find(facts: Facts) -> Iterator[Finding[RanUncompiled]]:
    if not (coverage := facts.measurement and facts.measurement.coverage):
        return
    groups: dict[object, list[Uncompiled]] = defaultdict(list)
    for part in coverage.uncompiled:
        groups[part.reason, None if part.reason is Reason.NOT_ASKED else part.place].append(part)
    shares = sorted(((sum(part.share for part in parts), parts) for parts in groups.values()), key=lambda one: -one[0])
    for position, (share, parts) in enumerate(shares):
        is_grave = coverage.share < LARGELY_UNCOMPILED and (position == 0 or share >= _WORTH_A_WARNING)
        if not is_grave and share < _WORTH_TELLING:
            continue
        first, circumstances = parts[0], Circumstances(release=facts.recording.release)
        diagnosis = diagnosis_of(CAUSE_OF.get(first.reason, _UNKNOWN), first, circumstances, {"what": first.name})
        yield Finding(
            kind=Kind.UNCOMPILED,
            severity=Severity.WARNING if is_grave else Severity.INFO,
            diagnosis=diagnosis if first.reason in CAUSE_OF else replace(diagnosis, cause=None),
            evidence=RanUncompiled(parts=parts, share=share, compiled_share=coverage.share),
            # The order of the parts depends on measured times, so it must not affect the identity.
            plain_identity=joined(
                Kind.UNCOMPILED, first.reason, first.compiled_name and min(one.name for one in parts)
            ),
            place=first.place,
            compiles=list(dict.fromkeys(key for part in parts for key in part.compiles)),
        )


def _words(finding: Finding[RanUncompiled]) -> Wording:
    evidence = finding.evidence
    names = some(as_code(dict.fromkeys(part.name for part in evidence.parts)), _MOST_NAMES)
    return Wording(
        title=f"{percent(evidence.share)} of the model's work runs uncompiled, {phrase_of(finding)}",
        detail=lines(
            f"That work is in {names}. In all, {percent(evidence.compiled_share)} of the model's work is compiled.",
            explanation_of(finding),
        ),
        advice=advice_of(finding),
    )


TOPIC = Topic(title="Uncompiled work", find=find, causes=list(CAUSE_OF.values()), words={RanUncompiled: _words})
