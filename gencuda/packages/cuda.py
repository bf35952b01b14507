"""The `cuda::` libraries: in the toolkit, in NVIDIA's wheels, or installed with the system's."""

import os
import re
from collections.abc import Iterator

from gencuda.errors import ManifestError, Notice, Text, ToolError, suggest
from gencuda.packages.libraries import Library, files_of, is_shared, library_file
from gencuda.packages.nvidia import catalogue
from gencuda.packages.nvidia.majors import needed_libraries_of, other_major
from gencuda.packages.nvidia.places import Place, places
from gencuda.packages.provider import Missing, Package
from gencuda.packages.stubs import driver_stub_path
from gencuda.toolchain.toolchain import Toolchain

_SYSTEM_LIBRARIES = ("-ldl", "-lrt", "-lpthread")


def require(toolchain: Toolchain, name: Text) -> Package:
    """The library, followed by those that it needs."""
    # Every user of CUDA gets the runtime. Lacking a toolkit is an error later, unless the target is built from stubs.
    if not toolchain.toolkit or name.value == "runtime":
        return Package()
    if name.value in ("cudart", "cudart_static"):
        hint = "write cuda::runtime, and choose with cudart: static or shared"
        raise ManifestError(f"'cuda::{name.value}' could link a second runtime", name.position, hint)
    return _require(toolchain, name)


def find(toolchain: Toolchain, name: str) -> Package | Missing:
    """For `cuda::NAME` under `packages`, where it may be optional."""
    if not toolchain.toolkit:
        return Missing(f"it needs CUDA, and {toolchain.why_no_cuda}")
    try:
        package = require(toolchain, Text(name.removeprefix("cuda::")))
    except ToolError as error:
        return Missing(error.notices[0].hint)
    return package._replace(version=toolchain.toolkit.version, uses_cuda=True)


def _require(toolchain: Toolchain, name: Text) -> Package:
    toolkit, stem = toolchain.require_toolkit(), catalogue.ALIASES.get(name.value, name.value)
    package = _find(toolchain, stem)
    if isinstance(package, Missing):
        message = f"CUDA {toolkit.version} at {toolkit.root} has no library '{name.value}'"
        message += f" for {toolchain.platform}" if toolchain.is_cross else ""
        raise ToolError(message, name.position, package.hint)
    libraries = list(package.libraries)
    for spellings in _needs(stem, package.libraries[0].file):
        answers = [_find(toolchain, spelling) for spelling in spellings]
        if found := next((answer for answer in answers if isinstance(answer, Package)), None):
            libraries += found.libraries
        elif isinstance(answers[0], Missing):
            message = (
                f"'cuda::{name.value}' needs the library '{spellings[0]}', which CUDA {toolkit.version} lacks here"
            )
            toolchain.report(Notice("warning", message, name.position, answers[0].hint))
    if "_static" in stem:
        libraries.append(Library(arguments=("-lstdc++", "-lm", *_SYSTEM_LIBRARIES)))
    return package._replace(libraries=tuple(libraries))


def _needs(name: str, path: str) -> list[list[str]]:
    """Each by all the names that it has had."""
    if not is_shared(path):
        return catalogue.needs_of_archive(name)
    # The linker finds those beside it by itself. The HPC SDK keeps nvJitLink apart from cuSPARSE.
    apart = [file for file in needed_libraries_of(path) if not os.path.exists(f"{os.path.dirname(path)}/{file}")]
    names = (file.removeprefix("lib").partition(".so")[0] for file in apart)
    return [[name] for name in names if name != "cudart" and catalogue.is_in_toolkit(name)]


def _find(toolchain: Toolchain, name: str) -> Package | Missing:
    if name == "driver":
        return Package(libraries=(Library(driver_stub_path(toolchain)),))
    if name == "nvtx3":  # Headers alone, which load a profiler's library themselves.
        return Package(libraries=(Library(arguments=("-ldl",)),))
    passed_over = []
    for place, path in _candidates(toolchain, name):
        if not toolchain.may_link(path):
            passed_over.append(f"{path} is for this machine")
        elif major := other_major(toolchain, place, path):
            passed_over.append(f"{path} is for CUDA {major}")
        else:
            library = library_file(toolchain.machine.watcher, path)
            return Package(include_roots=_headers(toolchain, name, place), libraries=(library,))
    return Missing("; ".join([*passed_over[:1], _how_to_get(toolchain, name)]))


def _candidates(toolchain: Toolchain, name: str) -> Iterator[tuple[Place, str]]:
    watcher = toolchain.machine.watcher
    if name.startswith("nvidia-ml"):
        # NVML comes with the driver, and the toolkit has a stub of it.
        suffix = ".a" if name.endswith("_static") else ".so"
        for folder in toolchain.require_toolkit().library_folders:
            stubs = files_of(watcher, "nvidia-ml", f"{folder}/stubs")
            yield from ((Place(folder), path) for path in stubs if path.endswith(suffix))
    for place in places(toolchain):
        yield from ((place, path) for path in files_of(watcher, name, place.libraries))


def _headers(toolchain: Toolchain, name: str, place: Place) -> tuple[str, ...]:
    toolkit, watcher = toolchain.require_toolkit(), toolchain.machine.watcher
    roots = [place.headers]
    if name.startswith("nvidia-ml"):  # Its wheel has the header alone.
        roots = [*toolkit.include_roots, *(other.headers for other in places(toolchain))]
        roots = [root for root in roots if root and "nvml.h" in watcher.listing(root).files]
    return tuple(root for root in roots[:1] if root and root not in toolkit.include_roots)


def _how_to_get(toolchain: Toolchain, name: str) -> str:
    if toolchain.is_cross:
        return (
            f"install NVIDIA's cross packages, which fill a folder in {toolchain.require_toolkit().root}/targets; "
            "or put the wheels for that processor on PYTHONPATH, with `pip install --platform ... --target DIR`"
        )
    if packages := catalogue.packages_with(name, toolchain.require_toolkit()):
        return packages
    folders = (place.libraries for place in places(toolchain) if not place.is_system)
    files = [file for folder in folders for file in toolchain.machine.watcher.listing(folder).files]
    present = (found[1] for file in files if (found := re.match(r"lib(\w+)\.(so|a)", file)))
    names = {"runtime", *catalogue.names(), *present}
    return f"add it to the toolkit or install NVIDIA's wheel of it; otherwise, {suggest(name, names)}"


def runtime(toolchain: Toolchain, cudart: str, is_device_linked: bool) -> list[Library]:
    names = ["cudadevrt"] if is_device_linked else []
    names += {"static": ["cudart_static"], "shared": ["cudart"], "none": []}[cudart]
    libraries = [_require(toolchain, Text(name)).libraries[0] for name in names]
    return [*libraries, Library(arguments=_SYSTEM_LIBRARIES)] if cudart == "static" else libraries
