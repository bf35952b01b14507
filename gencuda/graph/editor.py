"""Compile commands as clangd needs them: it parses CUDA with clang, which rejects nvcc's arguments."""

from __future__ import annotations

from collections.abc import Iterator

from gencuda.graph.paths import Paths
from gencuda.graph.records import Argv
from gencuda.layout import Layout
from gencuda.resolve.records import Compile, Project
from gencuda.toolchain import spelling
from gencuda.toolchain.toolkit import Toolkit

SHIM_HEADERS = ("curand_mtgp32_kernel.h", "texture_fetch_functions.h")
"""clang's CUDA wrapper includes these, and a toolkit may lack them."""

# Only what changes how a file parses: clang calls many of gcc's other flags errors.
_PARSING_FLAGS = ("-D", "-U", "-I", "-std=", "-O", "-m", "-pthread", "-fopenmp", "-fno-exceptions", "-fno-rtti")
_TAKE_A_VALUE = ("-D", "-U", "-I", "-include", "-isystem", "-iquote", "-idirafter", "--sysroot", "-isysroot")


EditorCommand = tuple[str, str, Argv]
"""A source, its object and its flags."""


def shim_folder(layout: Layout) -> str:
    return f"{layout.build}/clangd/shim"


def cuda_flags(toolkit: Toolkit, layout: Layout) -> Argv:
    """One fixed arch that every clang knows; only the host side is parsed anyway."""
    return (
        *("-xcuda", f"--cuda-path={toolkit.root}", "--cuda-gpu-arch=sm_80", "--cuda-host-only", "-nocudalib"),
        *("--no-cuda-version-check", "-Wno-unknown-cuda-version"),
        *spelling.include_arguments((), toolkit.include_roots),
        *("-idirafter", shim_folder(layout)),
    )


def _parsing_flags(settings: Compile) -> Iterator[str]:
    words = (flag.value for kind, flags in settings.flags.items() if kind != "ptxas" for flag in flags)
    for word in words:
        if word in _TAKE_A_VALUE:
            yield from (word, next(words, ""))
        elif word in ("--extended-lambda", "--expt-extended-lambda", "-extended-lambda"):
            yield "-D__CUDACC_EXTENDED_LAMBDA__"
        elif word.startswith(_PARSING_FLAGS) and not word.startswith("-maxrregcount"):
            yield word


def editor_commands(project: Project, layout: Layout) -> Iterator[EditorCommand]:
    paths = Paths(layout, project.root, ())
    for target in project.targets:
        shared: dict[int, Argv] = {}
        for source in target.sources:
            settings = source.settings
            if settings.language not in ("cuda", "cxx", "c") or source.path.endswith(".ptx"):
                continue
            if id(settings) not in shared:
                roots = (
                    [paths.folder(root.value) for root in given]
                    for given in (settings.include_roots, settings.system_include_roots)
                )
                is_cuda = settings.language == "cuda"
                shared[id(settings)] = (
                    "clang" if settings.language == "c" else "clang++",
                    *(
                        cuda_flags(target.toolchain.require_toolkit(), layout)
                        if is_cuda
                        else ["-xc" + "++" * (settings.language == "cxx")]
                    ),
                    *["-fgpu-rdc"] * settings.rdc,
                    *([f"-std={settings.std.value}"] if settings.std else []),
                    *spelling.include_arguments(*roots),
                    *(f"-D{define.value}" for define in settings.defines),
                    *(f"-U{name.value}" for name in settings.undefines),
                    *_parsing_flags(settings),
                )
            yield source.path, source.object, shared[id(settings)]
