"""Why was this dimension specialized?"""

import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from tracepage.compiles.common import compiles_among, function_of, identity_of, keys_of, place_of, stack_of, total
from tracepage.diagnosis.cause import AnyCure, Cause, Circumstances, Cure, diagnose, diagnosis_of
from tracepage.diagnosis.export.fallbacks import for_export
from tracepage.diagnosis.export.sizes import partner_at
from tracepage.diagnosis.facts import Facts
from tracepage.diagnosis.failures import causes as failures
from tracepage.diagnosis.fallbacks import offer_as_a_last_resort
from tracepage.diagnosis.foreign_names import in_words, words_for
from tracepage.diagnosis.message import Message
from tracepage.diagnosis.phrases import Wording, advice_of, as_code, explanation_of, lines
from tracepage.diagnosis.topic import Topic
from tracepage.model.compile import Compile, Records
from tracepage.model.finding import Diagnosis, Finding, Kind, Severity
from tracepage.model.shapes import Specialization, plain_source, spoken
from tracepage.model.stack import Frame, Origin, innermost_outside_torch
from tracepage.model.text import Constant, Public, Variable, joined
from tracepage.spelling import clip, some

_TRAILING_ZEROS = re.compile(r"(\.\d{1,30}?)0+$")
_DIMENSION = re.compile(r"(.*)\.size\(\)\[(\d+)\]")


class Specialized(Struct, kw_only=True):
    specialization: Specialization
    source: Variable
    values: list[Constant]
    source_in_words: Public | None = None


FIXED_ONCE: Cause[None] = Cause(
    name="specialized-once",
    normal="This is harmless as long as the value stays the same. Each new value would cause a recompile.",
)
CAUSES = [FIXED_ONCE]


def _is_noise(owner: Records, fixed: Specialization) -> bool:
    """A constant that torch's own code reads, such as an epsilon, a size that compiled autograd made up, or a stride,
    which torch itself makes dynamic and then fixes.
    """
    if not fixed.sources or (isinstance(owner, Compile) and owner.id.autograd is not None):
        return True
    if any(".size()" in source for source in fixed.sources):
        return "._base" in fixed.sources[0]
    if ".stride()" in fixed.sources[0] or ".storage_offset()" in fixed.sources[0]:
        return True
    is_read_by_torch = not fixed.user_stack or fixed.user_stack[-1].origin is Origin.FRAMEWORK
    return is_read_by_torch and ("." in fixed.sources[0] or not fixed.value.lstrip("-").isdigit())


FALLBACK: AnyCure = Cure(
    "keep-it-dynamic",
    "To keep the value dynamic, do not compare it with `==`, loop over it or combine it with a fixed size.",
)


def find(facts: Facts) -> Iterator[Finding[Specialized]]:
    grouped: dict[tuple[Frame | None, str], list[tuple[Records, Specialization]]] = defaultdict(list)
    for owner in facts.recording.owners():
        for fixed in owner.specializations:
            if not _is_noise(owner, fixed):
                # Under Dynamo, the framework stack holds only the callers of the compiled function.
                stacks = [fixed.user_stack] if stack_of(owner) else [fixed.user_stack, fixed.stack]
                grouped[place_of(owner, *stacks), plain_source(fixed.sources[0])].append((owner, fixed))
    for (place, source), hits in grouped.items():
        yield _finding(place, source, hits, facts)


def _in_an_export(owner: Records, fixed: Specialization, source: str, size: str, facts: Facts) -> Diagnosis:
    """Diagnoses the specialization as if export had raised an error for it."""
    at_fault = innermost_outside_torch(fixed.user_stack or fixed.stack)
    line = facts.code.line_at(at_fault)
    partner = partner_at(line, owner, int(size) if size.isdecimal() else None)
    text = f"valid because {source.replace(' ', '')} was inferred to be a constant ({size})"
    message = Message(text=text, line=line, is_export=True, partner=partner)
    library = at_fault.library if at_fault else None
    circumstances = Circumstances(release=facts.recording.release, library=library)
    return for_export(diagnose(failures.CAUSES, message, circumstances), library)


def _finding(
    place: Frame | None, source: str, hits: list[tuple[Records, Specialization]], facts: Facts
) -> Finding[Specialized]:
    owner, first = hits[0]
    evidence = Specialized(
        specialization=first,
        source=source,
        source_in_words=words_for(source.partition(".size()")[0], function_of(owner)),
        values=list(dict.fromkeys(_TRAILING_ZEROS.sub(r"\1", fixed.value) for _, fixed in hits)),
    )
    # The values 0 and 1 get a compile of their own in any case.
    is_harmless = isinstance(owner, Compile) and len(set(evidence.values) - {"0", "1"}) <= 1
    diagnosis = diagnosis_of(FIXED_ONCE) if is_harmless else Diagnosis()
    if not isinstance(owner, Compile):
        diagnosis = _in_an_export(owner, first, spoken(source), evidence.values[0], facts)
    further = compiles_among(owner for owner, _ in hits[1:]) if len(evidence.values) > 1 and not is_harmless else []
    return Finding(
        kind=Kind.SPECIALIZATION,
        severity=Severity.INFO if is_harmless else Severity.WARNING,
        diagnosis=diagnosis,
        evidence=evidence,
        plain_identity=joined(Kind.SPECIALIZATION, *identity_of(place), source),
        function=function_of(owner),
        place=place,
        count=len({owner for owner, _ in hits}),
        seconds=total(compile.seconds for compile in further),
        compiles=keys_of(owner for owner, _ in hits),
    )


def specialization(finding: Finding[Specialized]) -> Wording:
    evidence, logged = finding.evidence, finding.evidence.specialization
    subject = f"`{clip(spoken(evidence.source), 70)}`"
    if dimension := _DIMENSION.fullmatch(evidence.source):
        subject = f"Dimension {dimension[2]} of `{clip(spoken(dimension[1]), 70)}`"
    subject = in_words(subject, dimension[1] if dimension else evidence.source, evidence.source_in_words)
    equals = as_code(map(spoken, logged.sources[1:]))
    recompiles = finding.severity is not Severity.INFO and len(evidence.values) > 1
    return Wording(
        title=f"{subject[:1].upper()}{subject[1:]} was dynamic, but the code forced it to be {some(evidence.values)}",
        detail=lines(
            explanation_of(finding) or "This line needs the exact value.",
            "Each new value causes a recompile." if recompiles else None,
            f"Torch treats it as equal to {some(equals)}: they share the symbol `{logged.symbol}`." if equals else None,
        ),
        advice=advice_of(finding),
        stacks=[("Your code", logged.user_stack), ("Framework stack", logged.stack)],
    )


TOPIC = Topic(
    title="Specializations",
    find=find,
    causes=CAUSES,
    fallbacks=[FALLBACK],
    fall_back=lambda finding: offer_as_a_last_resort(finding, FALLBACK),
    words={Specialized: specialization},
)
