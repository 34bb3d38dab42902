"""The journals that the probe wrote under `measure` and `fix`, joined into one file for each rank."""

import re

from tracepage.formats.interface import Format, Reader, Reading
from tracepage.formats.probe.scanning import scan
from tracepage.inputs.log import Marker
from tracepage.model.journals import Runs
from tracepage.model.payload import Read
from tracepage.model.recording import PROBE, Recording

_START = re.compile(rb'\A(?:\xef\xbb\xbf)?\{"tracepage_probe":')
_MARKER = Marker(
    _START, hints=(b'{"tracepage_probe":',), has_own_file=True, is_intact=lambda head: bool(_START.match(head))
)


def _assemble(recording: Recording, readings: list[Reading], read: Read) -> None:
    """If there are several measurements, only the last is used, since their runs cannot be compared with each other."""
    recording.extras.append(Runs(journal for scan in readings[-1].scans for journal in scan.content.open()))
    recording.raw_probe = [scan.chunk for scan in readings[-1].scans]


FORMAT = Format(readers=(Reader(name=PROBE, marker=_MARKER, boundary=None, scan=scan),), assemble=_assemble)
