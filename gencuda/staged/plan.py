"""Turns nvcc's dry run of a compile into a plan: one action for each stage, with the files that join them."""

import enum
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from gencuda.actions.action import Action
from gencuda.inputs.known_flags import names_its_folder, unknown_flag
from gencuda.staged.command import CompileCommand, NotStagedError, Reason
from gencuda.staged.dry_run import DryRun, not_understood

PROBE_SOURCE, PROBE_OBJECT = "gencuda-sources/gencuda-source.cu", "gencuda-objects/gencuda-object.o"
"""nvcc is asked under these names, so that one dry run serves every source with the same flags."""
FOLDER_SUFFIX = ".stages"
"""After an object's path, it names the folder that holds the files between the stages while they run."""
MODULE_ID, IMAGE, IMAGE_CODE, STUB = "module_id", "fatbin", "image.c", "host.stub.c"
INCLUDED_IMAGE = "fatbin.c"
"""The host code includes the kernels' stubs, and those include this file."""

_CICC_OUTPUTS = {"--gen_c_file_name": "c", "--stub_file_name": "stub.c", "--gen_device_file_name": "gpu"}
_NOT_SHARED = frozenset({"-g", "-lto", "-olto"})
"""These are cicc's. Debug information names the arch, and LTO's form has no line to rewrite."""
_RULES_OUT_THREADS = re.compile(r"-g$|--?split-compile")
_POSITIONS_IN_HOST_CODE = re.compile(r"-g(?!0$)|-flto|-fsanitize")


class Tool(enum.Enum):
    PREPROCESSOR = "preprocess"
    CUDAFE = "cudafe++"
    CICC = "cicc"
    HOST_COMPILER = "the host compile"
    PTXAS = "ptxas"
    FATBINARY = "fatbinary"
    ASSEMBLER = "assemble"


class Stage(NamedTuple):
    tool: Tool
    arch: str = ""
    """It is empty for the host's stages."""


HOST_TEXT, CUDAFE, HOST_CODE = Stage(Tool.PREPROCESSOR), Stage(Tool.CUDAFE), Stage(Tool.HOST_COMPILER)
FATBINARY, OBJECT = Stage(Tool.FATBINARY), Stage(Tool.ASSEMBLER)


class Plan(NamedTuple):
    folder: str
    actions: dict[Stage, Action]
    """They are in the order in which they should get a slot."""
    lower_in_family: dict[str, list[str]]
    """For each arch, the lower ones whose PTX serves it if their text is the same."""
    fingerprinted_as: dict[str, str]
    """For each arch that can be fingerprinted, the lowest of its family, whether or not that is built."""
    stub_arch: str
    """The arch whose kernel stubs the host code includes."""
    ptxas_takes_threads: bool
    host_keeps_positions: bool
    keeps_positions: bool
    """Whether the object may depend on the lines and columns of the text."""
    has_device_lines: bool
    names_its_folder: bool


def dry_run_command(command: CompileCommand) -> list[str]:
    seed = f"--frandom-seed={command.output}"
    words = (f"--frandom-seed={PROBE_OBJECT}" if word == seed else word for word in command.others)
    return [*words, "--objdir-as-tempdir", PROBE_SOURCE, "-o", PROBE_OBJECT, "--dryrun"]


