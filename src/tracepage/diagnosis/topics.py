"""Every topic, in the order in which they look for findings."""

from tracepage.diagnosis import general_cures, notices, specializations, uncompiled
from tracepage.diagnosis.breaks import topic as breaks
from tracepage.diagnosis.caches import topic as caches
from tracepage.diagnosis.cudagraphs import topic as cudagraphs
from tracepage.diagnosis.export import topic as export
from tracepage.diagnosis.failures import topic as failures
from tracepage.diagnosis.ranks import topic as ranks
from tracepage.diagnosis.recompiles import topic as recompiles
from tracepage.diagnosis.slow_compiles import topic as slow_compiles
from tracepage.diagnosis.slow_runs import topic as slow_runs
from tracepage.diagnosis.wrong_results import topic as wrong_results
from tracepage.diagnosis.xla import topic as xla

TOPICS = (
    failures.TOPIC,
    export.TOPIC,
    recompiles.TOPIC,
    breaks.TOPIC,
    specializations.TOPIC,
    caches.TOPIC,
    slow_compiles.TOPIC,
    cudagraphs.TOPIC,
    slow_runs.TOPIC,
    uncompiled.TOPIC,
    wrong_results.TOPIC,
    notices.TOPIC,
    xla.TOPIC,
    ranks.TOPIC,
)

TOPIC_OF = {evidence: topic for topic in TOPICS for evidence in topic.words}
"""The topic for each type of evidence."""

CAUSES = {cause.name: cause for topic in TOPICS for cause in topic.causes}

CURES = {cure.name: cure for cause in CAUSES.values() for cure in cause.cures}
CURES |= {cure.name: cure for topic in TOPICS for cure in topic.fallbacks}
CURES |= {cure.name: cure for cure in general_cures.CURES}
