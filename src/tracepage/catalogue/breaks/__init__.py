"""Why tracing stopped. Under `fullgraph=True` and export, these are the causes of errors too."""

from tracepage.catalogue.breaks import autograd, calls, libraries, output, tensor_values
from tracepage.catalogue.entry import Cause
from tracepage.catalogue.message import Message

CAUSES: list[Cause[Message]] = [
    *libraries.CAUSES,
    *output.CAUSES,
    *tensor_values.CAUSES,
    *autograd.CAUSES,
    *calls.CAUSES,
]
