"""Says what is known of nvcc's flags even where no toolkit is installed."""

import re
from collections.abc import Sequence

from gencuda.errors import Text
from gencuda.manifest.blocks import Texts
from gencuda.toolchain.nvcc import host_flags
from gencuda.toolchain.nvcc.spelling import nvcc_forward
from gencuda.toolchain.options import GCC, Option, in_place_of

_OPTIONS_BY_KEY = {
    "arches": ("-arch", "--gpu-architecture", "-gencode", "--generate-code", "-code", "--gpu-code"),
    "rdc": ("-rdc", "--relocatable-device-code", "-dc", "--device-c"),
    "lto": ("-dlto", "--dlink-time-opt"),
    "cudart": ("-cudart", "--cudart"),
    "--host-compiler": ("-ccbin", "--compiler-bindir"),
}
_MAKING_DEVICE_CODE = ("-ptx", "--ptx", "-cubin", "--cubin", "-fatbin", "--fatbin", "-optix-ir", "--optix-ir")
_MAKING_NO_OBJECT = (
    *("-cuda", "--cuda", "-ltoir", "--ltoir", "-E", "--preprocess", "-dlink", "--device-link", "-link", "--link"),
    *("-lib", "--lib", "-run", "--run", "-dryrun", "--dryrun", "-clean", "--clean-targets", "-h", "--help"),
    *("-V", "--version", "-code-ls", "--list-gpu-code", "-arch-ls", "--list-gpu-arch"),
)


def profile_flags(profile: str) -> str:
    return {"debug": "-G", "profile": "-lineinfo"}.get(profile, "")


def bypassed_key(flag: str) -> str | None:
    """Returns the key or option to use instead of a flag that a link would have to know of."""
    return next((key for key, options in _OPTIONS_BY_KEY.items() if flag.partition("=")[0] in options), None)


def objection(flag: str) -> str:
    """Says why no compile can have this flag. It is empty if one can."""
    if flag in _MAKING_DEVICE_CODE:
        return f"chooses what nvcc writes, which a target's type does; use type: {flag.replace('-', '')}"
    return "makes nvcc do something other than compile" if flag in _MAKING_NO_OBJECT else ""


def allows_lto(flags: Texts) -> bool:
    return not any(flag.value in ("-G", "--device-debug") for flag in flags)


def by_tool(options: Sequence[Option]) -> dict[str, Texts]:
    """Puts what nvcc would only hand on with that tool's flags, where a manifest's can override it."""
    flags: dict[str, Texts] = {"cuda": (), "host": (), "ptxas": ()}
    for option in options:
        first, value = option.words[0], option.value or ""
        is_plain = value and not re.search(r"""["'\\$`]""", value)
        if is_plain and (tool := {"-Xcompiler": "host", "-Xptxas": "ptxas"}.get(option.name)):
            flags[tool] += in_place_of(first, value.replace(",", " ").split())
        elif is_plain and option.name in ("-I", "-isystem"):
            flags["host"] += in_place_of(first, (word for item in value.split(",") for word in (option.name, item)))
        elif option.name == "-O" and value.isdigit():
            flags["host"] += in_place_of(first, [f"-O{value}"])
        elif option.name != "-ccbin":  # That one has already chosen the host compiler.
            flags["cuda"] += option.words
    return flags


def flags_for_users(defines: Sequence[str], host: Sequence[str], ptxas: Sequence[str]) -> list[str]:
    """Returns the flags for a CUDA source outside the build, spelled as for one inside it."""
    options = list(GCC.read(map(Text, host)))
    standards = [name for option in options if (name := host_flags.cxx_standard(option))]
    folders = (word for option in options if option.name in ("-I", "-isystem") for word in option.words)
    return [
        *host_flags.macro_arguments(tuple(map(Text, defines)), (), options),
        *nvcc_forward("-Xcompiler", (word.value for word in folders)),
        *(host_flags.standard_arguments(standards[-1]) if standards else ()),
        *host_flags.other_arguments(options),
        *nvcc_forward("-Xptxas", ptxas),
    ]
