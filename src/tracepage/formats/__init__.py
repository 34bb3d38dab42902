"""One package a format: its marker, and how it is scanned and assembled."""

from collections.abc import Iterator, Mapping
from importlib import import_module

from tracepage.formats.interface import Format, Reader
from tracepage.inputs.log import Marker
from tracepage.model.text import Public

_PACKAGES = {
    "torch-trace": "torch_trace",
    "xla-debug": "xla",
    "xla-graphs": "xla",
    "dispatch": "dispatch",
    "torch-console": "torch_console",
    "profile": "profile",
    "probe": "probe",
}
"""By the name of the reader, in the order in which the formats are assembled."""


def format_of(name: str) -> Format:
    """A package is imported when it is first needed. Importing all would take a fifth of a small log's time."""
    format: Format = import_module(f"{__name__}.{_PACKAGES[name]}").FORMAT
    return format


def reader_of(name: str) -> Reader:
    return next(reader for reader in format_of(name).readers if reader.name == name)


class _Markers(Mapping[Public, Marker]):
    def __getitem__(self, name: Public) -> Marker:
        return reader_of(name).marker

    def __iter__(self) -> Iterator[Public]:
        return map(Public, _PACKAGES)

    def __len__(self) -> int:
        return len(_PACKAGES)


MARKERS = _Markers()
