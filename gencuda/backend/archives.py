"""Writes wheels and sdists whose bytes depend on their files alone."""

import base64
import csv
import gzip
import hashlib
import io
import os
import re
import tarfile
import time
import zipfile
from collections.abc import Mapping

from gencuda import __version__
from gencuda.backend.contents import sdist_files
from gencuda.backend.distribution import Distribution
from gencuda.disk.files import read, replacing
from gencuda.errors import UsageError
from gencuda.manifest.request import Request

Files = Mapping[str, str | bytes]
"""By name in the archive, a path or the contents."""

_FIRST_ZIP_TIME, _LAST_ZIP_TIME = 315532800, 4294967295


def _archive_time() -> int:
    value = os.environ.get("SOURCE_DATE_EPOCH", "").strip() or "0"
    if not value.isdecimal() or int(value) > _LAST_ZIP_TIME:
        raise UsageError(f"SOURCE_DATE_EPOCH is '{value}', which is not a time in seconds")
    return max(int(value), _FIRST_ZIP_TIME)


def _contents(file: str | bytes) -> tuple[bytes, int]:
    """Returns the file's bytes and its mode."""
    if isinstance(file, bytes):
        return file, 0o755 if file.startswith(b"#!") else 0o644
    return read(file), 0o755 if os.stat(file).st_mode & 0o100 else 0o644


def write_wheel(folder: str, distribution: Distribution, tag: str, files: Files) -> str:
    """Returns its file name."""
    name, info, date = f"{distribution.stem}-{tag}.whl", distribution.dist_info, time.gmtime(_archive_time())[:6]
    about = f"Wheel-Version: 1.0\nGenerator: gencuda {__version__}\nRoot-Is-Purelib: false\nTag: {tag}\n"
    members = {**dict(sorted(files.items())), **distribution.metadata_files(), f"{info}/WHEEL": about.encode()}
    record = io.StringIO()
    rows = csv.writer(record, lineterminator="\n")
    with replacing(os.path.abspath(f"{folder}/{name}")) as path, zipfile.ZipFile(path, "w") as archive:

        def add(member: str, contents: bytes, mode: int) -> None:
            entry = zipfile.ZipInfo(member, date)
            entry.external_attr = (0o100000 | mode) << 16
            archive.writestr(entry, contents, zipfile.ZIP_DEFLATED)

        for member, file in members.items():
            contents, mode = _contents(file)
            add(member, contents, mode)
            checksum = base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).rstrip(b"=").decode()
            rows.writerow((member, f"sha256={checksum}", len(contents)))
        rows.writerow((f"{info}/RECORD", "", ""))
        add(f"{info}/RECORD", record.getvalue().encode(), 0o644)
    return name


def write_sdist(folder: str, distribution: Distribution, request: Request) -> str:
    """Returns its file name."""
    name, date = f"{distribution.stem}.tar.gz", _archive_time()
    distribution.metadata.metadata_version = max(distribution.metadata.auto_metadata_version, "2.2")  # As sdists need.
    if any(re.match(r"torch\b(?![.-])", str(need)) for need in distribution.all_requirements):
        distribution.metadata.dynamic_metadata.append("Requires-Dist")  # Each wheel adds the torch that it is for.
    files: Files = {**sdist_files(distribution, request), "PKG-INFO": bytes(distribution.metadata.as_rfc822())}
    with (
        replacing(os.path.abspath(f"{folder}/{name}")) as path,
        open(path, "wb") as file,
        gzip.GzipFile("", "wb", fileobj=file, mtime=date) as compressed,
        tarfile.open(fileobj=compressed, mode="w", format=tarfile.PAX_FORMAT) as archive,
    ):
        for member in sorted(files):
            entry = tarfile.TarInfo(f"{distribution.stem}/{member}")
            contents, entry.mode = _contents(files[member])
            entry.size, entry.mtime = len(contents), date
            archive.addfile(entry, io.BytesIO(contents))
    return name
