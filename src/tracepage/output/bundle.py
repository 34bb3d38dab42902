"""A finished report as one file: a zip of the folder, or a page that unpacks the other pages on demand."""

import base64
import gzip
import re
import shutil
import zipfile
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import BinaryIO

import orjson

from tracepage.model.text import Term
from tracepage.output.staging import report_files

SIGNATURE = b"tracepage bundle 1"
_GROUP_BYTES = 2_000_000
_END_OF_PAGE = b"</body>"


class Contents(Term):
    PAGES = "pages"
    ARTIFACTS = "artifacts"
    TIMELINE = "timeline"
    RAW = "raw"


def _part_of(path: str) -> Contents:
    if re.search(r"(?:^|/)(?:trace\.json|data/trace\.js)$", path):
        return Contents.TIMELINE
    if re.search(r"(?:^|/)(?:data/pack-\d+\.js|(?:[\d_-]+|dump_file|xla)/[^/]*\.(?:txt|json))$", path):
        return Contents.ARTIFACTS
    is_raw = re.search(r"(?:^|/)(?:raw\.|chromium_|compile_directory|collective|runtime_estimations)[^/]*$", path)
    return Contents.RAW if is_raw else Contents.PAGES


def write_zip(folder: Path, file: BinaryIO, omitted: Collection[Contents]) -> Counter[Contents]:
    """Returns the bytes that each part takes."""
    sizes: Counter[Contents] = Counter()
    with zipfile.ZipFile(file, "w") as archive:
        archive.comment = SIGNATURE
        for path in report_files(folder):
            if (part := _part_of(path)) not in omitted:
                member = zipfile.ZipInfo.from_file(folder / path, path, strict_timestamps=False)
                member.date_time, member.compress_type = (1980, 1, 1, 0, 0, 0), zipfile.ZIP_DEFLATED
                with (folder / path).open("rb") as source, archive.open(member, "w") as target:
                    shutil.copyfileobj(source, target, 1 << 20)
                sizes[part] += member.compress_size
        if omitted:
            archive.writestr(zipfile.ZipInfo("LEFT_OUT.txt"), f"Left out by --bundle-omit: {', '.join(omitted)}\n")
    return sizes


def _groups(folder: Path, paths: list[str]) -> Iterator[dict[str, bytes]]:
    """Groups the files that are compressed together, since a compile's files resemble those of its neighbours."""
    group: dict[str, bytes] = {}
    size = 0
    for path in paths:
        group[path] = (folder / path).read_bytes()
        size += len(group[path])
        if size > _GROUP_BYTES:
            yield group
            group, size = {}, 0
    if group:
        yield group


def _packed(name: object, data: bytes) -> bytes:
    text = base64.b64encode(gzip.compress(data, 6, mtime=0))
    return b'<script type="application/gzip" id="group-%b">%b</script>\n' % (str(name).encode(), text)


def write_html(folder: Path, file: BinaryIO, omitted: Collection[Contents], shell: bytes) -> Counter[Contents]:
    """`shell` is the page that shows the others. Artifacts go in once, in the form that the viewer loads."""
    paths = [path for path in report_files(folder) if path.endswith((".html", ".js", ".css"))]
    front = [path for path in paths if path == "index.html" or path.startswith("static/")]
    batches = [(Contents.PAGES, front)]
    batches += [(part, [path for path in paths if _part_of(path) is part and path not in front]) for part in Contents]
    before, _, after = shell.rpartition(_END_OF_PAGE)
    file.write(before)
    sizes: Counter[Contents] = Counter()
    manifest: dict[str, tuple[int, int, int]] = {}
    groups = ((part, group) for part, batch in batches if part not in omitted for group in _groups(folder, batch))
    for number, (part, group) in enumerate(groups):
        offset = 0
        for path, content in group.items():
            manifest[path] = number, offset, len(content)
            offset += len(content)
        sizes[part] += file.write(_packed(number, b"".join(group.values())))
    file.write(_packed("manifest", orjson.dumps({"files": manifest, "omitted": list(omitted)})) + _END_OF_PAGE + after)
    return sizes
