"""PyTorch, as its own files describe it."""

import os
import re

from gencuda.disk.files import read
from gencuda.disk.watch import Watcher
from gencuda.errors import Notice
from gencuda.manifest.versions import numbers
from gencuda.packages.libraries import Library, library_file
from gencuda.packages.provider import ForLanguage, Missing, Package, Query
from gencuda.packages.python.environment import package_folder
from gencuda.toolchain.toolchain import Toolchain

_NO_HALF_OPERATORS = (
    *("__CUDA_NO_HALF_OPERATORS__", "__CUDA_NO_HALF_CONVERSIONS__"),
    *("__CUDA_NO_HALF2_OPERATORS__", "__CUDA_NO_BFLOAT16_CONVERSIONS__"),
)
EXTENSION_MACRO = "TORCH_EXTENSION_NAME"
_FIRST_STABLE = _FIRST_WITH_PYBIND11_3 = (2, 9)
_PYBIND11_ABI = re.compile(rb"__pybind11_internals_v[0-9]+(?:_sim_gil)?(_[a-z]+)(_[a-z]+)(_cxxabi[0-9]+)")
_SLOW_HEADERS = ("torch/extension.h", "torch/torch.h", "torch/all.h", "torch/python.h")
_INSTEAD = (
    "keep it in a .cpp file, and give the CUDA source plain pointers or narrow headers such as ATen/core/Tensor.h"
)
_NAMED_ARCHES = {
    "kepler": "3.5+PTX",
    "kepler+tesla": "3.7",
    "maxwell": "5.0 5.2+PTX",
    "maxwell+tegra": "5.3",
    "pascal": "6.0 6.1+PTX",
    "volta": "7.0+PTX",
    "volta+tegra": "7.2",
    "turing": "7.5+PTX",
    "ampere": "8.0 8.6+PTX",
    "ampere+tegra": "8.7",
    "ada": "8.9+PTX",
    "hopper": "9.0+PTX",
    "blackwell": "10.0 10.3 12.0 12.1+PTX",
    "blackwell+tegra": "11.0",
}


def arches_of_torch_list(value: str) -> str:
    """`TORCH_CUDA_ARCH_LIST` as `arches` takes it."""
    return " ".join(_NAMED_ARCHES.get(word.lower(), word) for word in re.split(r"[,;\s]+", value))


def installed_torch(watcher: Watcher) -> tuple[str, str]:
    """Returns torch's own version and its CUDA's. Either is empty if there is none."""
    if not (folder := package_folder(watcher, "torch")) or not watcher.file(f"{folder}/version.py"):
        return "", ""
    text = os.fsdecode(read(f"{folder}/version.py"))
    values = dict(re.findall(r"""^(\w+)(?::[^=\n]*)? = ['"](.*)['"]""", text, re.MULTILINE))
    return values.get("__version__", ""), values.get("cuda", "")


def describe_torch(toolchain: Toolchain, folder: str, query: Query) -> Package | Missing:
    watcher = toolchain.machine.watcher
    config, core = f"{folder}/share/cmake/Torch/TorchConfig.cmake", f"{folder}/lib/libc10.so"
    if lacking := next((path for path in (f"{folder}/version.py", config, core) if not watcher.file(path)), None):
        return Missing("install it again", f"lacks {lacking}")
    version, cuda = installed_torch(watcher)
    defines = [f"_GLIBCXX_USE_CXX11_ABI={int(b'__cxx11' in read(core))}", "TORCH_API_INCLUDE_EXTENSION_H"]
    if query.stable:
        target = numbers(query.stable)[:2]
        if not _FIRST_STABLE <= target <= numbers(version)[:2]:
            hint = "`stable` takes a version from 2.9 up to that of the installed torch"
            return Missing(hint, f"is version {version}, which has no stable ABI {query.stable}")
        defines.append(f"TORCH_TARGET_VERSION=0x{target[0]:02x}{target[1]:02x}000000000000")
    elif numbers(version)[:2] < _FIRST_WITH_PYBIND11_3:
        defines += _pybind11_abi(f"{folder}/lib/libtorch_python.so", watcher)
    standard = re.search(rb"(?:CXX_STANDARD\s+|cxx_std_)([0-9]+)", read(config))
    half = () if query.half_operators else _NO_HALF_OPERATORS
    return Package(
        version=version.partition("+")[0],
        include_roots=(f"{folder}/include", f"{folder}/include/torch/csrc/api/include"),
        defines=tuple(defines),
        flags=_library_headers(toolchain, folder) if cuda else (),
        libraries=_libraries(toolchain, folder, is_stable=bool(query.stable)),
        by_language=(ForLanguage("cuda", defines=half, flags=("--expt-relaxed-constexpr",)),),
        least_std=standard[1].decode() if standard else "17",
        needs_shared_cudart=bool(cuda),
        module_macro=EXTENSION_MACRO,
        stable_since=query.stable,
        cuda_objection=_objection(toolchain, version, cuda, query),
        slow_headers=_SLOW_HEADERS,
        instead_of_slow_headers=_INSTEAD,
    )


