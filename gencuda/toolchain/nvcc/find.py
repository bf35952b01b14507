"""Finds nvcc."""

import filecmp
import os
import shutil
from collections.abc import Sequence

from gencuda.errors import Notice, Report, ToolError
from gencuda.toolchain.machine import Machine
from gencuda.toolchain.toolkit import wheel_folders

HOW_TO_GET_NVCC = (
    "install the CUDA toolkit, or gencuda's `cuda` extra (pip install '.[cuda]' in its clone); "
    "or point --nvcc, CUDACXX or CUDA_HOME at one"
)
_DEFAULT_NVCC = "/usr/local/cuda/bin/nvcc"
_USE_THE_LAUNCHER = "pass --launcher sccache, which uses it only where it gives right results"


def find_nvcc(machine: Machine, named: Sequence[tuple[str, str | None]], report: Report) -> str | None:
    """`named` holds each who may have named one explicitly, and the name."""
    nvcc = _named_nvcc(machine, named) or machine.which("nvcc", _off_the_path())
    return _past_lone_link(_past_sccache(machine, nvcc, report)) if nvcc else None


def _named_nvcc(machine: Machine, named: Sequence[tuple[str, str | None]]) -> str | None:
    candidates = [(source, name, "") for source, name in named]
    candidates += [(name, machine.getenv(name), "/bin/nvcc") for name in ("CUDA_PATH", "CUDA_HOME")]
    for source, value, suffix in candidates:
        if value:
            found = machine.which(value + suffix)
            if not found:
                hint = "write nvcc, clang, or the path of one" if source == "--cuda-compiler" else HOW_TO_GET_NVCC
                raise ToolError(f"{source} is '{value}', but there is no program {value}{suffix}", hint=hint)
            return found
    return None


def _off_the_path() -> list[str]:
    return [*(f"{folder}/cu13/bin/nvcc" for folder in wheel_folders()), _DEFAULT_NVCC]


def _past_lone_link(nvcc: str) -> str:
    """nvcc looks for its toolkit beside the name that it was called by."""
    real = os.path.realpath(nvcc)
    is_lone = os.path.islink(nvcc) and not os.path.exists(f"{nvcc}.profile")
    return real if is_lone and os.path.basename(real) == "nvcc" else nvcc


def is_sccache(machine: Machine, program: str) -> bool:
    """Under a compiler's name: by a symlink, or by the hard link that its manual recommends."""
    if os.path.basename(os.path.realpath(program)).startswith("sccache"):
        return True
    sccache = shutil.which("sccache", path=f"{os.path.dirname(program)}{os.pathsep}{machine.getenv('PATH') or ''}")
    return bool(sccache and filecmp.cmp(program, sccache))


def _past_sccache(machine: Machine, nvcc: str, report: Report) -> str:
    """The nvcc that sccache would run. Some versions of it return stale objects, and others fail on a newer nvcc."""
    if not is_sccache(machine, nvcc):
        if _is_script_around_sccache(nvcc):
            message = f"{nvcc} runs sccache, which can return stale CUDA objects, and fails on some toolkits"
            report(Notice("warning", message, hint=f"name the real nvcc with --nvcc, and {_USE_THE_LAUNCHER}"))
        return nvcc
    on_path = [
        os.path.abspath(f"{folder}/nvcc") for folder in (machine.getenv("PATH") or "").split(os.pathsep) if folder
    ]
    for other in filter(machine.which, (*on_path, *_off_the_path())):
        # A link to ccache would run sccache's in its turn.
        if not is_sccache(machine, other) and os.path.basename(os.path.realpath(other)) != "ccache":
            report(Notice("note", f"{nvcc} is sccache, so {other} is used in its place", hint=_USE_THE_LAUNCHER))
            return other
    raise ToolError(f"{nvcc} is sccache, and no real nvcc was found", hint=HOW_TO_GET_NVCC)


def _is_script_around_sccache(program: str) -> bool:
    if not os.access(program, os.R_OK):
        return False
    with open(program, "rb") as file:
        start = file.read(4096)
    commands = (line for line in start.splitlines() if not line.lstrip().startswith(b"#"))
    words = (word.strip(b"\"'") for line in commands for word in line.split())
    return start.startswith(b"#!") and any(os.path.basename(word) == b"sccache" for word in words)
