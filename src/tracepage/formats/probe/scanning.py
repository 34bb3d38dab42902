"""Reads a file that the probe wrote into its journals."""

import codecs
from collections.abc import Iterator

import msgspec

from tracepage.formats.interface import Notes
from tracepage.inputs.log import blocks, whole_lines
from tracepage.model.journals import Journal
from tracepage.model.payload import Stretch
from tracepage.model.probe import Process, Record

_DECODER = msgspec.json.Decoder(Record)


def _lines(content: Stretch) -> Iterator[bytes]:
    for piece in whole_lines(blocks(content)):
        yield from piece.removeprefix(codecs.BOM_UTF8).splitlines()


def scan(content: Stretch, notes: Notes) -> list[Journal]:
    journals: list[Journal] = []
    is_in_a_journal = False
    for number, line in enumerate(_lines(content)):
        if not line.strip():
            continue
        try:
            record = _DECODER.decode(line)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            notes.complain(content.start, "the probe's record is cut off or damaged", lines_further=number)
            # What follows a lost first line must not pass for the records of the run before.
            is_in_a_journal &= b"tracepage_probe" not in line and b'"process"' not in line
            continue
        notes.records += 1
        if isinstance(record, Process):
            journals.append(Journal(record))
            is_in_a_journal = True
        elif is_in_a_journal:
            journals[-1].add(record)
    notes.ranks = [journal.process.rank for journal in journals if journal.process.rank is not None][:1]
    return journals
