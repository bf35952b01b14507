"""Turns the commands that CMake would run for a package into settings."""

import os
import re
from typing import Any

from gencuda.errors import Text
from gencuda.packages.libraries import Library, is_shared, library_file
from gencuda.packages.provider import ForLanguage, Package, from_arguments
from gencuda.toolchain.options import NVCC, arguments_of
from gencuda.toolchain.toolchain import Toolchain

_RUNTIME = re.compile(r"(-l|/.*/lib)(cudart|cudart_static|cudadevrt)(\.a|\.so[.0-9]*)?")
_FOR_THE_HOST_LINK = ("-Xcompiler", "-Xlinker", "--compiler-options", "--linker-options", "-Wl,")


def as_package(toolchain: Toolchain, answer: Any) -> Package:
    cxx = answer["languages"]["cxx"]
    languages = {"c": cxx, "cuda": cxx} | answer["languages"]
    common = {
        key: tuple(item for item in cxx[key] if all(item in usage[key] for usage in languages.values()))
        for key in ("include_roots", "defines")
    }
    by_language = []
    for language, usage in languages.items():
        roots, defines = (tuple(item for item in usage[key] if item not in common[key]) for key in common)
        flags, host_flags = _split(usage["flags"], cxx["flags"]) if language == "cuda" else (tuple(usage["flags"]), ())
        by_language.append(ForLanguage(language, roots, defines, flags, host_flags))
    # The build links the runtime itself, once.
    runtimes = [word for word in answer["link"] if toolchain.toolkit and _RUNTIME.fullmatch(word)]
    libraries = [library_file(toolchain.machine.watcher, path) for path in answer["object_files"]]
    libraries += _libraries(toolchain, [word for word in answer["link"] if word not in runtimes])
    if answer["link_depends"]:
        libraries.append(Library(reads=tuple(answer["link_depends"])))
    options = NVCC.read(map(Text, answer["device_link"]))
    if device_link := arguments_of(option for option in options if not option.name.startswith(_FOR_THE_HOST_LINK)):
        libraries.append(Library(device_link_flags=tuple(device_link)))
    return Package(
        version=answer["version"],
        include_roots=common["include_roots"],
        defines=common["defines"],
        libraries=tuple(libraries),
        by_language=tuple(part for part in by_language if any(part[1:])),
        least_std=max((*cxx["std"], *languages["cuda"]["std"]), default=""),
        least_c_std="".join(answer["languages"].get("c", {}).get("std", ())),
        interface_sources=tuple(answer["sources"]),
        uses_cuda=bool(runtimes),
        needs_shared_cudart=any(word == "-lcudart" or is_shared(word) for word in runtimes),
    )


def _split(cuda: list[str], cxx: list[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The CUDA compiler's flags, and the host compiler's: CMake has nvcc hand on those that C++ gets too."""
    own: list[str] = []
    host: list[str] = []
    for words in (arguments_of([option]) for option in NVCC.read(map(Text, cuda))):
        (host if all(word in cxx for word in words) else own).extend(words)
    return tuple(own), tuple(host)


def _libraries(toolchain: Toolchain, words: list[str]) -> list[Library]:
    """Each file by itself, so that its device code is found. But options such as --whole-archive keep their place."""
    options = [index for index, word in enumerate(words) if not word.startswith(("/", "-l"))]
    start, end = (options[0], options[-1] + 1) if options else (0, 0)
    runs = [*([word] for word in words[:start]), words[start:end], *([word] for word in words[end:])]
    libraries = [
        library_file(toolchain.machine.watcher, run[0])
        if len(run) == 1 and os.path.isabs(run[0])
        else from_arguments(toolchain, "", [], run).libraries[0]
        for run in filter(None, runs)
    ]
    # conda's libraries need its newer C++ library, which lies beside them.
    folders = dict.fromkeys(os.path.dirname(word) for word in words if os.path.isabs(word))
    in_conda = [folder for folder in folders if os.path.isdir(f"{os.path.dirname(folder)}/conda-meta")]
    return [*(Library(arguments=(f"-L{folder}",), run_paths=(folder,)) for folder in in_conda), *libraries]
