"""Reads nvcc's own plan for a compile, as `--dryrun` prints it, into stages that can run apart."""

import os
import re
import shutil
from collections.abc import Mapping
from typing import NamedTuple

from gencuda.staged.stages.commands import (
    FATBIN,
    FATBIN_CODE,
    FOLDER,
    HOST,
    HOST_STUB,
    MODULE_ID,
    NAME,
    OBJECT,
    REAL_SOURCE,
    SOURCE,
    TEXT,
)
from gencuda.staged.verified import Verified
from gencuda.steps.search_path import without_threading

PROBE_SOURCE, PROBE_OBJECT = "gencuda-sources/gencuda-source.cu", "gencuda-objects/gencuda-object.o"
"""The names under which a plan is asked for, so that one plan serves every source with the same flags."""

_SHELL_PIECE = re.compile(r"""(\s+)|'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|([\w./=,:+@%^-]+)""")
_IN_DOUBLE_QUOTES = re.compile(r'\\([$`"\\])|\$(\w+)|([$`])')
_CICC_OUTPUTS = {"--gen_c_file_name": "c", "--stub_file_name": "stub.c", "--gen_device_file_name": "gpu"}

_NOT_SHARED = frozenset({"-g", "-lto", "-olto"})
"""Among cicc's arguments. Debug information names the arch, and LTO's form has no line to rewrite."""
_RULES_OUT_SPLITTING = re.compile(r"-g$|--?split-compile")
_SAID_OF_GCC = re.compile(r"^#\$ cudafe\+\+ (?!.*--(clang|icc|pgc))", re.MULTILINE)
_POSITIONS_IN_HOST_CODE = re.compile(r"-g(?!0$)|-flto|-fsanitize|-fcontracts")


class NotUnderstoodError(Exception):
    """Says why a source keeps the plain nvcc rule."""


class Plan(NamedTuple):
    commands: dict[str, list[str]]
    """By `ARCH.KIND`, where the arch may be `host`; with the placeholders of `stages/commands.py`."""
    arches: dict[str, list[str]]
    """For each arch, the lower ones whose PTX may serve it."""
    assembled_from: dict[str, str]
    """For each run of ptxas, the arch whose PTX it reads. That is its own, except under `share_ptx`."""
    fingerprinted_as: dict[str, str]
    """For each arch that can be fingerprinted, the lowest of its family, whether or not that is built."""
    stub_arch: str
    """The arch whose kernel stubs the host code includes."""
    splits_ptxas: bool
    """Whether ptxas may be given threads."""
    keeps_positions: bool
    """Whether the object may depend on the lines and columns of the text."""
    programs: list[str]
    """With the files that they read unasked."""
    environment: dict[str, str]


def _shell_words(line: str, variables: Mapping[str, str]) -> list[str]:
    """Splits as `sh` would, and refuses all that is more than words."""

    def unquote(found: re.Match[str]) -> str:
        if found[3] or (found[2] and found[2] not in variables):
            raise _not_understood(line)
        return found[1] or variables[found[2]]

    words: list[str] = []
    position, in_word = 0, False
    while position < len(line):
        found = _SHELL_PIECE.match(line, position)
        if not found:
            raise _not_understood(line)
        position = found.end()
        if not found[1]:
            piece = found[found.lastindex or 0]
            if not in_word:
                words.append("")
            words[-1] += _IN_DOUBLE_QUOTES.sub(unquote, piece) if found.lastindex == 3 else piece
        in_word = not found[1]
    return words


def _not_understood(line: str) -> NotUnderstoodError:
    return NotUnderstoodError(f"nvcc's plan has a line that is not understood: {line.strip()[:100]}")


def _value(words: list[str], option: str) -> str:
    if option not in words[:-1]:
        raise NotUnderstoodError(f"nvcc's plan runs {os.path.basename(words[0])} without {option}")
    return words[words.index(option) + 1]


