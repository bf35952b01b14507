import io
import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests import tools
from tests.fetch.sources import sha256, tar_of

HEADER = b"#define VALUE 7\n"


def zip_of(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, contents in members.items():
            archive.writestr(zipfile.ZipInfo(name), contents)
    return buffer.getvalue()


def stored():
    store = Path(os.environ["XDG_CACHE_HOME"], "gencuda/fetch-1")
    return sorted(path.name for path in store.rglob("*") if path.is_file() and path.suffix not in (".lock", ".seal"))


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.tar.gz", tar_of({"a-1/real.h": HEADER, "a-1/dep.h": (tarfile.SYMTYPE, "real.h")})),
        ("v1", tar_of({"./real.h": HEADER, "./dep.h": (tarfile.LNKTYPE, "./real.h")})),
        ("a.zip", zip_of({"a/": b"", "a/dep.h": HEADER})),
        ("a.zip", zip_of({"a/dep.h": HEADER, "__MACOSX/a/._dep.h": b"", ".DS_Store": b""})),
        ("a.tgz", tar_of({"._a": b"", "a/dep.h": HEADER})),
        ("dep.h", HEADER),
    ],
    ids=["tar", "flat tar", "zip", "zip from macOS", "tar from macOS", "single file"],
)
def test_a_download_is_unpacked_and_fetched_once(project, server, name, data):
    server.offer(project, name, data).build()
    project.run("build/bin/demo")
    project.configure("-B", "other", "--offline")
    assert server.requests == [f"/{name}"]


def test_offline_never_asks_the_server(project, server):
    assert "--offline forbids" in server.offer(project, "dep.h", HEADER).refusal("--offline")
    assert server.requests == []


def test_a_wrong_hash_names_both_and_keeps_nothing(project, server):
    said = server.offer(project, "dep.h", HEADER, hashed=b"other").refusal()
    assert f"has sha256 {sha256(HEADER)}, not {sha256(b'other')}" in said
    assert stored() == []


@pytest.mark.parametrize(
    ("data", "member"),
    [
        (tar_of({"a/x": b"", "../out": b"x"}), "../out"),
        (tar_of({"/absolute": b"x"}), "/absolute"),
        (tar_of({"a/link": (tarfile.SYMTYPE, "../..")}), "a/link"),
        (tar_of({"a/link": (tarfile.SYMTYPE, "/usr")}), "a/link"),
        (tar_of({"link": (tarfile.SYMTYPE, ".."), "link/out": b"x"}), "link"),
        (tar_of({"here": (tarfile.SYMTYPE, "."), "link": (tarfile.SYMTYPE, "here/..")}), "link"),
        (tar_of({"hard": (tarfile.LNKTYPE, "../download")}), "hard"),
        (zip_of({"a/../../out": b"x"}), "a/../../out"),
    ],
    ids=range(8),
)
def test_a_member_that_would_leave_the_folder_is_named(project, server, data, member):
    assert f"would leave its folder: {member}\n" in server.offer(project, "a.tar.gz", data).refusal()
    assert stored() == []


def test_a_failed_download_says_why(project, server):
    assert "neither a zip file nor a tar file" in server.offer(project, "a.tar.gz", b"<html></html>").refusal()
    server.is_cut_short = True
    assert "ended early" in server.offer(project, "dep.h", HEADER).refusal()
    server.files.clear()
    assert "HTTP Error 404" in project.refusal()
    assert stored() == []


def test_a_killed_fetch_leaves_nothing_half_done_and_others_wait_for_a_running_one(project, server):
    def start(*arguments):
        command = [sys.executable, tools.REPOSITORY / "gencuda", "configure", *arguments]
        return subprocess.Popen(command, cwd=project.root, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)

    server.offer(project, "dep.h", HEADER)
    server.go_on.clear()
    with start("-B", "one") as first:
        assert server.halfway.wait(60)
        with start("-B", "two") as second:
            assert any("waiting for another gencuda" in line for line in second.stderr)
            first.kill()
            server.go_on.set()
            assert second.wait() == 0
    assert stored() == ["dep.h"]


def test_a_single_file_has_the_name_of_its_own_url(project, server):
    server.offer(project, "dep-1.0.h", HEADER).configure()
    server.offer(project, "dep.h", HEADER).build()
    project.run("build/bin/demo")
