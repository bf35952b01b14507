"""Repositories and archives to fetch from."""

import hashlib
import io
import json
import os
import shutil
import tarfile
from pathlib import Path

from tests import tools
from tests.workspace import Workspace

HEADER_USER = """
    fetch:
      dep: {git: ../dep, rev: main}
    sources: main.c
    include_roots: $(fetch.dep)/include
    """
PRINT = '#include <stdio.h>\n#include "dep.h"\nint main(void) { printf("%d", VALUE); }\n'


def header(value):
    return {"include/dep.h": f"#define VALUE {value}\n"}


def pins(project):
    return {name: pin["commit"] for name, pin in json.loads((project / "gencuda.lock").read_text())["fetch"].items()}


def printed(project):
    project.make()
    return project.run("build/bin/demo").out


def empty_the_cache():
    shutil.rmtree(Path(os.environ["XDG_CACHE_HOME"], "gencuda"))


class Repository(Workspace):
    def __init__(self, root, *options):
        super().__init__(root)
        self.git("init", "--quiet", "--initial-branch=main", *options)

    def git(self, *arguments):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
        return self.run(tools.need("git"), *identity, *arguments).out.strip()

    def commit(self, files):
        self.write(files).git("add", "--", *files)
        self.git("commit", "--quiet", "--message", "change")
        return self.git("rev-parse", "HEAD")


def tar_of(members):
    """A member's value is its bytes, or the kind of a link and where it leads."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name, contents in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(contents, tuple):
                member.type, member.linkname = contents
                contents = b""
            member.size = len(contents)
            tar.addfile(member, io.BytesIO(contents))
    return buffer.getvalue()


def sha256(data):
    return hashlib.sha256(data).hexdigest()
