"""Translates nvcc's options for clang."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from gencuda.errors import Text
from gencuda.manifest.blocks import Texts
from gencuda.toolchain.clang.host_flags import host_arguments
from gencuda.toolchain.nvcc.environment import NvccEnvironment
from gencuda.toolchain.nvcc.reading import forwarded
from gencuda.toolchain.options import GCC, FromEnvironment, Option, Syntax, arguments_of, in_place_of

T = TypeVar("T")

_PTXAS, _FATBINARY, _DEVICE = "-Xcuda-ptxas", "-Xcuda-fatbinary", "-Xarch_device"
_FLUSH, _DIVISION = "-fgpu-flush-denormals-to-zero", "-mllvm -nvptx-prec-divf32"
_ROUGH_ROOT = "-mllvm -nvvm-reflect-add=__CUDA_PREC_SQRT=0 -mllvm -nvptx-prec-sqrtf32=0"
EXACT_ROOT = "-mllvm -nvvm-reflect-add=__CUDA_PREC_SQRT=1"
"""nvcc's default. clang's own gives an approximate sqrtf."""
_PER_THREAD = "CUDA_API_PER_THREAD_DEFAULT_STREAM"
_SWITCHES = {
    "-G --device-debug": f"{_DEVICE} -O0 {_DEVICE} -g --cuda-noopt-device-debug -D__CUDACC_DEBUG__",
    "-lineinfo --generate-line-info": f"{_DEVICE} -gline-directives-only",
    "-g --debug": "-Xarch_host -g",
    "-w --disable-warnings": f"-w {_PTXAS} -w",
    "-use_fast_math --use_fast_math": f"-fgpu-approx-transcendentals {_FLUSH} {_DIVISION}=0 {_ROUGH_ROOT}",
    "-res-usage --resource-usage": f"{_PTXAS} -v",
    "-no-compress --no-compress": f"{_FATBINARY} --compress=false",
    "-Wreorder --Wreorder": "-Wreorder",
    "-Wno-deprecated-declarations --Wno-deprecated-declarations": "-Wno-deprecated-declarations",
    # clang always allows these two. Code tests for the macros.
    "-extended-lambda --extended-lambda -expt-extended-lambda --expt-extended-lambda": "-D__CUDACC_EXTENDED_LAMBDA__",
    "-expt-relaxed-constexpr --expt-relaxed-constexpr": "-D__CUDACC_RELAXED_CONSTEXPR__",
    # These steer nvcc's own driver and messages.
    "-Wno-deprecated-gpu-targets --Wno-deprecated-gpu-targets -err-no --display-error-number -m64": "",
    "-allow-unsupported-compiler --allow-unsupported-compiler": "",
    "-forward-unknown-to-host-compiler --forward-unknown-to-host-compiler": "",
}
_BY_VALUE = {
    "-ftz --ftz": {"true": _FLUSH, "false": "-fno-gpu-flush-denormals-to-zero"},
    "-prec-div --prec-div": {"true": f"{_DIVISION}=2", "false": f"{_DIVISION}=1"},
    "-prec-sqrt --prec-sqrt": {"true": f"{EXACT_ROOT} -mllvm -nvptx-prec-sqrtf32=1", "false": _ROUGH_ROOT},
    "-fmad --fmad": {"true": f"{_DEVICE} -ffp-contract=fast", "false": f"{_DEVICE} -ffp-contract=off"},
    "-default-stream --default-stream": {
        "per-thread": f"-D{_PER_THREAD}=1",
        **dict.fromkeys(("legacy", "null"), f"-U{_PER_THREAD}"),
    },
    "-Werror --Werror": {
        "all-warnings": f"-Werror {_PTXAS} --warning-as-error",
        "reorder": "-Werror=reorder",
        "deprecated-declarations": "-Werror=deprecated-declarations",
        **dict.fromkeys(("cross-execution-space-call", "ext-lambda-captures-this"), ""),
    },
    "-device-entity-has-hidden-visibility --device-entity-has-hidden-visibility": {"false": ""},
    "-static-global-template-stub --static-global-template-stub": {"false": ""},
}
_WITH_ANY_VALUE = {
    "-std --std": "-std={}",
    "-O --optimize": "-Xarch_host -O{}",
    "-maxrregcount --maxrregcount": f"{_PTXAS} --maxrregcount={{}}",
    "-compress-mode --compress-mode": f"{_FATBINARY} --compress-mode={{}}",
    # For nvcc's own speed and messages, or for the device link, which still reads them.
    "-t --threads -split-compile --split-compile -diag-suppress --diag-suppress -diag-warn --diag-warn": "",
    "-Xnvlink --nvlink-options -cudadevrt --cudadevrt": "",
}
_LISTS = {
    "-D --define-macro": "-D",
    "-U --undefine-macro": "-U",
    "-I --include-path": "-I",
    "-isystem --system-include": "-isystem",
    "-include --pre-include": "-include",
    "-Xptxas --ptxas-options": _PTXAS,
    "-Xfatbin --fatbin-options": _FATBINARY,
}
_FRONT_ENDS_MESSAGES = re.compile(r"--(diag_(suppress|warning|remark)\b.*|display_error_number)|\w+")
_RANK = {"-use_fast_math": -1, "--use_fast_math": -1, "-G": 1, "--device-debug": 1}
"""Under nvcc, wherever they stand, --use_fast_math gives way to the flags for its parts, and -G wins over a level."""
_ALSO_SAID_BY_KEYS = ("-D", "-U", "-I", "-isystem", "-include", "-std", "-Xcompiler", "-Xptxas")
"""For these it matters that NVCC_PREPEND_FLAGS comes before `defines`, `include_roots`, `std` and the other flags."""
_NAMES = [
    names.split() for names in (*_BY_VALUE, *_WITH_ANY_VALUE, *_LISTS, "-Xcompiler --compiler-options", "-Xcudafe")
]
_SWITCH_BY_NAME = {name: meaning for names, meaning in _SWITCHES.items() for name in names.split()}
_FIRST_NAME = {name: names[0] for names in _NAMES for name in names}
_SYNTAX = Syntax(attached="-D -U -I -O", after_equals="", apart="-Xclang -mllvm --param", long_names=_FIRST_NAME)


def _entry(table: Mapping[str, T], name: str) -> T | None:
    return next((meaning for names, meaning in table.items() if names.split()[0] == name), None)


def cuda_options(flags: Texts) -> Iterator[Option]:
    """Reads `flags.cuda`. nvcc's -Werror takes a value, and clang's does not."""
    following = [*(flag.value for flag in flags[1:]), "-"]
    for flag, after in zip(flags, following, strict=False):
        if flag.value == "-Werror" and after.startswith("-"):
            flags = tuple(in_place_of(flag, ["-Werror=all-warnings"])[0] if own is flag else own for own in flags)
    return _SYNTAX.read(flags)


def host_options_in(option: Option) -> list[Option]:
    """Returns the options that one of nvcc's would hand to the host compiler."""
    words = forwarded(option.value or "") if option.name == "-Xcompiler" else []
    return list(GCC.read(in_place_of(option.words[0], words)))


