"""The parts of this topic, for the list in `topics.py`."""

from tracepage.diagnosis.fallbacks import offer_as_a_last_resort
from tracepage.diagnosis.slow_runs import causes, evidence, findings, words
from tracepage.diagnosis.topic import Topic

TOPIC = Topic(
    title="Slow runs",
    find=findings.find,
    causes=[*causes.FALLBACKS, *causes.OUTSIDE, *causes.PICKED],
    fall_back=lambda finding: offer_as_a_last_resort(finding, None),
    words={
        evidence.SlowFallback: words.fallback,
        evidence.TimeOutside: words.outside,
        evidence.Overhead: words.overhead,
        evidence.DeviceCopy: words.device_copy,
        evidence.SlowGuards: words.slow_guards,
        evidence.TinyGraphs: words.tiny_graphs,
        evidence.Tuned: words.tuned,
    },
)
