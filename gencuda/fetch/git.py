"""Fetches one revision of a repository, and writes out its files without running anything that it holds."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping

from gencuda.disk.layout import is_within
from gencuda.errors import ManifestError, shown_path, suggest
from gencuda.fetch import lfs
from gencuda.fetch.source import FetchError, Source

_REPOSITORY_VARIABLES = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"),
    *("GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE"),
)
"""A build that a hook starts has these set, for another repository."""
_SETTINGS = (
    *("core.hooksPath=/dev/null", "core.fsmonitor=false", "core.symlinks=true", "protocol.ext.allow=never"),
    *("gc.auto=0", "maintenance.auto=false", "fetch.recurseSubmodules=false"),
)
_BYTES_AS_COMMITTED = "* -text -eol -filter -ident -working-tree-encoding\n"
"""Overrides the repository's own attributes, which could name a filter program."""
_SUBMODULE_MODE = "160000"


def run_git(
    git: str,
    folder: str,
    *arguments: str,
    shows_progress: bool = False,
    given: bytes = b"",
    variables: Mapping[str, str] | None = None,
) -> tuple[str | None, str]:
    """Returns what git printed, or None if it failed; and its complaints. `given` is its standard input."""
    environment = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    done = subprocess.run(
        [git, *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments],
        cwd=folder,
        env=environment | dict(variables or {}),
        input=given,
        stdout=subprocess.PIPE,
        stderr=None if shows_progress else subprocess.PIPE,
        check=False,
    )
    return None if done.returncode else os.fsdecode(done.stdout).strip(), os.fsdecode(done.stderr or b"").strip()


