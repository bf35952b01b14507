"""Which of a compile's nvcc options a device link needs too.

The classes follow what each option changes in `nvcc -dlink --dryrun`. Two are left out on purpose: `-Werror`, which
would fail on nvlink's warning about any recursion, and `--threads`, which changes no result.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from gencuda.errors import Text
from gencuda.manifest.blocks import Texts
from gencuda.toolchain.nvcc.spelling import nvcc_forward
from gencuda.toolchain.options import Syntax


class _Needed(Enum):
    """Who must have an option for the link to get it."""

    BY_ANY = auto()
    """The target or any input, since the link would undo the option for that input."""
    BY_TARGET = auto()
    """It would change the code or the messages of the other inputs too."""
    BY_ALL = auto()
    """An arch that some input lacks would lose that input's kernels."""


class _Option(NamedTuple):
    short: str
    long: str
    needed: _Needed
    takes_value: bool = False
    decides: str = ""
    """Of the options that decide one thing, only the last counts. Empty for those that add up."""


_OPTIONS = (
    # Debug information
    _Option("-G", "--device-debug", _Needed.BY_ANY, decides="debug"),
    _Option("-lineinfo", "--generate-line-info", _Needed.BY_ANY, decides="lines"),
    _Option("-dopt", "--dopt", _Needed.BY_TARGET, True, "dopt"),
    # The fatbin, which the link packs anew
    _Option("-compress-mode", "--compress-mode", _Needed.BY_ANY, True, "compression"),
    _Option("-no-compress", "--no-compress", _Needed.BY_ANY, decides="compression"),
    _Option("-Xfatbin", "--fatbin-options", _Needed.BY_ANY, True),
    _Option("-reloc-ptx", "--relocatable-ptx", _Needed.BY_TARGET, decides="reloc-ptx"),
    # nvlink
    _Option("-Xnvlink", "--nvlink-options", _Needed.BY_ANY, True),
    _Option("-cudadevrt", "--cudadevrt", _Needed.BY_TARGET, True, "cudadevrt"),
    _Option("-res-usage", "--resource-usage", _Needed.BY_TARGET, decides="res-usage"),
    _Option("-w", "--disable-warnings", _Needed.BY_TARGET, decides="warnings"),
    # Code generation, which happens in the link under LTO, and in the driver for PTX
    _Option("-Xptxas", "--ptxas-options", _Needed.BY_TARGET, True),
    _Option("-maxrregcount", "--maxrregcount", _Needed.BY_TARGET, True, "registers"),
    _Option("-fmad", "--fmad", _Needed.BY_TARGET, True, "fmad"),
    _Option("-device-stack-protector", "--device-stack-protector", _Needed.BY_TARGET, True, "stack"),
    _Option("-split-compile", "--split-compile", _Needed.BY_TARGET, True, "split"),
    _Option("-split-compile-extended", "--split-compile-extended", _Needed.BY_TARGET, True, "split-extended"),
    # Arches that bypass the key `arches`
    _Option("-gencode", "--generate-code", _Needed.BY_ALL, True),
    _Option("-arch", "--gpu-architecture", _Needed.BY_ALL, True, "arch"),
    _Option("-code", "--gpu-code", _Needed.BY_ALL, True),
    # nvcc itself
    _Option("-allow-unsupported-compiler", "--allow-unsupported-compiler", _Needed.BY_ANY, decides="compiler"),
    _Option("-Wno-deprecated-gpu-targets", "--Wno-deprecated-gpu-targets", _Needed.BY_ANY, decides="old-arches"),
    _Option("-target-dir", "--target-directory", _Needed.BY_ANY, True, "target"),
)
_BY_NAME = {name: option for option in _OPTIONS for name in (option.short, option.long)}
_FORWARDING = "-Xcompiler --compiler-options -Xlinker --linker-options -Xcicc -Xcudafe"
"""Each is followed by another tool's option, which may look like one of nvcc's."""
_WITH_A_VALUE = " ".join(name for name, option in _BY_NAME.items() if option.takes_value)
_SYNTAX = Syntax(attached="-D -U -I", after_equals=_WITH_A_VALUE, apart=_FORWARDING, long_names={})
_HOST_ABI = ("-mcmodel=", "--sysroot=", "--target=", "-fcf-protection", "-mbranch-protection=")
_CHOOSES_KERNELS = ("-host-info", "-kernels-used")


class _Use(NamedTuple):
    option: _Option
    value: str
    repeat: int
    """How often the same came before in its list: `-Xnvlink` may pass one word twice, and mean it."""
    words: Texts


def _uses(flags: Iterable[Text]) -> Iterator[_Use]:
    seen: Counter[tuple[_Option, str]] = Counter()
    for name, given, words in _SYNTAX.read(flags):
        if option := _BY_NAME.get(name):
            yield _Use(option, value := given or "", seen[option, value], words)
            seen[option, value] += 1


def device_link_flags(own: Mapping[str, Texts], inputs: Sequence[Texts], lto: bool) -> Texts:
    """`own` holds the target's flags by tool, and `inputs` the `cuda` flags of what it links."""
    by_input = [list(_uses(flags)) for flags in inputs]
    uses = [use for found in by_input for use in found if use.option.needed is _Needed.BY_ANY]
    for use in _uses(own["cuda"]):
        is_everywhere = (any(use[:2] == other[:2] for other in found) for found in by_input)
        if use.option.needed is not _Needed.BY_ALL or (all(is_everywhere) and "lto_" not in use.value):
            uses.append(use)
    chosen: dict[object, _Use] = {use.option.decides or use[:3]: use for use in uses}
    if lto:
        chosen.pop("debug", None)  # nvcc refuses the two together.
    if "debug" in chosen:
        chosen.pop("lines", None)
    for use in _uses(own["device_link"]):
        chosen.pop(use.option.decides, None)
    return (*(word for use in chosen.values() for word in use.words), *own["device_link"])


def host_abi_flags(host_flags: Texts) -> Texts:
    """The link compiles a host object too, which must fit the others."""
    kept = (flag.value for flag in host_flags if flag.value.startswith(_HOST_ABI))
    return tuple(map(Text, nvcc_forward("-Xcompiler", kept)))


def keeping_every_kernel(flags: Texts) -> Texts:
    """nvlink drops the kernels that its own inputs do not launch, unless it is told otherwise."""
    if any(option in flag.value for flag in flags for option in _CHOOSES_KERNELS):
        return flags
    return (Text("-Xnvlink=--ignore-host-info"), *flags)


def fatbinary_flags(link_flags: Texts) -> tuple[str, ...]:
    """What nvcc would hand to fatbinary for these, where gencuda runs that itself."""
    words = []
    for use in _uses(link_flags):
        if use.option.decides == "compression":
            words.append(f"--compress-mode={use.value}" if use.value else "--compress=false")
        elif use.option.short == "-Xfatbin":
            words += use.value.replace(",", " ").split()
    return tuple(words)
