"""Chooses the folder in which `load` builds."""

import functools
import glob
import os
import re
import sys

from gencuda.actions.traces import digest
from gencuda.cache.folder import LOADS_FOLDER
from gencuda.cache.settings import LOCATION_VARIABLE, Settings, checked_location
from gencuda.disk.files import PACKAGE_FOLDER, read
from gencuda.errors import UsageError


def cache_settings() -> Settings:
    try:
        return Settings(checked_location(os.environ.get(LOCATION_VARIABLE, "")))
    except ValueError as error:
        raise UsageError(str(error)) from None


@functools.cache
def _gpu_models() -> list[str]:
    """Machines with different GPUs may share a home folder. The driver itself would take too long to ask."""
    return sorted({os.fsdecode(read(path)) for path in glob.glob("/sys/bus/pci/drivers/nvidia/*/device")})


def folder_for(name: str, arguments: str, arches: list[object]) -> str:
    """Returns the folder for these arguments. It depends on this machine's GPUs only if a module's arches do."""
    from_shell = os.environ.get("CUDA_ARCHS") or os.environ.get("TORCH_CUDA_ARCH_LIST")
    chosen = [str(own or from_shell or "auto") for own in arches]
    if any(re.search("(?i)auto|native", text) for text in chosen):
        models, visible = _gpu_models(), os.environ.get("CUDA_VISIBLE_DEVICES")
        # Ranks that each see another GPU of one kind must share a folder.
        chosen.append(repr([models, visible if models[1:] else visible in ("", "-1")]))
    key = digest(arguments, sys.prefix, sys.version, PACKAGE_FOLDER, *chosen)
    return f"{cache_settings().folder}/{LOADS_FOLDER}/{name}-{key[:16]}"
