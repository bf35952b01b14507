"""Times Python extensions: python -m benchmarks.extensions [install [WORKLOAD]] [import] [load].

It needs scikit-build-core, meson-python, pybind11 and torch.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from benchmarks.contenders import REPOSITORY, with_ptx
from benchmarks.measure import Sample, measure, print_ratios, take_turns
from benchmarks.workloads import BUILD_WORKLOADS, KERNEL_EDIT

BINDINGS = """\
#include <pybind11/pybind11.h>
void run_0(void* data, int count);
PYBIND11_MODULE(bench, m) { m.def("run", [](uintptr_t data, int count) { run_0((void*)data, count); }); }
"""
LOADED = '#include <pybind11/pybind11.h>\nPYBIND11_MODULE(bench, m) { m.def("one", [] { return 1; }); }\n'
LOADERS = {
    "gencuda": ("import gencuda", "gencuda.load('bench', ['bench.cpp'], packages=['torch'])"),
    "torch": ("from torch.utils import cpp_extension", "cpp_extension.load('bench', ['bench.cpp'])"),
}


def descriptions(workload):
    """By backend: its module, its settings, and its build file. meson-python fails in a build folder that it keeps."""
    arches, forward = workload.arches, with_ptx(workload.arches)
    sources = ["bindings.cpp", *(f"{folder}/{name}" for folder, names in workload.folders().items() for name in names)]
    codes = [(arch, "sm") for arch in arches] + [(arch, "compute") for arch in forward]
    gencode = [f"-gencode=arch=compute_{arch},code={kind}_{arch}" for arch, kind in codes]
    manifest = f"type: python_extension\nmodule: bench\nsources: {sources}\ninclude_roots: [include]\n"
    cmake = f"""cmake_minimum_required(VERSION 3.25)
        set(CMAKE_CUDA_ARCHITECTURES {" ".join(str(arch) if arch in forward else f"{arch}-real" for arch in arches)})
        project(bench CXX CUDA)
        set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
        find_package(Python COMPONENTS Interpreter Development.Module REQUIRED)
        find_package(pybind11 CONFIG REQUIRED)
        pybind11_add_module(bench {" ".join(sources)})
        target_include_directories(bench PRIVATE include)
        install(TARGETS bench DESTINATION .)
        """
    meson = f"""project('bench', 'cpp', 'cuda', default_options: ['cuda_std=c++17'])
        import('python').find_installation(pure: false).extension_module('bench', {sources}, install: true,
          include_directories: 'include', cuda_args: {gencode}, dependencies: dependency('pybind11'))
        """
    return {
        "gencuda": ("gencuda.backend", "", "gencuda.yaml", f"{manifest}packages: [pybind11]\narches: {list(arches)}\n"),
        "scikit-build-core": (
            "scikit_build_core.build",
            "[tool.scikit-build]\neditable.rebuild = true\neditable.verbose = false\nbuild-dir = 'build'\n",
            "CMakeLists.txt",
            cmake,
        ),
        "meson-python": ("mesonpy", "", "meson.build", meson),
    }


class Package:
    """One backend's copy of the project, and an environment to install it in."""

    def __init__(self, scratch, name, workload):
        backend, settings, file, text = descriptions(workload)[name]
        self.root, self.python = scratch / name / "project", scratch / name / "venv/bin/python"
        workload.write(self.root)
        (self.root / "bindings.cpp").write_text(BINDINGS)
        (self.root / file).write_text(text)
        (self.root / "pyproject.toml").write_text(
            f"[build-system]\nrequires = ['{name}', 'pybind11']\nbuild-backend = '{backend}'\n"
            f"[project]\nname = 'bench'\nversion = '1'\n{settings}"
        )
        venv.create(scratch / name / "venv", symlinks=True)
        self.pip = [sys.executable, "-m", "pip", "--python", self.python, "install", "--no-index"]
        self.pip += ["--find-links", scratch / "links"]
        # Meson would put sccache in front of a compiler that it finds by itself.
        (native := scratch / "native.ini").write_text("[binaries]\ncpp = 'g++'\ncuda = 'nvcc'\n")
        self.settings = [f"-Csetup-args=--native-file={native}"] if name == "meson-python" else []
        self.environment = {"XDG_CACHE_HOME": str(scratch / name / "cache")}

    def install(self, *arguments):
        return measure([[*self.pip, *self.settings, *arguments, self.root]], self.environment, 3600)

    def edit_and_install(self):
        _, file, old, new = KERNEL_EDIT
        (self.root / file).write_text((self.root / file).read_text().replace(old, new))
        return self.install()


def packages_in(scratch, workload):
    """Build tools come from a folder, so that no index is timed."""
    names = list(descriptions(workload))
    needs = [*names[1:], "pybind11", "pyproject-metadata", "patchelf"]
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-qw", scratch / "links", REPOSITORY, *needs], check=True)
    return {name: Package(scratch, name, workload) for name in names}


def time_installs(scratch, workload):
    packages = packages_in(scratch, workload)
    for title, method in (
        ("First install", "install"),
        ("Unchanged", "install"),
        ("Kernel edited", "edit_and_install"),
    ):
        runs = {name: getattr(package, method) for name, package in packages.items()}
        print_ratios(title, take_turns(runs, rounds=1), "gencuda")


def timed_inside(python, before, statement, folder, environment):
    code = f"import time\n{before}\nstart = time.perf_counter()\n{statement}\nprint(time.perf_counter() - start)"
    printed = subprocess.check_output([python, "-c", code], cwd=folder, env=os.environ | environment)
    return Sample(float(printed.split()[-1]), 0, 0)


def time_imports(scratch):
    runs = {}
    for name, package in packages_in(scratch, BUILD_WORKLOADS["field"]._replace(count=1, arches=(80,))).items():
        # The other two rebuild only if their tools are in the environment itself.
        subprocess.run([*package.pip, "-q", name, "pybind11", "pyproject-metadata"], check=True)
        package.environment["PATH"] = f"{package.python.parent}:{os.environ['PATH']}"
        package.install("--no-build-isolation", "--editable")
        runs[name] = lambda own=package: timed_inside(own.python, "", "import bench", scratch, own.environment)
        runs[name]()
    print_ratios("Editable import", take_turns(runs, rounds=21), "gencuda")


def time_loads(scratch):
    (scratch / "bench.cpp").write_text(LOADED)
    environment = {"XDG_CACHE_HOME": str(scratch), "TORCH_EXTENSIONS_DIR": str(scratch / "torch extensions")}
    for title, is_repeat in (("Warm load in a new process", False), ("Load again", True)):
        runs = {
            name: lambda before=f"import torch\n{imports}\n{call * is_repeat}", call=call: timed_inside(
                sys.executable, before, call, scratch, environment
            )
            for name, (imports, call) in LOADERS.items()
        }
        take_turns(runs, rounds=1)
        print_ratios(title, take_turns(runs, rounds=7), "gencuda")


def main():
    chosen = sys.argv[1:] or ["install", "import", "load"]
    workload = BUILD_WORKLOADS[next((word for word in chosen if word in BUILD_WORKLOADS), "field")]
    parts = {"install": lambda scratch: time_installs(scratch, workload), "import": time_imports, "load": time_loads}
    for name in filter(chosen.__contains__, parts):
        scratch = Path(tempfile.mkdtemp())
        try:
            parts[name](scratch)
        finally:
            shutil.rmtree(scratch)


if __name__ == "__main__":
    main()
