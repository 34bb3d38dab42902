"""The parts of this topic, for the list in `topics.py`."""

from tracepage.diagnosis.fallbacks import offer_as_a_last_resort
from tracepage.diagnosis.slow_compiles import causes, evidence, findings, words
from tracepage.diagnosis.topic import Topic

TOPIC = Topic(
    title="Slow compiles",
    find=findings.find,
    causes=[*causes.REPETITIONS, *causes.STEPS],
    fall_back=lambda finding: offer_as_a_last_resort(finding, None),
    words={evidence.Repeated: words.repetition, evidence.SlowStep: words.step},
)
