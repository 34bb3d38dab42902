"""A clean log of each format, and archives to put logs in."""

import io
import tarfile
import zipfile

from support import XLA, log_text

CLEAN = {
    "torch-trace": log_text("loop_break"),
    "xla-debug": (XLA / "loop-hlo-meta/console.txt").read_bytes(),
    "xla-graphs": (XLA / "loop-hlo-plain/graphs.hlo.0").read_bytes(),
    "dispatch": (XLA / "dispatch/console.txt").read_bytes(),
}


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, data in members.items():
            (member := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()
