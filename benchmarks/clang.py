"""Times a kernel edit in a Thrust source under clang with a precompiled header: python -m benchmarks.clang [CLANG]."""

import compileall
import itertools
import sys
import tempfile
from pathlib import Path

from benchmarks.contenders import REPOSITORY
from benchmarks.measure import measure, print_ratios, take_turns
from benchmarks.workloads import THRUST_HEADER, THRUST_SOURCE
from tests.tools import toolkit

OURS = "gencuda, clang, precompiled header"
MANIFEST = "sources: [k.cu, main.cpp]\narches: 80\npipeline: staged\n"
CMAKE = (
    "cmake_minimum_required(VERSION 3.25)\nset(CMAKE_CUDA_ARCHITECTURES 80)\nset(CMAKE_CUDA_STANDARD 17)\n"
    "project(bench CXX CUDA)\nadd_executable(bench k.cu main.cpp)\n"
)
SOURCE = THRUST_SOURCE.replace("INDEX", "0")
EDITS = itertools.count(1)


def configure_commands(clang):
    """By name, a function from a folder to the command."""
    root, shim = toolkit().root, REPOSITORY / "templates/clang-shim"

    def ours(*flags):
        return lambda folder: [sys.executable, REPOSITORY / "gencuda", "configure", folder, "-B", folder / "b", *flags]

    def cmake(*flags):
        return lambda folder: ["cmake", "-GNinja", "-DCMAKE_BUILD_TYPE=Release", folder, "-B", folder / "b", *flags]

    for_clang = f"--cuda-path={root} -Wno-unknown-cuda-version -isystem {root}/include/cccl -isystem {shim}"
    return {
        OURS: ours("--cuda-compiler", clang),
        "gencuda, clang": ours("--cuda-compiler", clang),
        "gencuda, nvcc": ours(),
        "CMake, clang": cmake(f"-DCMAKE_CUDA_COMPILER={clang}", f"-DCMAKE_CUDA_FLAGS={for_clang}"),
        "CMake, nvcc": cmake(),
    }


def main():
    compileall.compile_dir(REPOSITORY / "gencuda", quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        runs, environment = {}, {"GENCUDA_CACHE": f"{scratch}/cache"}
        print("| | Clean build | Its memory | An edit's memory | Build folder |\n|---|---|---|---|---|")
        for number, (name, command) in enumerate(configure_commands((sys.argv[1:] or ["clang++-22"])[0]).items()):
            (folder := Path(scratch, str(number))).mkdir()
            header = "when: [{if: {language: cuda}, precompiled_header: shared.cuh}]" if name == OURS else ""
            files = {"gencuda.yaml": MANIFEST + header, "CMakeLists.txt": CMAKE, "shared.cuh": THRUST_HEADER}
            for file, text in (files | {"k.cu": SOURCE, "main.cpp": "int main() {}"}).items():
                (folder / file).write_text(text)

            def edit(folder=folder):
                (folder / "k.cu").write_text(SOURCE.replace("x * x", f"x * x + {next(EDITS)}"))
                return measure([["ninja", "-C", folder / "b"]], environment, 600)

            measure([command(folder)], environment, 600)
            clean, edited = edit(), edit()
            disk = sum(path.stat().st_size for path in (folder / "b").rglob("*") if path.is_file()) / 2**20
            print(f"| {name} | {clean.seconds:.3g} s | {clean[2]:.0f} MB | {edited[2]:.0f} MB | {disk:.0f} MB |")
            runs[name] = edit
        print_ratios("Kernel edited", take_turns(runs, rounds=5), OURS)


if __name__ == "__main__":
    main()