def _pybind11_abi(library: str, watcher: Watcher) -> list[str]:
    """pybind11 2 shares its types only with modules that name the same compiler, so an extension names torch's."""
    found = _PYBIND11_ABI.search(read(library)) if watcher.file(library) else None
    values = zip(("COMPILER_TYPE", "STDLIB", "BUILD_ABI"), found.groups() if found else (), strict=False)
    return [f'PYBIND11_{name}="{value.decode()}"' for name, value in values]


def _libraries(toolchain: Toolchain, folder: str, *, is_stable: bool) -> tuple[Library, ...]:
    """Some register operators as they load, and so must stay even if no symbol is taken from them."""

    def files(*names: str) -> list[Library]:
        paths = (f"{folder}/lib/lib{name}.so" for name in names)
        return [library_file(toolchain.machine.watcher, path) for path in paths if os.path.exists(path)]

    # A weak reference does not keep a library either, and that is how one source serves torch with and without CUDA.
    always = (
        files("torch_cpu", "torch_cuda") if is_stable else files("c10", "torch", "torch_cpu", "c10_cuda", "torch_cuda")
    )
    return (
        *(Library(arguments=("-Wl,--push-state,--no-as-needed",)), *always),
        *(Library(arguments=("-Wl,--as-needed",)), *([] if is_stable else files("torch_python"))),
        Library(arguments=("-Wl,--pop-state",)),
    )


def _library_headers(toolchain: Toolchain, folder: str) -> tuple[str, ...]:
    """torch's CUDA headers include cuBLAS's. Those of the wheels serve, but must not hide any of the toolkit's."""
    watcher, toolkit = toolchain.machine.watcher, toolchain.toolkit
    if not toolkit or any(watcher.file(f"{root}/cublas_v2.h") for root in toolkit.include_roots):
        return ()
    wheels = f"{os.path.dirname(folder)}/nvidia"
    roots = filter(os.path.isdir, (f"{wheels}/{name}/include" for name in watcher.listing(wheels).folders))
    return tuple(word for root in roots for word in ("-idirafter", root))


def _objection(toolchain: Toolchain, version: str, cuda: str, query: Query) -> Notice | None:
    if not (toolkit := toolchain.toolkit) or (query.stable and not cuda):
        return None
    if not cuda:
        message = f"torch {version} has no CUDA, so its CUDA headers, such as c10/cuda/CUDAStream.h, do not compile"
        return Notice("note", message, hint="to use them, install a CUDA build of torch")
    message = f"torch {version} is built for CUDA {cuda}, and {toolkit.nvcc} is CUDA {toolkit.version}"
    hint = f"point CUDA_HOME at a CUDA {cuda} toolkit, or install a torch that is built for CUDA {toolkit.major}"
    if toolkit.major != numbers(cuda)[0]:
        return Notice("error", message, hint=hint)
    if numbers(toolkit.version)[:2] > numbers(cuda):
        hint = f"if the import fails on a missing CUDA symbol, point CUDA_HOME at a CUDA {cuda} toolkit"
        return Notice("warning", f"{message}; the extension will run on torch's older runtime", hint=hint)
    return None
