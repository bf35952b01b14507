"""Times configuring again with ten checks and three CMake packages: python -m benchmarks.checks [EARLIER_CHECKOUT]."""

import compileall
import sys
import tempfile
from pathlib import Path

from benchmarks.contenders import REPOSITORY
from benchmarks.measure import measure, print_ratios, take_turns

HEADERS = ("unistd.h", "sched.h", "sys/mman.h", "absent.h")
FLAGS = ("-Wall", "-fno-plt", "-fabsent")
LIBRARIES = ("m", "dl", "absent")
PACKAGES = ("fmt", "GTest", "CCCL")
PLAIN = "sources: [main.cu]\narches: 80\n"
CMAKE_PLAIN = (
    "cmake_minimum_required(VERSION 3.25)\nset(CMAKE_CUDA_ARCHITECTURES 80)\nproject(bench CXX CUDA)\n"
    "add_executable(bench main.cu)\n"
)


def manifest_with_checks():
    questions = [("header", HEADERS), ("flag", FLAGS), ("library", LIBRARIES)]
    checks = [f"{{{key}: {value}}}" for key, values in questions for value in values]
    return (
        f"{PLAIN}packages: [{', '.join(f'{{name: {name}, via: cmake}}' for name in PACKAGES)}]\n"
        f"defines: [{', '.join(f'HAS{number}=$(check{number})' for number in range(len(checks)))}]\n"
        f"checks: {{{', '.join(f'check{number}: {check}' for number, check in enumerate(checks))}}}\n"
    )


def cmake_with_checks():
    lines = [f"include({name})" for name in ("CheckIncludeFileCXX", "CheckCXXCompilerFlag", "CheckLibraryExists")]
    lines += (f"check_include_file_cxx({name} HEADER{number})" for number, name in enumerate(HEADERS))
    lines += (f"check_cxx_compiler_flag({name} FLAG{number})" for number, name in enumerate(FLAGS))
    lines += (f'check_library_exists({name} exit "" LIBRARY_{name})' for name in LIBRARIES)
    lines += (f"find_package({name} REQUIRED HINTS ${{CMAKE_CUDA_COMPILER_TOOLKIT_ROOT}})" for name in PACKAGES)
    return CMAKE_PLAIN + "\n".join(lines)


def main():
    checkouts = {"gencuda": REPOSITORY} | ({"Earlier gencuda": Path(sys.argv[1])} if sys.argv[1:] else {})
    projects = {f"{name}, with neither": (checkout, PLAIN) for name, checkout in checkouts.items()}
    projects["gencuda, with checks and packages"] = REPOSITORY, manifest_with_checks()
    projects["CMake, with checks and packages"] = None, cmake_with_checks()
    with tempfile.TemporaryDirectory() as scratch:
        runs = {}
        for number, (name, (checkout, text)) in enumerate(projects.items()):
            (folder := Path(scratch, str(number))).mkdir()
            (folder / "main.cu").touch()
            (folder / ("gencuda.yaml" if checkout else "CMakeLists.txt")).write_text(text)
            command = ["cmake", "-GNinja", "-S", folder, "-B", folder / "build"]
            if checkout:
                compileall.compile_dir(checkout / "gencuda", quiet=1)
                command = [sys.executable, checkout / "gencuda", "configure", folder]
            runs[name] = lambda command=command: measure([command], {}, 600)
            runs[name]()
        print_ratios("Configure again", take_turns(runs, rounds=21), "gencuda, with neither")


if __name__ == "__main__":
    main()
