"""Why CUDA graphs were not used."""

import re

from tracepage.model.reasons import CudagraphSkip
from tracepage.model.tracebacks import frames_in

_LEAD = re.compile(r"^(?:(?:skipping|disabling) cudagraphs? (?:for backward )?due to )+")


def parse_skip(text: str) -> CudagraphSkip:
    reason = re.split(r"\.? ?Found from|\n", text.strip(), maxsplit=1)[0]
    return CudagraphSkip(_LEAD.sub("", reason).strip(), frames_in(text))
