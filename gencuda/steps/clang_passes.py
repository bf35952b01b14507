"""Reads the commands that clang's driver would run for a CUDA source, and adapts them.

The driver alone would lose the headers that only a device pass reads, since all passes write one depfile. Nor can it
embed PTX without machine code, or give each pass its own precompiled header.
"""

import os

HOST, PRECOMPILED = "host", "precompiled"
_OF_ONE_COMPILE = ("-o", "-dependency-file", "-MT", "-main-file-name", "-fcuda-include-gpubinary")
_HOSTS_LAYOUT = "-mlong-double-128"
"""Without it, `long double` and `max_align_t` are smaller on the device. The driver cannot give it to those passes."""


def header_suffix(name: str) -> str:
    """Of the precompiled header for a pass, which is `host` or an arch such as `sm_80`."""
    return f".{name}.pch"


def _words(line: str) -> list[str]:
    """The driver quotes every word, and escapes with a backslash."""
    protected = line.replace("\\\\", "\0").replace('\\"', "\1").replace("\\$", "$")
    return [word.replace("\0", "\\").replace("\1", '"') for word in protected.split('"')[1::2]]


def _value(command: list[str], option: str) -> str:
    return command[command.index(option) + 1]


def _with_value(command: list[str], option: str, value: str) -> list[str]:
    at = command.index(option) + 1
    return [*command[:at], value, *command[at + 1 :]]


def _without(command: list[str], options: tuple[str, ...]) -> list[str]:
    return [word for before, word in zip(["", *command], command, strict=False) if not {before, word} & {*options}]


class Passes:
    """Files between the passes are named after `output`. Raises ValueError if the plan is not the usual one."""

    def __init__(self, printed: str, output: str) -> None:
        *device, self._fatbinary, host = (_words(line) for line in printed.split("\n") if line.startswith(' "'))
        if "--create" not in self._fatbinary or "-emit-obj" not in host:
            raise ValueError
        self._output = output
        compilers = ([*command[:-1], _HOSTS_LAYOUT, command[-1]] for command in device[::2])
        self._compilers = {_value(command, "-target-cpu"): command for command in compilers} | {HOST: host}
        self._assemblers = {_value(command, "--gpu-name"): command for command in device[1::2]}
        self.is_relocatable = "-fgpu-rdc" in host
        libraries = [device[0][at + 1] for at, word in enumerate(device[0]) if word == "-mlink-builtin-bitcode"]
        self.programs = [host[0], device[1][0], self._fatbinary[0], *libraries]

    @property
    def own_folders(self) -> tuple[str, ...]:
        """The toolkit's and clang's."""
        folders = (f"{os.path.dirname(self.programs[1])}/..", _value(self._compilers[HOST], "-resource-dir"))
        return tuple(f"{real}/" for real in map(os.path.realpath, folders) if real != "/usr")

    def file(self, name: str) -> str:
        return f"{self._output}.{name}"

    def asking_for_search_path(self) -> list[str]:
        words = _without(self._compilers[HOST][:-1], _OF_ONE_COMPILE)
        return [word for word in words if not word.startswith(("-cuid=", "-emit-obj"))]

    def compile(self, name: str, output: str, header: str = "") -> list[str]:
        """`header` is a forced include whose precompiled form takes its place."""
        command = _with_value(self._compilers[name], "-dependency-file", self.file(f"{name}.d"))
        command = _with_value(command, "-o", output)
        if name == HOST:
            command = _with_value(command, "-fcuda-include-gpubinary", self.file("fatbin"))
        if header:
            at = command.index(header)
            command[at - 1 : at + 1] = "-include-pch", header + header_suffix(name)
        return command

    def precompile(self, name: str) -> list[str]:
        """Without the headers' times, since receipts judge those by their contents."""
        command = _without(self.compile(name, self._output), ("-fcuda-include-gpubinary",))
        command[command.index("-emit-obj" if name == HOST else "-S")] = "-emit-pch"
        return [*command, "-fno-pch-timestamp", "-fpch-instantiate-templates"]

    def llvm_code(self, name: str, output: str, *, of_precompiled: bool) -> list[str]:
        """Unoptimised, of the source or else of its precompiled form."""
        command = [word for word in _with_value(self._compilers[name], "-o", output) if word != "-S"]
        *command, source = _with_value(command, "-dependency-file", os.devnull)
        command += ["-w", "-emit-llvm", "-disable-llvm-passes"]
        return [*command, "-include-pch", self._output, os.devnull] if of_precompiled else [*command, source]

    def _ptxas_flags(self, name: str) -> list[str]:
        """ptxas warns of a second level, so only the last is kept."""
        ptx = _value(self._compilers[name], "-o")
        flags = [word for word in _without(self._assemblers[name][1:], ("--gpu-name", "--output-file")) if word != ptx]
        levels = [flag for flag in flags if flag.startswith(("-O", "--opt-level="))]
        return [*(flag for flag in flags if flag not in levels), *levels[-1:]]

    def assemble(self, name: str, output: str) -> list[str]:
        ptxas = self._assemblers[name][0]
        return [ptxas, *self._ptxas_flags(name), "-arch", name, self.file(f"{name}.ptx"), "-o", output]

    def pack(self, images: list[str], output: str) -> list[str]:
        """`images` are named as `sm_80` or `compute_80`."""
        command = [word for word in _with_value(self._fatbinary, "--create", output) if not word.startswith("--image")]
        # The driver needs these when it assembles the PTX.
        for_ptx = [
            flag for flag in self._ptxas_flags(next(iter(self._assemblers))) if flag not in ("-m64", "-O3", "-v")
        ]
        command.append("--cmdline=" + " ".join("--compile-only" if flag == "-c" else flag for flag in for_ptx))
        for form, _, arch in (image.partition("_") for image in images):
            kind, ending = ("elf", "cubin") if form == "sm" else ("ptx", "ptx")
            command.append(f"--image3=kind={kind},sm={arch},file={self.file(f'sm_{arch}.{ending}')}")
        return command
