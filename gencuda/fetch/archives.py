"""Unpacks a download so that nothing in it can write, or point, outside its folder."""

import functools
import lzma
import os
import re
import shutil
import stat
import tarfile
import urllib.parse
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import IO, NamedTuple

from gencuda.fetch.source import FetchError, Source
from gencuda.fetch.store import links_out_of

_ARCHIVE_ENDINGS = (".zip", ".tar", ".tgz", ".tbz2", ".txz", ".gz", ".bz2", ".xz", ".zst", ".7z", ".rar")
_MAC_METADATA = re.compile(r"(^|/)(__MACOSX(/|$)|\._[^/]*$|\.DS_Store$)")
"""macOS adds these beside the one top folder, which they would hide."""
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, KeyError, RuntimeError)


class _Member(NamedTuple):
    name: str
    mode: int
    """As `stat` gives it, with the kind of file."""
    open: Callable[[], IO[bytes] | None]
    link: str = ""


def unpack(source: Source, path: str, folder: str) -> str:
    """Returns the folder of the files, without the one top folder that most archives have."""
    os.mkdir(folder)
    name = os.path.basename(urllib.parse.unquote(urllib.parse.urlsplit(source.address.value).path))
    try:
        if tarfile.is_tarfile(path):
            with tarfile.open(path) as tar:
                _write(source, _tar_members(tar), folder)
        elif zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                _write(source, _zip_members(archive), folder)
        elif name in ("", ".", "..") or name.lower().endswith(_ARCHIVE_ENDINGS):
            raise tarfile.ReadError("it is neither a zip file nor a tar file, plain or with gzip, bzip2 or xz")
        else:
            os.rename(path, f"{folder}/{name}")
    except (*_DAMAGE, FileExistsError, NotADirectoryError, IsADirectoryError) as error:
        raise FetchError(f"cannot unpack '{source.name}': {error}", source.position) from None
    entries = list(os.scandir(folder))
    top = entries[0].path if len(entries) == 1 and entries[0].is_dir(follow_symlinks=False) else folder
    if links := links_out_of(top):
        raise _escape(source, os.path.relpath(links[0], folder))
    return top


def _tar_members(tar: tarfile.TarFile) -> Iterator[_Member]:
    """A hard link becomes a copy of the member that it names."""
    for member in tar:
        kind = stat.S_IFDIR if member.isdir() else stat.S_IFLNK if member.issym() else 0
        kind = stat.S_IFREG if member.isfile() or member.islnk() else kind
        yield _Member(
            member.name, kind | member.mode & 0o777, functools.partial(tar.extractfile, member), member.linkname
        )


def _zip_members(archive: zipfile.ZipFile) -> Iterator[_Member]:
    for member in archive.infolist():
        mode, link = member.external_attr >> 16, ""
        if stat.S_ISLNK(mode):
            link = os.fsdecode(archive.read(member))
        else:
            mode = (stat.S_IFDIR if member.is_dir() else stat.S_IFREG) | mode & 0o777
        yield _Member(member.filename, mode, functools.partial(archive.open, member), link)


def _write(source: Source, members: Iterable[_Member], folder: str) -> None:
    """Links are made last, so that no file is written through one."""
    links = {}
    for member in members:
        if _MAC_METADATA.search(member.name):
            continue
        path = os.path.normpath(os.path.join(folder, member.name))
        names = [member.name, member.link] if stat.S_ISREG(member.mode) else [member.name]
        if any(os.path.isabs(name) or ".." in name.split("/") for name in names):
            raise _escape(source, member.name)
        os.makedirs(path if stat.S_ISDIR(member.mode) else os.path.dirname(path), exist_ok=True)
        if stat.S_ISLNK(member.mode):
            links[path] = member.link
        elif stat.S_ISREG(member.mode) and (contents := member.open()):
            with contents, open(path, "wb") as file:
                shutil.copyfileobj(contents, file)
            os.chmod(path, 0o755 if member.mode & stat.S_IXUSR else 0o644)
        elif not stat.S_ISDIR(member.mode):
            raise tarfile.ReadError(f"its member '{member.name}' is neither a file, a folder nor a link")
    for path, destination in links.items():
        if os.path.lexists(path):  # Other members lie behind it.
            raise _escape(source, os.path.relpath(path, folder))
        os.symlink(destination, path)


def _escape(source: Source, member: str) -> FetchError:
    return FetchError(
        f"the archive of '{source.name}' has a member that would leave its folder: {member}", source.position
    )
