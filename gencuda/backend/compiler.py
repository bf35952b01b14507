"""Gets nvcc from NVIDIA's wheels for a machine that has no toolkit."""

import os

from gencuda.disk.watch import Watcher
from gencuda.manifest.request import Request
from gencuda.manifest.versions import numbers
from gencuda.packages.python.environment import installed_version
from gencuda.packages.python.torch import installed_torch
from gencuda.toolchain.machine import Machine
from gencuda.toolchain.spec import Spec
from gencuda.toolchain.toolchain import Toolchain
from gencuda.toolchain.toolkit import wheel_folders

_FIRST_WITH_NVCC = (13, 0)
_DISTRIBUTIONS = ("nvidia-cuda-nvcc", "nvidia-nvvm", "nvidia-cuda-crt", "nvidia-cuda-runtime", "nvidia-cuda-cccl")


def _toolchain(request: Request) -> Toolchain:
    return Toolchain(Machine(Watcher()), request, lambda _: None, Spec())


def wheels_needed(request: Request) -> list[str]:
    toolchain = _toolchain(request)
    if toolchain.cuda_mode == "off" or toolchain.nvcc:
        return []
    # A CUDA build of torch pins the same wheels, so any other release would conflict with it.
    major, minor = max(numbers(installed_torch(Watcher())[1])[:2], _FIRST_WITH_NVCC)
    pinned = installed_version("cuda-toolkit")
    release = pinned if numbers(pinned)[:2] == (major, minor) else f"{major}.{minor}.*"
    # In some releases the extra `nvcc` leaves the versions of NVVM and the runtime's headers open.
    return [f"cuda-toolkit[nvcc,nvvm,crt,cudart,cccl]=={release}"]


def with_lasting_nvcc(request: Request) -> Request:
    """If nvcc comes from a wheel, its environment may be gone by the next build, and so a copy is used."""
    nvcc = _toolchain(request).nvcc or ""
    if not (folder := next((folder for folder in wheel_folders() if nvcc.startswith(f"{folder}/")), None)):
        return request
    from gencuda.backend.keeping import keep

    return request._replace(nvcc=f"{keep(_DISTRIBUTIONS)}/{os.path.relpath(nvcc, os.path.dirname(folder))}")
