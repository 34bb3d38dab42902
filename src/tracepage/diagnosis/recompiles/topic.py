"""The parts of this topic, for the list in `topics.py`."""

from tracepage.diagnosis.fallbacks import offer_as_a_last_resort
from tracepage.diagnosis.recompiles import causes, evidence, findings, words
from tracepage.diagnosis.topic import Topic

TOPIC = Topic(
    title="Recompiles",
    find=findings.find,
    causes=[*causes.CAUSES, *causes.PICKED],
    fallbacks=[causes.FALLBACK],
    fall_back=lambda finding: offer_as_a_last_resort(finding, causes.FALLBACK),
    words={evidence.Recompiled: words.recompile, evidence.HitLimit: words.limit},
)