def _kind(words: list[str], host_compiler: str) -> str:
    program = os.path.basename(words[0]) if words else ""
    if program == os.path.basename(host_compiler):
        return "text" if "-E" in words else "object" if "-c" in words else ""
    return {"cudafe++": "cudafe", "cicc": "cicc", "ptxas": "ptxas", "fatbinary": "fatbinary"}.get(program, "")


def host_compiler_in(dry_run: str) -> str:
    """The program that nvcc preprocesses with."""
    line = next((line for line in dry_run.split("\n") if " -E " in line and PROBE_SOURCE in line), "")
    return "".join(_shell_words(line[3:], {})[:1])


def parse_plan(dry_run: str, host_compiler: str, verified: Verified) -> Plan:
    environment: dict[str, str] = {}
    by_kind: dict[str, list[list[str]]] = {
        kind: [] for kind in ("text", "cudafe", "cicc", "ptxas", "fatbinary", "object")
    }
    for line in filter(str.strip, without_threading(dry_run).split("\n")):
        if variable := re.fullmatch(r"#\$ (\w+)=(.*)", line):
            environment[variable[1]] = variable[2]
        elif not line.startswith(("#$ -- Filter Dependencies --", f"#$ rm {PROBE_OBJECT}.")):
            words = _shell_words(line[3:], environment) if line.startswith("#$ ") else []
            if not (kind := _kind(words, host_compiler)):
                raise _not_understood(line)
            by_kind[kind].append(words)
    if (
        "PATH" not in environment
        or not by_kind["cicc"]
        or any(len(by_kind[k]) != 1 for k in ("cudafe", "fatbinary", "object"))
    ):
        raise NotUnderstoodError("nvcc's plan does not have the usual stages")
    commands, names, assembled_from = _name_stages(by_kind)
    for words in commands.values():
        words[0] = shutil.which(words[0], path=environment["PATH"]) or words[0]
    arches = [stage.partition(".")[0] for stage in commands if stage.endswith(".cicc")]
    commands = {stage: _with_placeholders(words, names) for stage, words in commands.items()}
    cudafe = commands[f"{HOST}.cudafe"]
    stub = _value(cudafe, "--stub_file_name")
    cudafe[cudafe.index(stub)] = HOST_STUB
    shareable = [arch for arch in arches if _NOT_SHARED.isdisjoint(commands[f"{arch}.cicc"])]
    families = {arch: verified.family_of(arch) if arch in shareable else (arch,) for arch in arches}
    assembling = [word for stage, words in commands.items() if stage.endswith(".ptxas") for word in words]
    libdevice = f"{environment.get('NVVMIR_LIBRARY_DIR')}/libdevice.10.bc"
    return Plan(
        commands=commands,
        arches={arch: _lower_in_family(arch, commands, families[arch]) for arch in arches},
        assembled_from=assembled_from,
        fingerprinted_as={arch: families[arch][0] for arch in shareable if verified.fingerprints},
        stub_arch=stub.partition(".")[0],
        splits_ptxas=verified.splits_ptxas and not any(map(_RULES_OUT_SPLITTING.match, assembling)),
        # clang spells a lambda's position into __PRETTY_FUNCTION__.
        keeps_positions=not _SAID_OF_GCC.search(dry_run) or shareable != arches or _records_positions(commands),
        programs=[*dict.fromkeys(words[0] for words in commands.values()), libdevice],
        environment=environment,
    )


def _records_positions(commands: dict[str, list[str]]) -> bool:
    in_device_code = any("-generate-line-info" in words for words in commands.values())
    return in_device_code or any(map(_POSITIONS_IN_HOST_CODE.match, commands[f"{HOST}.object"]))