def stored_login(git: str, url: str) -> tuple[bytes, ...]:
    """Returns the user and password that git's credential helpers have for a URL, or nothing."""
    question, no_prompt = os.fsencode(f"url={url}\n\n"), {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": ""}
    answer = run_git(git, "/", "credential", "fill", given=question, variables=no_prompt)[0] or ""
    return tuple(map(os.fsencode, re.findall(r"(?m)^(?:username|password)=(.*)", answer)))


def apply_patches(git: str, source: Source, patches: list[bytes], files: str) -> None:
    """Applies the contents of the source's patches to a copy of its files."""
    # In a checkout that happens to hold the cache, git would take the paths from that checkout's top.
    alone = {"GIT_CEILING_DIRECTORIES": os.path.dirname(files)}
    for name, patch in zip(source.patches, patches, strict=True):
        if patch.count(b"\r\n") == patch.count(b"\n"):  # diff ends no header that way, so it was saved on Windows.
            patch = patch.replace(b"\r\n", b"\n")
        patch = patch.removeprefix(b"\xef\xbb\xbf").removesuffix(b"\n") + b"\n"
        output, complaint = run_git(git, files, "apply", "--whitespace=nowarn", given=patch, variables=alone)
        if output is None:
            message = f"{shown_path(name.value)} does not apply to '{source.name}', {source}\n{complaint}"
            raise FetchError(message, name.position, "make it with `git diff` at the top of that source")


class Repository:
    """A new, bare repository in `work`, for a source or for the submodule at `path` in it."""

    def __init__(self, git: str, source: Source, work: str, address: str = "", path: str = "") -> None:
        self._git, self._source, self._work, self._path = git, source, work, path
        self._address = address or source.address.value
        self._folder = ""

    def _start(self, is_sha256: bool) -> None:
        self._folder = tempfile.mkdtemp(dir=self._work)
        self._require("init", "--quiet", "--bare", "--template=", f"--object-format=sha{256 if is_sha256 else 1}")
        os.makedirs(f"{self._folder}/info", exist_ok=True)
        with open(f"{self._folder}/info/attributes", "w") as file:
            file.write(_BYTES_AS_COMMITTED)

    def _run(self, *arguments: str) -> tuple[str | None, str]:
        may_print_secret = self._source.address.secrets or re.search(r"://[^/]*@|\?", self._address)
        shows_progress = arguments[0] == "fetch" and sys.stderr.isatty() and not may_print_secret
        # As under git itself, a repository from elsewhere cannot name one on this machine as its submodule.
        is_trusted = not self._path or self._source.address.value.startswith(("/", "file://"))
        variables = {"GIT_DIR": self._folder} | ({} if is_trusted else {"GIT_PROTOCOL_FROM_USER": "0"})
        return run_git(self._git, self._work, *arguments, shows_progress=shows_progress, variables=variables)

    def _require(self, *arguments: str) -> str:
        output, complaint = self._run(*arguments)
        if output is None:
            raise self._failure(complaint)
        return output

    def _failure(self, complaint: str, hint: str = "") -> FetchError:
        if not self._path:
            return self._source.failure(complaint, hint)
        hint = hint or "if the build does not need it, list the others under `submodules`, or set that to false"
        return self._source.failure(f"in its submodule {self._path}: {complaint}", hint)

    def fetch(self, revision: str) -> str:
        """Returns its commit."""
        # FETCH_HEAD would hold the address.
        fetch = ("fetch", "--no-write-fetch-head", "--no-tags")
        shallow = (*fetch, "--depth=1", "--", self._address, f"{revision}:refs/wanted")
        self._start(is_sha256=len(revision) == 64)
        output, complaint = self._run(*shallow)
        # A repository can take objects only from one that names them by the same kind of hash.
        if output is None and (first := self._require("ls-remote", "--", self._address).partition("\t")[0]):
            self._start(is_sha256=len(first) == 64)
            output, complaint = self._run(*shallow)
        if output is not None:
            return self._require("rev-parse", "--verify", "refs/wanted^{commit}")
        # Not every server hands out a commit by its name or without its history, and none by a short name.
        if not re.fullmatch(r"[0-9a-f]{4,64}", revision) and "shallow" not in complaint:
            raise self._failure(complaint)
        self._require(*fetch, "--", self._address, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
        if not (commit := self._run("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")[0]):
            is_pin = revision != self._source.rev and not self._path
            hint = f"`gencuda fetch --update {self._source.name}` pins it afresh" if is_pin else ""
            raise self._failure(f"the repository has no commit {revision}", hint)
        return commit

    def write_files(self, commit: str, files: str) -> None:
        """Writes the commit's files into a folder, with those of its submodules and of Git LFS."""
        os.makedirs(files, exist_ok=True)
        self._require(f"--work-tree={files}", "read-tree", commit)
        self._require(f"--work-tree={files}", "checkout-index", "--all")
        if self._source.has_lfs and (pointers := lfs.pointers_in(files)):
            self._replace_pointers(commit, pointers, files)
        entries = (entry.partition("\t") for entry in self._require("ls-tree", "-r", "-z", commit).split("\0"))
        commits = {path: about.split()[2] for about, _, path in entries if about.startswith(_SUBMODULE_MODE)}
        listed = self._run("config", "--blob", f"{commit}:.gitmodules", "--null", "--list")[0] if commits else ""
        settings = dict(item.partition("\n")[::2] for item in (listed or "").split("\0"))
        sections = {os.path.normpath(path): key[:-5] for key, path in settings.items() if key.endswith(".path")}
        wanted = None if self._path else self._source.submodules
        for path in wanted or ():
            if not any(is_within(known, path) for known in commits):
                message = f"'{self._source.name}' has no submodule {path}"
                raise ManifestError(message, self._source.position, suggest(path, commits))
        for path, pinned in commits.items():
            url, update = (settings.get(f"{sections.get(path)}.{key}") for key in ("url", "update"))
            is_wanted = update != "none" if wanted is None else any(is_within(path, folder) for folder in wanted)
            if url and is_wanted:
                address = _submodule_address(self._address, url)
                inner = Repository(self._git, self._source, self._work, address, os.path.join(self._path, path))
                inner.write_files(inner.fetch(pinned), f"{files}/{path}")

    def _replace_pointers(self, commit: str, pointers: dict[str, str], files: str) -> None:
        self._require("update-ref", "--no-deref", "HEAD", commit)  # git-lfs reads .lfsconfig from there.
        url = f"file://{self._address}" if self._address.startswith("/") else self._address
        settings = (f"remote.origin.url={url}", "lfs.storage=lfs", "lfs.fetchinclude=", "lfs.fetchexclude=")
        _, complaint = self._run(
            *(word for item in settings for word in ("-c", item)), "lfs", "fetch", "origin", commit
        )
        for path, name in pointers.items():
            if not os.path.isfile(large := f"{self._folder}/lfs/objects/{name[:2]}/{name[2:4]}/{name}"):
                problem = f"{os.path.relpath(path, files)} is kept in Git LFS, and git-lfs did not fetch it"
                raise self._failure(f"{problem}\n{complaint}", f"it needs git-lfs installed; {lfs.HINT}")
            shutil.copyfile(large, path)


def _submodule_address(parent: str, url: str) -> str:
    """Resolves a relative URL as git does, from the address of the repository that holds the submodule."""
    if not url.startswith(("./", "../")):
        return url
    parent, separator = parent.rstrip("/").removesuffix("/.git"), "/"
    while url.startswith(("./", "../")):
        step, _, url = url.partition("/")
        if step == "..":
            parent, separator, _ = parent.rpartition("/" if "/" in parent else ":")
    return f"{parent}{separator}{url}"
