"""What `gencuda install` copies out of a project's folders."""

import random
import shutil

import pytest

from gencuda.resolve.exporting.shipping import Shipping
from tests.fetch.sources import Repository
from tests.workspace import Workspace


def installed(project, prefix):
    project.gencuda("install", "-j1", "--prefix", prefix)
    names = {str(path.relative_to(prefix)) for path in prefix.rglob("*") if path.is_file()}
    return {name for name in names if not name.startswith("lib/")}


@pytest.mark.parametrize("has_git", [True, False])
def test_only_what_is_named_or_not_ignored_is_installed(project, tmp_path, has_git):
    manifest = """
        targets:
          config: {type: generated, template: config.h.in}
          api: {type: headers, install: true, public: {include_roots: [include, vendor], deps: config}}
          app: {sources: a.c, install: true, data: [assets, extra/*, models/*.bin, named.key]}
        """
    tracked = {"gencuda.yaml": manifest, "a.c": "int main() {}", "config.h.in": "", "include/atomic": ""}
    Repository(project.root).commit(tracked | {".gitignore": "*.key\n*.bin\nsecret*\nvendor/\nconfig.h\nbuild"})
    wanted = ("include/new.h", "vendor/v.h", "assets/a.txt", "extra/e.txt", "models/m.bin", "named.key")
    private = ("include/secret", "include/secret.h", "vendor/secret.h", "assets/a.key", "extra/e.key")
    Workspace(tmp_path / "out").write({"o.h": ""})
    project.write(dict.fromkeys((*wanted, *private), "") | {"include/span": "#pragma once"})
    for link in ("include/out", "assets/out"):
        (project / link).symlink_to(tmp_path / "out")
    (project / "models/out.bin").symlink_to(tmp_path / "out/o.h")
    if has_git:
        project.write({"include/deploy_key": "untracked"})
    else:
        shutil.rmtree(project / ".git")
    assert installed(project, tmp_path / "prefix") == {
        *("include/atomic", "include/span", "include/new.h", "include/v.h", "include/config.h"),
        *("bin/app", "bin/assets/a.txt", "bin/e.txt", "bin/m.bin", "bin/named.key"),
    }
    assert (project / "build/bin/assets/a.key").exists()


def test_the_ignore_files_are_read_as_git_reads_them(tmp_path):
    patterns = ["*.key", "!a.key", "d/", "!d/", "/e", "d/*", "!d/b.txt", "**/e/b.*", "*", "!*/", "!*.txt", "e\\", "a.*"]
    files = [f"{folder}{name}" for folder in ("", "d/", "e/", "d/e/") for name in ("a.key", "b.key", "b.txt")]
    checkout, chance = Repository(tmp_path / "checkout").write(dict.fromkeys(files, "")), random.Random(1)
    copy = shutil.copytree(checkout.root, tmp_path / "copy", ignore=shutil.ignore_patterns(".git"))
    agreed = 0
    for _ in range(60):
        for name in (".gitignore", "d/.gitignore"):
            (checkout / name).write_text("\r\n".join(chance.sample(patterns, 3)))
            shutil.copy(checkout / name, copy / name)
        by_git = set(checkout.git("ls-files", "--others", "--exclude-standard").split()) & set(files)
        shipping = Shipping(str(copy))
        ours = {name for name in files if shipping.allows(f"{copy}/{name}", str(copy))}
        assert ours <= by_git, [(copy / name).read_text() for name in (".gitignore", "d/.gitignore")]
        agreed += ours == by_git
    assert agreed >= 55