def make_plan(dry_run: DryRun, variables: Mapping[str, str | None], source: str, output: str) -> Plan:
    folder, verified = output + FOLDER_SUFFIX, dry_run.verified
    commands, names = _name_stages(_by_tool(dry_run), os.path.basename(output))
    files = {old: f"{folder}/{new}" for old, new in names.items()}
    # Generated files include one another by their bare names.
    known = files | {os.path.basename(old): new for old, new in names.items()}
    known |= {PROBE_OBJECT: output, PROBE_SOURCE: source, os.path.basename(PROBE_OBJECT) + ".fatbin.c": INCLUDED_IMAGE}

    def rename(found: re.Match[str]) -> str:
        if found[0] not in known:
            raise not_understood(f"it uses the file {found[0]}")
        return known[found[0]]

    actions = {}
    for stage, (program, *words) in commands.items():
        program = shutil.which(program, path=dry_run.variables.get("PATH")) or program
        renamed = (re.sub(r"gencuda-(source|object)[\w./-]*", rename, word) for word in words)
        action = Action((program, *renamed), {**variables, **dry_run.variables}, (program,))
        actions[stage] = action.with_values({"--orig_src_path_name": os.path.realpath(source)})
    if flag := unknown_flag(actions[HOST_TEXT].arguments) or unknown_flag(actions[HOST_CODE].arguments):
        raise NotStagedError(Reason.UNKNOWN_FLAG, flag)

    stub_arch = actions[CUDAFE].value_of("--stub_file_name").partition(".")[0]
    actions[CUDAFE] = actions[CUDAFE].with_values({"--stub_file_name": STUB})
    ciccs = {stage.arch: action.arguments for stage, action in actions.items() if stage.tool is Tool.CICC}
    shareable = [arch for arch in ciccs if _NOT_SHARED.isdisjoint(ciccs[arch])]
    families = {arch: verified.family_of(arch) if arch in shareable else (arch,) for arch in ciccs}
    lower = {arch: _lower_in_family(arch, ciccs, families[arch], folder) for arch in ciccs}
    assembling = [word for stage, action in actions.items() if stage.tool is Tool.PTXAS for word in action.arguments]
    host = actions[HOST_CODE].arguments
    # clang spells a lambda's position into __PRETTY_FUNCTION__.
    is_gcc = not any(word.startswith(("--clang", "--icc", "--pgc")) for word in actions[CUDAFE].arguments)
    host_keeps_positions = not is_gcc or any(map(_POSITIONS_IN_HOST_CODE.match, host))
    has_device_lines = any(not {"-g", "-generate-line-info"}.isdisjoint(words) for words in ciccs.values())
    return Plan(
        folder=folder,
        actions=_in_order(_with_files(actions, folder, host_keeps_positions), [stub_arch, *lower[stub_arch]]),
        lower_in_family=lower,
        fingerprinted_as={arch: families[arch][0] for arch in shareable if verified.fingerprints},
        stub_arch=stub_arch,
        ptxas_takes_threads=verified.splits_ptxas and not any(map(_RULES_OUT_THREADS.match, assembling)),
        host_keeps_positions=host_keeps_positions,
        keeps_positions=host_keeps_positions or has_device_lines or len(shareable) < len(ciccs),
        has_device_lines=has_device_lines,
        names_its_folder=has_device_lines or names_its_folder(host),
    )


def _value(words: list[str], option: str) -> str:
    if option not in words[:-1]:
        raise not_understood(f"it runs {os.path.basename(words[0])} without {option}")
    return words[words.index(option) + 1]


def _by_tool(dry_run: DryRun) -> dict[Tool, list[list[str]]]:
    by_tool: dict[Tool, list[list[str]]] = defaultdict(list)
    named = {tool.value: tool for tool in (Tool.CUDAFE, Tool.CICC, Tool.PTXAS, Tool.FATBINARY)}
    for words in dry_run.commands:
        if words[0] == dry_run.commands[-1][0] and ("-E" in words or "-c" in words):
            by_tool[Tool.PREPROCESSOR if "-E" in words else Tool.HOST_COMPILER].append(words)
        elif tool := named.get(os.path.basename(words[0])):
            by_tool[tool].append(words)
        else:
            raise not_understood(" ".join(words))
    if not by_tool[Tool.CICC] or any(len(by_tool[stage.tool]) != 1 for stage in (CUDAFE, FATBINARY, HOST_CODE)):
        raise not_understood("it does not have the usual stages")
    return by_tool


