"""The TORCH_TRACE format. `framing` and `scanning` read a chunk, and `routing` gives its records to their compiles."""

from tracepage.formats.interface import Format, Reader
from tracepage.formats.torch_trace import boundary
from tracepage.formats.torch_trace.interleaving import split_by_rank
from tracepage.formats.torch_trace.live_log import settled_part
from tracepage.formats.torch_trace.period import glance
from tracepage.formats.torch_trace.routing import assemble
from tracepage.formats.torch_trace.scanned import NAME
from tracepage.formats.torch_trace.scanning import scan

READER = Reader(
    name=NAME,
    marker=boundary.MARKER,
    boundary=boundary.BEFORE_A_RECORD,
    scan=scan,
    glance=glance,
    split=split_by_rank,
    settled_part=settled_part,
)
FORMAT = Format(readers=(READER,), assemble=assemble)
