"""The build tools that are compared, each given the same sources, arches and flags."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).parent.parent


class Contender:
    is_peer = True
    takes_every_case = True
    """False for `--threads`, which is left out where it would only repeat its clean build."""
    configures = True
    """Whether it takes part in the configure workloads."""
    programs = ()

    def __init__(self, name, *options):
        self.name = name
        self.options = options
        self.environment = {}

    @contextlib.contextmanager
    def running(self, scratch):
        yield


def with_ptx(arches):
    """As gencuda chooses: the highest arch, and 100 as well, since its PTX does not give way to that of 120."""
    return {max(arches), *({100} & set(arches))}


class Gencuda(Contender):
    is_peer = False

    def __init__(self, name, *options, keys="", checkout=REPOSITORY):
        super().__init__(name, *options)
        self.keys = keys
        self.checkout = checkout

    @contextlib.contextmanager
    def running(self, scratch):
        self.environment = {"GENCUDA_CACHE": str(scratch / "cache")}
        yield

    def describe(self, root, folders):
        (root / "gencuda.yaml").write_text(f"subprojects: [lib*]\ninclude_roots: [include]\n{self.keys}\n")
        for folder, sources in folders.items():
            (root / folder / "gencuda.yaml").write_text(f"type: static_library\nsources: [{', '.join(sources)}]\n")

    def configure(self, root, build, arches, is_debug):
        command = [sys.executable, self.checkout / "gencuda", "configure", root, "-B", build]
        command += ["--profile", "debug"] if is_debug else []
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

    def configure(self, root, build, arches, is_debug):
        settings = {
            "CUDA_ARCHITECTURES": ";".join(
                str(arch) if arch in with_ptx(arches) else f"{arch}-real" for arch in arches
            ),
            "BUILD_TYPE": "Debug" if is_debug else "Release",
            "CUDA_FLAGS_DEBUG": "-O0 -g -G",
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
    takes_every_case = configures = False


class CMakeCcache(CMake):
    programs = ("cmake", "ccache")
    configures = False

    @contextlib.contextmanager
    def running(self, scratch):
        """As an expert sets it up: right for CUDA, shared between checkouts, and trusting new files."""
        self.environment = {"CCACHE_DIR": str(scratch / "cache"), "CCACHE_BASEDIR": str(scratch), "CCACHE_DEPEND": "1"}
        self.environment["CCACHE_SLOPPINESS"] = "include_file_mtime,include_file_ctime"
        yield


class CMakeSccache(CMake):
    programs = ("cmake", "sccache")
    configures = False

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


class CMakeLauncher(CMake):
    is_peer = configures = False
    programs = ("cmake", "gencuda-launcher")

    @contextlib.contextmanager
    def running(self, scratch):
        self.environment = {"GENCUDA_CACHE": str(scratch / "cache")}
        yield


class Meson(Contender):
    programs = ("meson",)

    def describe(self, root, folders):
        lines = ["project('bench', 'cuda')", "inc = include_directories('include')"]
        (root / "meson.build").write_text("\n".join([*lines, *(f"subdir('{name}')" for name in folders), ""]))
        for folder, sources in folders.items():
            (root / folder / "meson.build").write_text(
                f"static_library('{folder}', {sources}, include_directories: inc)\n"
            )

    def configure(self, root, build, arches, is_debug):
        codes = [(arch, "sm") for arch in arches] + [(arch, "compute") for arch in with_ptx(arches)]
        flags = [f"-gencode=arch=compute_{arch},code={kind}_{arch}" for arch, kind in codes]
        options = [
            f"-Dbuildtype={'debug' if is_debug else 'release'}",
            "-Dwarning_level=0",
            "-Dcuda_std=c++17",
            f"-Dcuda_args={flags}",
        ]
        # Meson puts sccache in front of a compiler that it finds by itself.
        (root / "native.ini").write_text("[binaries]\ncuda = 'nvcc'\n")
        options.append(f"--native-file={root}/native.ini")
        return ["meson", "setup", *["--reconfigure"] * (build / "build.ninja").exists(), build, root, *options]


def contenders(jobs, earlier=None):
    """By the name that `--tools` takes. `earlier` is another checkout of gencuda."""
    staged = ("--pipeline", "staged")
    return {
        "staged": Gencuda("gencuda", *staged),
        "split": Gencuda("gencuda, split_compile", *staged, keys="split_compile: true"),
        "quick": Gencuda("gencuda, quick", *staged, "--profile", "quick"),
        "plain": Gencuda("gencuda plain"),
        "earlier": Gencuda("Earlier gencuda", *staged, checkout=earlier),
        "earlier-plain": Gencuda("Earlier gencuda plain", checkout=earlier),
        "cmake": CMake("CMake"),
        "threads": CMakeThreads("--threads", f"-DCMAKE_CUDA_FLAGS=--threads={jobs}"),
        "ccache": CMakeCcache("ccache", "-DCMAKE_CUDA_COMPILER_LAUNCHER=ccache"),
        "sccache": CMakeSccache("sccache", "-DCMAKE_CUDA_COMPILER_LAUNCHER=sccache"),
        "launcher": CMakeLauncher("gencuda-launcher", "-DCMAKE_CUDA_COMPILER_LAUNCHER=gencuda-launcher"),
        "meson": Meson("Meson"),
    }