def translated(option: Option) -> list[str] | None:
    """Returns clang's arguments for one of nvcc's options, or None if it has nothing like it or it is not nvcc's."""
    name, value = option.name, option.value
    if value is None:
        return _SWITCH_BY_NAME[name].split() if name in _SWITCH_BY_NAME else None
    if name == "-Xcompiler":
        return host_arguments(host_options_in(option))
    if name == "-Xcudafe":
        return [] if all(map(_FRONT_ENDS_MESSAGES.fullmatch, forwarded(value))) else None
    if (pattern := _entry(_WITH_ANY_VALUE, name)) is not None:
        return [word.format(value) for word in pattern.split()]
    if own_name := _entry(_LISTS, name):
        items = forwarded(value) if own_name in (_PTXAS, _FATBINARY) else _list_items(value)
        return [word for item in items for word in (own_name, item)]
    meanings = _entry(_BY_VALUE, name) or {}
    items = value.split(",")
    return " ".join(meanings[item] for item in items).split() if meanings.keys() >= set(items) else None


def _list_items(value: str) -> list[str]:
    """nvcc splits at the commas that are neither escaped nor in quotes."""
    return [re.sub(r'\\([\\,"])', r"\1", item) for item in re.findall(r'(?:\\.|"[^"]*"|[^,])+', value)]


def all_cuda_options(flags: Texts, environment: NvccEnvironment) -> list[Option]:
    """Reads `flags.cuda` with the flags that nvcc would put before and after its command line."""
    before = tuple(FromEnvironment.of("NVCC_PREPEND_FLAGS", word) for word in environment.prepend)
    after = tuple(FromEnvironment.of("NVCC_APPEND_FLAGS", word) for word in environment.append)
    return [option for part in (before, flags, after) for option in cuda_options(part)]


def forwards_unknown(options: Iterable[Option]) -> bool:
    """Tells whether nvcc would hand the options that it does not know to the host compiler."""
    return any(option.name.lstrip("-") == "forward-unknown-to-host-compiler" for option in options)


def cuda_arguments(options: Sequence[Option]) -> tuple[list[str], list[str]]:
    """Returns the arguments that go before those for the manifest's other keys, and the ones that go after them."""
    early, late = list[str](), list[str]()
    for_the_host = forwards_unknown(options)
    for option in sorted(options, key=lambda option: _RANK.get(option.name, 0)):
        arguments = translated(option)
        if arguments is None:
            arguments = host_arguments([option]) if for_the_host else arguments_of([option])
        is_early = option.variable == "NVCC_PREPEND_FLAGS" and option.name in _ALSO_SAID_BY_KEYS
        (early if is_early else late).extend(arguments)
    return early, late


def stream_arguments(arguments: Sequence[str]) -> list[str]:
    """Under nvcc one macro moves all work to the per-thread stream. clang must be told to move the launches too."""
    said = [option.name for option in GCC.read(map(Text, arguments)) if option.any_macro == _PER_THREAD]
    # Its driver hands this flag on only for HIP.
    return ["-Xclang", "-fgpu-default-stream=per-thread"] if said and said[-1] != "-U" else []
