"""Fetches one revision of a repository, and writes out its files without running anything that it holds."""

import os
import re
import subprocess
import sys

from gencuda.errors import Notice, Report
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


def run_git(git: str, folder: str, *arguments: str, shows_progress: bool = False) -> tuple[str | None, str]:
    """What it printed, or None if it failed; and its complaints."""
    environment = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    done = subprocess.run(
        [git, *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=None if shows_progress else subprocess.PIPE,
        check=False,
    )
    return None if done.returncode else os.fsdecode(done.stdout).strip(), os.fsdecode(done.stderr or b"").strip()


class Repository:
    """A new, bare one in `work`."""

    def __init__(self, git: str, source: Source, work: str) -> None:
        self._git, self._source, self._work = git, source, work
        self._require("init", "--quiet", "--bare", "--template=", "repository")
        os.makedirs(f"{work}/repository/info", exist_ok=True)
        with open(f"{work}/repository/info/attributes", "w") as file:
            file.write(_BYTES_AS_COMMITTED)

    def _run(self, *arguments: str) -> tuple[str | None, str]:
        place = [] if arguments[0] == "init" else ["--git-dir=repository"]
        shows_progress = arguments[0] == "fetch" and sys.stderr.isatty()
        return run_git(self._git, self._work, *place, *arguments, shows_progress=shows_progress)

    def _require(self, *arguments: str) -> str:
        output, complaint = self._run(*arguments)
        if output is None:
            raise self._failure(complaint)
        return output

    def _failure(self, complaint: str, hint: str = "") -> FetchError:
        source = self._source
        message = f"cannot fetch '{source.name}', {source}\n{complaint}".rstrip()
        return FetchError(message, source.position, hint or f"--override {source.name}=PATH uses a local copy")

    def fetch(self, revision: str) -> str:
        """Returns its commit."""
        address = self._source.address
        output, complaint = self._run("fetch", "--depth=1", "--no-tags", "--", address, revision)
        if output is not None:
            return self._require("rev-parse", "--verify", "FETCH_HEAD^{commit}")
        # Not every server hands out a commit by its name or without its history, and none by a short name.
        if not re.fullmatch(r"[0-9a-f]{4,64}", revision) and "shallow" not in complaint:
            raise self._failure(complaint)
        self._require("fetch", "--", address, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
        if not (commit := self._run("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")[0]):
            is_pin = revision != self._source.rev
            hint = f"`gencuda fetch --update {self._source.name}` pins it afresh" if is_pin else ""
            raise self._failure(f"the repository has no commit {revision}", hint)
        return commit

    def write_files(self, commit: str, report: Report) -> str:
        """Returns their folder."""
        os.mkdir(files := f"{self._work}/files")
        self._require("--work-tree=files", "read-tree", commit)
        self._require("--work-tree=files", "checkout-index", "--all")
        entries = self._require("ls-tree", "-r", "-z", commit).split("\0")
        if submodules := [entry.partition("\t")[2] for entry in entries if entry.startswith(_SUBMODULE_MODE)]:
            message = f"'{self._source.name}' has submodules, which are not fetched: {', '.join(submodules)}"
            report(Notice("note", message, self._source.position, "give those that you need an entry in `fetch`"))
        return files
