"""The build tools that are compared, each given the same sources, arches and flags."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

MAJOR = (80, 86, 89, 90, 100, 120)
WITH_PTX = (100, 120)
REPOSITORY = Path(__file__).parent.parent


class Contender:
    projectable = True
    """Whether each edge is one thread's work, so that its time means something on more cores."""
    programs = ()

    def __init__(self, name, *options):
        self.name = name
        self.options = options
        self.environment = {}

    @contextlib.contextmanager
    def running(self, scratch):
        yield


class Gencuda(Contender):
    def describe(self, root, folders):
        (root / "gencuda.yaml").write_text("subprojects: [lib*]\ninclude_roots: [include]\n")
        for folder, sources in folders.items():
            (root / folder / "gencuda.yaml").write_text(f"type: static_library\nsources: [{', '.join(sources)}]\n")

    def configure(self, root, build, arches):
        command = [sys.executable, REPOSITORY / "gencuda", "configure", root, "-B", build]
        return [*command, "--arches", ",".join(map(str, arches)), *self.options]


class CMake(Contender):
    programs = ("cmake",)

    def describe(self, root, folders):
        lines = ["cmake_minimum_required(VERSION 3.25)", "project(bench CUDA)", "include_directories(include)"]
        (root / "CMakeLists.txt").write_text(
            "\n".join([*lines, *(f"add_subdirectory({name})" for name in folders), ""])
        )
        for folder, sources in folders.items():
            (root / folder / "CMakeLists.txt").write_text(f"add_library({folder} STATIC {' '.join(sources)})\n")

    def configure(self, root, build, arches):
        settings = {
            "CUDA_ARCHITECTURES": ";".join(str(arch) if arch in WITH_PTX else f"{arch}-real" for arch in arches),
            "BUILD_TYPE": "Release",
            "CUDA_FLAGS_RELEASE": "-O3",
            "CUDA_STANDARD": "17",
            "POSITION_INDEPENDENT_CODE": "ON",
            "EXPORT_COMPILE_COMMANDS": "ON",
        }
        return [
            "cmake",
            "-GNinja",
            "-S",
            root,
            "-B",
            build,
            *(f"-DCMAKE_{k}={v}" for k, v in settings.items()),
            *self.options,
        ]


class CMakeThreads(CMake):
    projectable = False


class CMakeSccache(CMake):
    programs = ("cmake", "sccache")
    projectable = False

    @contextlib.contextmanager
    def running(self, scratch):
        """A private server with an empty cache, so a clean build is a cold one."""
        self.environment = {"SCCACHE_DIR": str(scratch / "cache"), "SCCACHE_SERVER_UDS": str(scratch / "socket")}
        options = {"env": os.environ | self.environment, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(["sccache", "--start-server"], check=True, **options)
        try:
            yield
        finally:
            subprocess.run(["sccache", "--stop-server"], **options)


class Meson(Contender):
    programs = ("meson",)

    def describe(self, root, folders):
        lines = ["project('bench', 'cuda')", "inc = include_directories('include')"]
        (root / "meson.build").write_text("\n".join([*lines, *(f"subdir('{name}')" for name in folders), ""]))
        for folder, sources in folders.items():
            (root / folder / "meson.build").write_text(
                f"static_library('{folder}', {sources}, include_directories: inc)\n"
            )

    def configure(self, root, build, arches):
        codes = [(arch, "sm") for arch in arches] + [(arch, "compute") for arch in WITH_PTX]
        flags = [f"-gencode=arch=compute_{arch},code={kind}_{arch}" for arch, kind in codes]
        options = ["-Dbuildtype=release", "-Dwarning_level=0", "-Dcuda_std=c++17", f"-Dcuda_args={flags}"]
        # Meson puts sccache in front of a compiler that it finds by itself.
        (root / "native.ini").write_text("[binaries]\ncuda = 'nvcc'\n")
        options.append(f"--native-file={root}/native.ini")
        return ["meson", "setup", *["--reconfigure"] * (build / "build.ninja").exists(), build, root, *options]


def contenders(jobs):
    """By the name that `--tools` takes. The ratios are to the first of those that run."""
    return {
        "cmake": CMake("CMake"),
        "staged": Gencuda("gencuda staged", "--pipeline", "staged"),
        "plain": Gencuda("gencuda"),
        "threads": CMakeThreads("CMake --threads", f"-DCMAKE_CUDA_FLAGS=--threads={jobs}"),
        "sccache": CMakeSccache("CMake sccache", "-DCMAKE_CUDA_COMPILER_LAUNCHER=sccache"),
        "meson": Meson("Meson"),
    }
