"""Finds the real tools that tests use, and reads built files with them."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gencuda.disk.watch import Watcher
from gencuda.manifest.request import Request
from gencuda.toolchain.machine import Machine
from gencuda.toolchain.spec import Spec
from gencuda.toolchain.toolchain import Toolchain

REPOSITORY = Path(__file__).parent.parent


def missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def need(program):
    folders = [os.environ["PATH"], os.path.dirname(sys.executable), *(f"{entry}/nvidia/cu13/bin" for entry in sys.path)]
    return shutil.which(program, path=os.pathsep.join(folders)) or missing(program)


def extra(folder, program, below="bin"):
    """A program that scripts/test installs beside the tests' Python, mostly from conda-forge."""
    path = Path(sys.prefix, folder, below, program)
    return str(path) if path.exists() else missing(f"{folder} (scripts/test installs it, given micromamba)")


def toolkit():
    return Toolchain(Machine(Watcher()), Request(), print, Spec()).toolkit or missing("nvcc")


def nvcc_of(version):
    """`scripts/test --slow` installs these."""
    path = Path(os.environ.get("GENCUDA_TEST_TOOLKITS", "/nonexistent"), version, "bin/nvcc")
    return path if path.exists() else missing(f"CUDA {version}")


def with_debian_toolkit():
    """The start of a command that sees Debian's toolkit in /usr and /etc, as nothing else on this machine does."""
    folder = Path(os.environ.get("GENCUDA_TEST_TOOLKITS", "/nonexistent"), "debian")
    if not (folder / "unpacked").exists():
        missing("Debian's CUDA toolkit")
    unshare = [need("unshare"), "--mount", *(["--map-root-user"] if os.getuid() else [])]
    overlay = 'for top in usr etc; do mount -t overlay -o "lowerdir=$0/$top:/$top" overlay /$top; done; exec "$@"'
    return [*unshare, "sh", "-ec", overlay, folder]


def oldest_ninja():
    for path in (f"{sys.prefix}/ninja-1.11/bin/ninja", shutil.which("ninja")):
        if path and os.path.exists(path) and output(path, "--version").startswith("1.11"):
            return path
    return missing("Ninja 1.11")


def packaged_ninja():
    import ninja

    return f"{ninja.BIN_DIR}/ninja"


def copy_of_gencuda(folder):
    """All that its wheel is built from."""
    leftovers = shutil.ignore_patterns("__pycache__", "build")
    for name in ("gencuda", "templates", "projects/torch_axpy", "projects/nanobind_sum"):
        shutil.copytree(REPOSITORY / name, folder / name, ignore=leftovers)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(REPOSITORY / name, folder)
    return folder


def python_package(name):
    """Its folder."""
    spec = importlib.util.find_spec(name)
    return Path(spec.origin).parent if spec else missing(name)


def output(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def images(path):
    """The arches that cuobjdump lists, as (SASS, PTX)."""
    listing = output(need("cuobjdump"), "-all", "--list-elf", "--list-ptx", path)
    return tuple(set(re.findall(rf"sm_(\w+)\.{kind}", listing)) for kind in ("cubin", "ptx"))


def dynamic(path, tag):
    return re.findall(rf"\({tag}\).*\[(.*)\]", output("readelf", "-d", path))
