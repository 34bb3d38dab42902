"""The parts of this topic, for the list in `topics.py`."""

from tracepage.diagnosis.cudagraphs import causes, findings, words
from tracepage.diagnosis.fallbacks import offer_as_a_last_resort
from tracepage.diagnosis.topic import Topic
from tracepage.model.reasons import CudagraphSkip

TOPIC = Topic(
    title="CUDA graphs",
    find=findings.find,
    causes=causes.CAUSES,
    fallbacks=[causes.FALLBACK],
    fall_back=lambda finding: offer_as_a_last_resort(finding, causes.FALLBACK),
    words={CudagraphSkip: words.setback},
)