def _name_stages(by_tool: dict[Tool, list[list[str]]], name: str) -> tuple[dict[Stage, list[str]], dict[str, str]]:
    """Follows files from tool to tool. Returns the commands, and file names that other arches do not change."""
    texts = {_value(words, "-o"): words for words in by_tool[Tool.PREPROCESSOR]}
    commands = {stage: by_tool[stage.tool][0] for stage in (CUDAFE, FATBINARY, HOST_CODE)}
    cudafe = commands[CUDAFE]
    names = {_value(cudafe, "--module_id_file_name"): MODULE_ID}
    names |= {f"{PROBE_OBJECT}.fatbin": IMAGE, f"{PROBE_OBJECT}.fatbin.c": IMAGE_CODE}
    made_by: dict[str, str] = {}
    for words in (cudafe, *by_tool[Tool.CICC]):
        arch = "" if words is cudafe else _value(words, "-arch").removeprefix("compute_")
        inputs, text = [word for word in words if word in texts], Stage(Tool.PREPROCESSOR, arch)
        if len(inputs) != 1 or text in commands or ("--gen_module_id_file" in words) == bool(arch):
            raise not_understood("it does not have one preprocessor run for each arch")
        commands[text], names[inputs[0]] = texts.pop(inputs[0]), f"{arch or 'host'}.ii"
        if arch:
            commands[Stage(Tool.CICC, arch)] = words
            names |= {_value(words, option): f"{arch}.{ending}" for option, ending in _CICC_OUTPUTS.items()}
            for path in (_value(words, option) for option in ("-o", "-olto") if option in words or option == "-o"):
                names[path], made_by[path] = arch + os.path.splitext(path)[1], arch
    for words in by_tool[Tool.PTXAS]:
        arch = next((made_by[word] for word in words if word in made_by), "")
        if Stage(Tool.PTXAS, arch) in commands:  # Under `share_ptx`, one arch's PTX is assembled for others too.
            arch = next((word.removeprefix("-arch=sm_") for word in words if word.startswith("-arch=sm_")), "")
        if not arch or Stage(Tool.PTXAS, arch) in commands:
            raise not_understood("it runs ptxas twice for one arch, or on an unknown file")
        commands[Stage(Tool.PTXAS, arch)] = words
        names |= {_value(words, "-o"): f"{arch}.cubin"} if "-o" in words else {}
    if texts:
        raise not_understood("it has a preprocessor run that nothing reads")
    # These names end up in the object: the host code's always, and those of ptxas's files under -G.
    kept = [word for words in by_tool[Tool.PTXAS] if "-g" in words for word in words if word.startswith(PROBE_OBJECT)]
    return commands, names | {
        old: old.replace(PROBE_OBJECT, name) for old in (_value(cudafe, "--gen_c_file_name"), *kept)
    }


def _with_files(actions: dict[Stage, Action], folder: str, host_needs_image: bool) -> dict[Stage, Action]:
    """Says which files each action reads and writes, and adds the stage that makes the object from the host code."""
    module_id, image = f"{folder}/{MODULE_ID}", (f"{folder}/{IMAGE}", f"{folder}/{IMAGE_CODE}")
    host = actions[HOST_CODE].with_values({"-o": f"{folder}/object"})
    outputs = {CUDAFE: (module_id, actions[CUDAFE].value_of("--gen_c_file_name")), FATBINARY: image, HOST_CODE: ()}
    for stage, action in actions.items():
        outputs.setdefault(stage, tuple(action.value_of(flag) for flag in ("-o", "-olto") if flag in action.arguments))
    done = {OBJECT: host._replace(inputs=image, outputs=(f"{folder}/object",))}
    for stage, action in (actions | {HOST_CODE: host}).items():
        others = (path for other, paths in outputs.items() if other != stage for path in paths)
        named = {word[word.find(folder) :] for word in action.arguments}
        inputs = (path for path in others if path in named)
        tools = (f"{action.environment.get('NVVMIR_LIBRARY_DIR')}/libdevice.10.bc",) if stage.tool is Tool.CICC else ()
        done[stage] = action._replace(tools=action.tools + tools, inputs=tuple(inputs), outputs=outputs[stage])
    if host_needs_image:
        done[HOST_CODE] = done[HOST_CODE]._replace(inputs=(*done[HOST_CODE].inputs, *image))
    return done


def _in_order(actions: dict[Stage, Action], giving_stubs: list[str]) -> dict[Stage, Action]:
    """Puts first what leads to the host compile, so that it runs beside the other arches."""
    tools = list(Tool)

    def rank(stage: Stage) -> tuple[bool, int]:
        is_urgent = stage.arch in ("", *giving_stubs) and tools.index(stage.tool) <= tools.index(Tool.HOST_COMPILER)
        return not is_urgent, tools.index(stage.tool)

    return {stage: actions[stage] for stage in sorted(actions, key=rank)}


def _lower_in_family(arch: str, ciccs: dict[str, tuple[str, ...]], family: tuple[str, ...], folder: str) -> list[str]:
    def without_arch(name: str) -> list[str]:
        return [word.replace(f"{folder}/{name}.", "") for word in ciccs.get(name, ()) if word != f"compute_{name}"]

    return [lower for lower in family[: family.index(arch)] if without_arch(lower) == without_arch(arch)]