def _name_stages(
    by_kind: dict[str, list[list[str]]],
) -> tuple[dict[str, list[str]], dict[str, str], dict[str, str]]:
    """Follows files from tool to tool.

    Returns the commands; for each file, a name that does not depend on the other arches; and `assembled_from`.
    """
    texts = {_value(words, "-o"): words for words in by_kind["text"]}
    (cudafe,), (fatbinary,) = by_kind["cudafe"], by_kind["fatbinary"]
    commands = {f"{HOST}.cudafe": cudafe, f"{HOST}.fatbinary": fatbinary, f"{HOST}.object": by_kind["object"][0]}
    names = dict.fromkeys(texts, TEXT)
    names[_value(cudafe, "--module_id_file_name")] = f"{FOLDER}/{MODULE_ID}"
    # These names end up in the output: the host code's always, and ptxas's files' under -G.
    in_output = [_value(cudafe, "--gen_c_file_name")]
    in_output += (
        word for words in by_kind["ptxas"] if "-g" in words for word in words if word.startswith(PROBE_OBJECT)
    )
    names |= {f"{PROBE_OBJECT}.{name}": f"{FOLDER}/{name}" for name in (FATBIN, FATBIN_CODE)}

    made_by: dict[str, str] = {}
    for words in (cudafe, *by_kind["cicc"]):
        arch = HOST if words is cudafe else _value(words, "-arch").removeprefix("compute_")
        inputs = [word for word in words if word in texts]
        if len(inputs) != 1 or f"{arch}.text" in commands or ("--gen_module_id_file" in words) != (arch == HOST):
            raise NotUnderstoodError("nvcc's plan does not have one preprocessor run for each arch")
        commands[f"{arch}.text"] = texts.pop(inputs[0])
        if arch != HOST:
            commands[f"{arch}.cicc"] = words
            names |= {_value(words, option): f"{FOLDER}/{arch}.{kind}" for option, kind in _CICC_OUTPUTS.items()}
            for output in (_value(words, option) for option in ("-o", "-olto") if option in words or option == "-o"):
                names[output] = f"{FOLDER}/{arch}{os.path.splitext(output)[1]}"
                made_by[output] = arch
    assembled_from = {arch: arch for arch in made_by.values()}
    for words in by_kind["ptxas"]:
        arch = own = next((made_by[word] for word in words if word in made_by), "")
        if f"{own}.ptxas" in commands:
            arch = next((word.removeprefix("-arch=sm_") for word in words if word.startswith("-arch=sm_")), "")
        if not arch or f"{arch}.ptxas" in commands or assembled_from.setdefault(arch, own) != own:
            raise NotUnderstoodError("nvcc's plan runs ptxas twice for one arch, or on an unknown file")
        commands[f"{arch}.ptxas"] = words
        if "-o" in words:
            names[_value(words, "-o")] = f"{FOLDER}/{arch}.cubin"
    if texts:
        raise NotUnderstoodError("nvcc's plan has a preprocessor run that nothing reads")
    names |= {path: f"{FOLDER}/{path.replace(PROBE_OBJECT, NAME)}" for path in in_output}
    return commands, names, assembled_from


def _with_placeholders(words: list[str], names: dict[str, str]) -> list[str]:
    # Generated files include one another by their bare names.
    bare = {os.path.basename(old): os.path.basename(new) for old, new in names.items()}
    known = names | bare | {PROBE_OBJECT: OBJECT, PROBE_SOURCE: SOURCE}

    def rename(found: re.Match[str]) -> str:
        if found[0] not in known:
            raise NotUnderstoodError(f"nvcc's plan uses a file that is not understood: {found[0]}")
        return known[found[0]]

    return [
        REAL_SOURCE if before == "--orig_src_path_name" else re.sub(r"gencuda-(source|object)[\w./-]*", rename, word)
        for before, word in zip(["", *words], words, strict=False)
    ]


def _lower_in_family(arch: str, commands: dict[str, list[str]], family: tuple[str, ...]) -> list[str]:
    def without_arch(name: str) -> list[str]:
        words = commands.get(f"{name}.cicc", [])
        return [word.replace(f"{FOLDER}/{name}.", "") for word in words if word != f"compute_{name}"]

    return [lower for lower in family[: family.index(arch)] if without_arch(lower) == without_arch(arch)]
