"""The parts of this topic, for the list in `topics.py`."""

from tracepage.diagnosis.caches import causes, evidence, findings, words
from tracepage.diagnosis.fallbacks import offer_as_a_last_resort
from tracepage.diagnosis.topic import Topic

TOPIC = Topic(
    title="Caches",
    find=findings.find,
    causes=[*causes.MISSES, *causes.BYPASSES],
    fallbacks=[causes.FALLBACK],
    fall_back=lambda finding: offer_as_a_last_resort(finding, causes.FALLBACK),
    words={evidence.MissedCache: words.miss, evidence.BypassedCache: words.bypass},
)
