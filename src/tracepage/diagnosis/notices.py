"""What do the compiler's warnings mean for this program?"""

import re
from collections import defaultdict
from collections.abc import Iterator

from tracepage.diagnosis.cause import Cause, Circumstances, Cure, diagnose
from tracepage.diagnosis.facts import Facts
from tracepage.diagnosis.failures.triton import USE_FLOAT16
from tracepage.diagnosis.message import Message, says
from tracepage.diagnosis.phrases import Wording, advice_of, explanation_of, phrase_of
from tracepage.diagnosis.topic import Topic
from tracepage.model.finding import Diagnosis, Finding, Kind, Severity
from tracepage.model.reasons import Notice
from tracepage.model.text import joined
from tracepage.spelling import clip

_WORDS_OF_AN_OPENING = 4

CAUSES: list[Cause[Message]] = [
    Cause(
        name="tf32-is-off",
        shows=says(r"TensorFloat32"),
        phrase="Matrix products in `float32` do not use the GPU's TF32 tensor cores",
        normal="Nothing is wrong: this is torch's default, which keeps full precision.",
        cures=(
            Cure(
                "allow-tf32",
                'For faster products, call `torch.set_float32_matmul_precision("high")` before the first compile.',
                "The inputs of each product are rounded to about three decimal digits, so results change a little.",
            ),
        ),
    ),
    Cause(
        name="tf32-set-the-old-way",
        shows=says(r"new API settings to control TF32"),
        phrase="TF32 is set or read in a way that torch plans to remove",
        explanation="Torch's own compiler reads the TF32 setting in the old way, so the warning can appear even if "
        "you set nothing.",
        normal="You need not do anything, and the results are the same. Do not mix `allow_tf32` with the new "
        "`fp32_precision`, since that raises an error.",
    ),
    Cause(
        name="deprecated-inside-torch",
        shows=says(r"torch[/\\]_(?:dynamo|inductor|functorch|export|subclasses)\S*: (?:Future|Deprecation)Warning"),
        phrase="Torch's compiler uses something that is deprecated",
        explanation="The warning comes from a line in torch's own code.",
        normal="The results are the same. You need not do anything, unless your own code uses what the warning names.",
    ),
    Cause(
        name="global-hooks-run-twice",
        shows=says(r"when there are global hooks on modules"),
        phrase="Global module hooks also run for the wrapper that `torch.compile` made",
        cures=(
            Cure(
                "compile-without-a-wrapper",
                "Call `model.compile()` in place of `torch.compile(model)`, or register the hooks on single modules.",
                safe=True,
            ),
        ),
    ),
    Cause(
        name="too-few-sms",
        shows=says(r"Not enough SMs"),
        phrase="The GPU has too few multiprocessors (SMs) for torch to tune matrix products",
        explanation="Torch tries its own kernels for matrix products only on large GPUs. It may print this warning "
        "in any compile mode.",
        normal="You need not do anything. Matrix products run in the GPU vendor's library, and everything else is "
        "compiled as usual.",
    ),
    Cause(
        name="softmax-in-two-passes",
        shows=says(r"Online softmax is disabled"),
        phrase="A softmax is computed in more than one pass",
        explanation="Inductor split a long reduction into parts, and its one-pass softmax does not support that.",
        normal="You need not do anything. The results are the same, and only that softmax may be slower.",
    ),
    Cause(
        name="complex-not-fused",
        shows=says(r"code generation for complex"),
        phrase="Operators on complex numbers are not fused",
        normal="The results are right. These operators run as they do uncompiled, and the rest is compiled as usual.",
        cures=(
            Cure(
                "compute-in-real-numbers",
                "If these operators take much of the time, compute on the real and imaginary parts, from "
                "`torch.view_as_real`.",
                safe=True,
            ),
        ),
    ),
    Cause(
        name="lru-cache-traced",
        shows=says(r"call to a `functools"),
        phrase="Torch traces a function without its `lru_cache`",
        normal="You need not do anything, as long as that function gives the same result for the same arguments.",
    ),
    Cause(
        name="profiler-ignored",
        shows=says(r"^Profiler function"),
        phrase="A profiler's range inside compiled code is left out",
        normal="You need not do anything. The range is only missing from profiles, and it often comes from a library.",
    ),
    Cause(
        name="bfloat16-not-compiled",
        shows=says(r"does not support bfloat16"),
        phrase="Functions that use `bfloat16` run uncompiled, since the GPU lacks that type",
        explanation="Torch skips each such function and goes on, so `torch.compile` gains nothing there.",
        cures=(USE_FLOAT16,),
    ),
]


def find(facts: Facts) -> Iterator[Finding[Notice]]:
    grouped: dict[str, list[tuple[Notice, Diagnosis]]] = defaultdict(list)
    for notice in (notice for owner in facts.recording.owners() for notice in owner.notices):
        diagnosis = diagnose(CAUSES, Message(text=notice.text), Circumstances(release=facts.recording.release))
        grouped[diagnosis.cause or _opening_of(notice)].append((notice, diagnosis))
    for subject, hits in grouped.items():
        notice, diagnosis = hits[0]
        yield Finding(
            kind=Kind.SLOW_RUN,
            severity=Severity.INFO if diagnosis.is_normal or not diagnosis.cause else Severity.WARNING,
            diagnosis=diagnosis,
            evidence=notice,
            plain_identity=joined(Kind.SLOW_RUN, "notice", subject),
            place=None,
            count=len(hits),
        )


def _opening_of(notice: Notice) -> str:
    """Warnings of one kind begin alike, and then name a node or a number."""
    return " ".join(re.sub(r"\S*[/\\]|\d", "", notice.text).split()[:_WORDS_OF_AN_OPENING])


def _words(finding: Finding[Notice]) -> Wording:
    if not finding.cause:
        return Wording(
            title="The text has a message that tracepage does not know",
            detail=f"It says: {clip(finding.evidence.text, 1000)}",
            advice="tracepage could read no error, graph break or recompile from the text. A warning does not stop "
            "a compile. To see whether anything went wrong, use `tracepage run`, or record a log with `TORCH_TRACE`.",
        )
    return Wording(
        title=phrase_of(finding),
        detail=explanation_of(finding) or "Torch printed a warning about it.",
        advice=advice_of(finding),
        listings=[("Torch's warning", finding.evidence.text)],
    )


TOPIC = Topic(title="Warnings", find=find, causes=CAUSES, words={Notice: _words})
