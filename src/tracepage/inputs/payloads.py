"""From a payload's handle to its bytes."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from tracepage.model.payload import Ending, Layout, Lines, Payload, Tabs


def read(payload: Payload) -> bytes:
    [data] = read_each([payload])
    return data


def read_each(payloads: Iterable[Payload]) -> Iterator[bytes]:
    for file, neighbours in groupby(payloads, lambda payload: payload.file):
        with open(file, "rb") as log:
            for payload in neighbours:
                log.seek(payload.offset)
                yield restored(log.read(payload.length), payload.layout)


def restored(logged: bytes, layout: Layout) -> bytes:
    if layout.tabs is Tabs.ALL_GO:
        return logged.replace(b"\t", b"")
    if layout.tabs is Tabs.FIRST_GO:
        return logged.replace(b"\n\t", b"\n")
    if layout.crlf:
        logged = logged.replace(b"\r\n", b"\n").removesuffix(b"\r")
    lines = logged.split(b"\n")
    if layout.lines is Lines.EVERY_SECOND:
        lines = lines[1::2]
    elif layout.lines is Lines.FILLED:
        lines = [line for line in lines if line]
    text = b"\n".join(line[layout.indent :] for line in lines)
    if layout.ending is not Ending.AS_IT_IS:
        text = text.rstrip(b"\n")
    if layout.ending is Ending.ONE:
        text += b"\n"
    return text.decode("cp1252", "replace").encode() if layout.cp1252 else text
