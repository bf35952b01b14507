"""Gives one kernel's SASS or PTX as text."""

import glob
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator

from gencuda.device import elf
from gencuda.device.kernels import Kernel
from gencuda.errors import ToolError
from gencuda.packages.python.environment import site_folders

_ADDRESS = re.compile(r"^\s*/\*[0-9a-f]{4,}\*/ *", re.MULTILINE)
_LABEL = re.compile(r"\.L_x_[0-9]+|\$L__\w+")


def code_of(kernel: Kernel, toolkit_programs: str) -> str:
    if kernel.image.kind == "ptx":
        return bytes(kernel.code).decode(errors="replace") + "\n"
    cubin = kernel.image.data
    index = [symbol.name for symbol in elf.symbols(cubin, elf.sections(cubin))].index(kernel.symbol.encode())
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(cubin)
        file.flush()
        command = [_disassembler(toolkit_programs), "--print-code", "--cuda-function-index", str(index), file.name]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise ToolError(f"{command[0]} failed: {done.stderr.strip()}", hint="it may be older than the toolkit")
    _, _, from_its_label = done.stdout.partition(f".text.{kernel.symbol}:\n")
    instructions, _, _ = from_its_label.partition("//-----")
    return instructions.rstrip() + "\n" + "".join(_constant_lines(kernel.constants))


def _constant_lines(constants: memoryview) -> Iterator[str]:
    for offset in range(0, len(constants), 4):
        yield f"// c[0x2][{offset:#x}] = {int.from_bytes(constants[offset : offset + 4], 'little'):#010x}\n"


def comparable(code: str) -> list[str]:
    """Returns the lines without addresses, and with labels numbered afresh, since any edit shifts both."""
    numbers: dict[str, int] = {}
    code = _ADDRESS.sub("    ", code)
    return _LABEL.sub(lambda label: f".L{numbers.setdefault(label[0], len(numbers))}", code).splitlines()


def _disassembler(toolkit_programs: str) -> str:
    wheels = (folder for site in site_folders() for folder in glob.glob(f"{glob.escape(site)}/nvidia/*/bin"))
    folders = filter(None, [toolkit_programs, os.environ.get("PATH"), *wheels])
    if found := shutil.which("nvdisasm", path=os.pathsep.join(folders)):
        return found
    hint = "run `pip install nvidia-cuda-nvdisasm` beside gencuda, or install conda-forge's cuda-nvdisasm"
    raise ToolError("showing SASS needs nvdisasm, which is neither in the toolkit nor on PATH", hint=hint)
