"""Writes the probe's journals into the report, so that it can be read again, and the script that shows a fault."""

import re
from collections.abc import Iterator

from tracepage.inputs.discover import RAW_PROBE
from tracepage.inputs.log import blocks, whole_lines
from tracepage.model.measurement import Measurement
from tracepage.model.payload import Stretch
from tracepage.model.recording import Recording
from tracepage.output.sink import Sink, append_stretch
from tracepage.redaction.words import WordRedactor
from tracepage.urls import REPRODUCTION

_SKETCH = re.compile(rb'("sketch":"[\w+/]{86}==")')


def _cleaned(stretch: Stretch, cleaner: WordRedactor) -> Iterator[bytes]:
    """Redacts a journal but for its sketches, which are numbers in base64, where a short word turns up by chance."""
    for lines in whole_lines(blocks(stretch)):
        parts = _SKETCH.split(lines)
        parts[::2] = map(cleaner.data, parts[::2])
        yield b"".join(parts)


def write_probe_files(
    sink: Sink, recording: Recording, measured: Measurement | None, cleaner: WordRedactor | None
) -> None:
    """Under `--redact-code` the analysis holds neither journals nor a script, so nothing is written."""
    if recording.raw_probe:
        with sink.open(RAW_PROBE) as file:
            for stretch in recording.raw_probe:
                if cleaner:
                    file.writelines(_cleaned(stretch, cleaner))
                else:
                    append_stretch(file, stretch)
    if measured and measured.results.script:
        sink.write(REPRODUCTION, measured.results.script.encode(errors="replace"))
