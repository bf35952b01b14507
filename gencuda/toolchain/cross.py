"""Tells the tools and files of this machine from those of a cross build."""

import re
import sys

from gencuda.device import elf
from gencuda.toolchain.machine import Machine
from gencuda.toolchain.spec import Spec, platform_name


def triple_of(machine: Machine, compiler: str) -> str:
    """Returns what the compiler builds for, such as `aarch64-linux-gnu`; empty if it does not say."""
    answer = machine.ask_once((compiler, "-dumpmachine")).stdout.strip()
    return answer if re.fullmatch(r"\w+(-[\w.]+)+", answer) else ""


def cpu_of(triple: str) -> str:
    return platform_name(triple.partition("-")[0]).replace("powerpc", "ppc")


def is_for_another_cpu(triple: str) -> bool:
    return bool(triple) and cpu_of(triple) != Spec().cpu


def is_for_this_machine(path: str) -> bool:
    """Whether it is an object, a library or an archive for the processor that gencuda runs on."""
    processor = _processor_of(path)
    return bool(processor) and processor == _processor_of(sys.executable)


def _processor_of(path: str) -> bytes:
    """Returns the word size and the machine number in its first ELF header; empty if it has none."""
    try:
        return next((bytes(part[4:5]) + bytes(part[18:20]) for _, part in elf.objects_in(elf.mapped(path))), b"")
    except (OSError, ValueError, elf.DamagedError):
        return b""
