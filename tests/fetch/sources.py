"""Repositories and archives to fetch from."""

import hashlib
import io
import tarfile

from tests import tools
from tests.workspace import Workspace


class Repository(Workspace):
    def __init__(self, root):
        super().__init__(root)
        self.git("init", "--quiet", "--initial-branch=main")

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
