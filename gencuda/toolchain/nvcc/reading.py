"""Reads an nvcc command that another build tool wrote."""

import re
import shlex
from collections.abc import Iterator, Sequence

from gencuda.toolchain.interface import CudaCommand
from gencuda.toolchain.machine import Machine
from gencuda.toolchain.nvcc.host_flags import is_adjusted
from gencuda.toolchain.toolkit import Toolkit

_UNLISTED = ("-Xcudafe", "-Xcicc", "-Xfatbin", "--fatbin-options")
"""They take a value, and `--help` may leave them out."""
_WITHOUT_EFFECT = {
    *("-c", "-o", "-x", "-dw", "-MD", "-MMD", "-MF", "-MT", "-MP", "-ccbin", "-t", "-L", "-l", "-cudart", "-m"),
    *("-forward-unknown-to-host-compiler", "-forward-unknown-to-host-linker", "-forward-unknown-opts"),
    *("-frandom-seed", "-objtemp", "-m64", "-dlink", "-shared"),
}
"""On the code in a compile's output."""
_FORMS = {"-ptx": "ptx", "-cubin": "cubin", "-fatbin": "fatbin", "-optix-ir": "optixir"}
_LIST_ITEM = re.compile(r'(?:\\.|"[^"]*"|[^,])+')
_ATTACHED = re.compile(r"(-[DUILl]|-[Ot](?=[0-9]))(.+)", re.DOTALL)


class CommandReader:
    def __init__(self, machine: Machine, toolkit: Toolkit) -> None:
        self._machine, self._toolkit = machine, toolkit
        manual = machine.run([toolkit.nvcc, "--help"]).stdout
        self._short = {name: name for name in _UNLISTED}
        self._take_a_value = set(_UNLISTED)
        for long, value, short in re.findall(r"^(--[\w-]+) *([<{][^(]*)?\((-[\w-]+)\)", manual, re.MULTILINE):
            self._short |= {long: short, short: short}
            self._take_a_value.update([short] if value else [])

    def _options(self, arguments: Sequence[str]) -> Iterator[tuple[str, str, tuple[str, ...]]]:
        """Lists each option's short name, value and words. The name is empty for one that goes to the host."""
        words = iter(arguments)
        for word in words:
            name, equals, value = word.partition("=")
            if short := self._short.get(name):
                following = (next(words, ""),) if short in self._take_a_value and not equals else ()
                yield short, following[0] if following else value, (word, *following)
            elif found := _ATTACHED.fullmatch(word):
                yield found[1], found[2], (word,)
            else:
                yield name if self._is_nvccs_own(word) else "", "", (word,)

    def _is_nvccs_own(self, word: str) -> bool:
        """Asks nvcc whether it knows an option, since its manual does not list them all."""
        probe = (self._toolkit.nvcc, word, "--dryrun", "-c", "probe.cu")
        return word.startswith("-") and "Unknown option" not in self._machine.ask_once(probe).stderr

    def read(self, arguments: Sequence[str]) -> CudaCommand:
        """Reads a command's arguments, which are given without the compiler and its inputs."""
        command, arch, codes = CudaCommand(), "", list[str]()
        for name, value, words in self._options(arguments):
            if name in ("-D", "-include"):  # As the host compiler gets it: see `spelling.py`.
                for item in _LIST_ITEM.findall(value):
                    command.host += (name, re.sub(r"\\([\\$`])", r"\1", re.sub(r'\\([\\,"])', r"\1", item)))
            elif name in ("-U", "-I", "-isystem"):
                command.host += (word for item in value.split(",") for word in (name, item))
            elif name in ("-O", "-g", "-std"):
                command.host.append(f"-std={value}" if name == "-std" else name + value)
            elif name in ("-Xcompiler", "") and any(map(is_adjusted, forwarded(value) if name else words)):
                command.own.append(words if name else ("-Xcompiler", *words))
            elif name in ("-Xcompiler", "-Xptxas"):
                (command.host if name == "-Xcompiler" else command.ptxas).extend(forwarded(value))
            elif name == "-gencode":
                virtual, _, code = value.removeprefix("arch=").partition(",code=")
                _add_code(command, virtual, re.findall(r"\w+", code))
            elif name in ("-arch", "-code"):
                arch, codes = (value, codes) if name == "-arch" else (arch, codes + re.findall(r"\w+", value))
            elif name in ("-rdc", "-dc", "-dlto"):
                command.rdc, command.lto = value != "false", command.lto or name == "-dlto"
            elif name in _FORMS:
                command.form = _FORMS[name]
            elif not name:
                command.host += words
            elif name not in _WITHOUT_EFFECT:
                command.own.append(words)
        if "_" in arch:
            virtual = arch.replace("sm_", "compute_")
            _add_code(command, virtual, codes or [arch, virtual])
        else:
            command.arch_keyword = arch
        return command


def _add_code(command: CudaCommand, virtual: str, codes: list[str]) -> None:
    for kind, _, arch in (code.partition("_") for code in codes):
        command.lto |= kind == "lto"
        command.code.add(("PTX" if kind == "compute" else "SASS", arch, virtual.partition("_")[2]))


def forwarded(value: str) -> list[str]:
    """nvcc splits at commas outside quotes, and a shell splits what is left."""
    items = _LIST_ITEM.findall(value)
    line = " ".join(re.sub(r'\\(.)|"', r"\1", item) for item in items)
    try:
        return shlex.split(line)
    except ValueError:
        return [line]
