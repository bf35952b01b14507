"""Compiles a CUDA source with clang, pass by pass: `OUTPUT FINGERPRINT COMMAND... -- FORM WANTED...`.

COMMAND would make an object. WANTED are the images, such as `sm_80` and `compute_80`, and `precompiled` if the first
forced include has precompiled forms. For the form `header`, it is the one pass to precompile for.
"""

import os
import sys

from gencuda.cache.results import Result
from gencuda.disk.files import digest, read, remove
from gencuda.steps import search_path
from gencuda.steps.clang_headers import may_have_device_variables, variables_for_the_host
from gencuda.steps.clang_passes import HOST, PRECOMPILED, Passes, header_suffix
from gencuda.steps.depfile import read_gcc_depfile
from gencuda.steps.headers import Headers
from gencuda.steps.inputs import Inputs, receipt_path
from gencuda.steps.processes import run_tool, spawn
from gencuda.steps.receipts import parse
from gencuda.steps.tool import Step

_REGISTERING = b"__cudaRegisterLinkedBinary__nv_"


def main(arguments: list[str]) -> int:
    step = Step(arguments)
    divider = len(step.command) - 1 - step.command[::-1].index("--")
    command, (form, *wanted) = step.command[:divider], step.command[divider + 1 :]
    source = command[len(command) - command[::-1].index("-c")]
    plan = spawn([*command, "-###"], step.environment)
    try:
        passes = Passes(os.fsdecode(plan.printed), step.output)
    except (ValueError, IndexError):  # As after an error of the driver's.
        said = (line for line in plan.printed.splitlines(keepends=True) if not line.startswith(b' "'))
        sys.stderr.buffer.write(b"".join(said) + b"gencuda: error: clang would not run the usual passes\n")
        return 1
    search = search_path.gcc_search_path(step.recorder.state, step.fingerprint, passes.asking_for_search_path())
    search.programs += passes.programs
    if form == "header":  # Never through the cache, for its size.
        names, commands, header = wanted, [passes.precompile(wanted[0])], ""
    elif step.take_from_cache(search):
        return 0
    else:
        header = command[command.index("-include") + 1] if PRECOMPILED in wanted else ""
        images = [word for word in wanted if word != PRECOMPILED]
        if header and not all(os.path.getsize(header + header_suffix(name)) for name in _device_passes(images)):
            header = ""  # See `_withdraw_if_unsound`.
        names, commands = _commands(passes, form, images, header, step.output)
    try:
        if status := _run(step, commands):
            return status
        paths = dict.fromkeys(path for name in names for path in read_gcc_depfile(passes.file(f"{name}.d")))
    finally:
        for name in ("fatbin", *(f"{name}.{ending}" for name in names for ending in ("d", "ptx", "cubin"))):
            remove(passes.file(name))
    if form == "header" and wanted != [HOST] and may_have_device_variables(command, list(paths), passes.own_folders):
        _withdraw_if_unsound(step, passes, wanted[0], source)
    if form == "object" and passes.is_relocatable:
        _give_an_id_of_its_own(step.output)
    observer = step.recorder.observer()
    precompiled = [header + header_suffix(name) for name in names if header]
    inputs = Headers(observer, [source, *(path for path in paths if path not in precompiled)], search, command).inputs
    for path in precompiled:
        inputs.add(_inputs_of(step.recorder.state, path))
    return step.finish_compile(observer, inputs, uses_folder=form == "header")


def _device_passes(images: list[str]) -> list[str]:
    return list(dict.fromkeys(image.replace("compute_", "sm_") for image in images))


def _withdraw_if_unsound(step: Step, passes: Passes, name: str, wrapper: str) -> None:
    """An empty file tells the sources to include the header itself."""
    path, variables = passes.file("ll"), []
    for of_precompiled in (False, True):
        command = passes.llvm_code(name, path, of_precompiled=of_precompiled)
        if (ended := run_tool(step.recorder.build, f"{step.output} check", command, step.environment)).status:
            sys.stderr.buffer.write(ended.printed)
            remove(step.output)
            raise OSError(0, "clang precompiled the header, and then failed to compile it", step.output)
        variables.append(variables_for_the_host(read(path)))
        remove(path)
    if lost := variables[0] - variables[1]:
        os.truncate(step.output, 0)
        header = os.path.basename(os.fsdecode(read(wrapper)).strip().removeprefix("#include ").strip('<>"'))
        message = (
            f"{header} is included rather than precompiled: its host code names a device variable "
            f"(the symbol {min(lost)}), which clang would lose; move that code out of the header"
        )
        step.recorder.build.note_once(message, message)


def _commands(
    passes: Passes, form: str, images: list[str], header: str, output: str
) -> tuple[list[str], list[list[str]]]:
    """The names of the passes that read the source, and all the commands."""
    names, commands = _device_passes(images), []
    for name in names:
        commands.append(passes.compile(name, output if form == "ptx" else passes.file(f"{name}.ptx"), header))
        if name in images:
            commands.append(passes.assemble(name, output if form == "cubin" else passes.file(f"{name}.cubin")))
    if form in ("fatbin", "object"):
        commands.append(passes.pack(images, output if form == "fatbin" else passes.file("fatbin")))
    if form == "object":
        return [*names, HOST], [*commands, passes.compile(HOST, output, header)]
    return names, commands


def _run(step: Step, commands: list[list[str]]) -> int:
    step.result = Result(b"", 0)
    for number, command in enumerate(commands):
        ended = run_tool(step.recorder.build, f"{step.output} {number}", command, step.environment)
        # Each pass gives the same warnings, and then a count that names the pass.
        warnings, _, count = ended.printed.rstrip().rpartition(b"\n")
        if ended.status or b" generated when compiling for " not in count or warnings not in step.result.printed:
            step.result.printed += ended.printed
        step.result.seconds += ended.seconds
        if ended.status:
            remove(step.output)
            break
    sys.stderr.buffer.write(step.result.printed)
    return abs(ended.status)


def _inputs_of(state: str, precompiled: str) -> Inputs:
    """They stand for it, since they are small and the same in every checkout."""
    path = receipt_path(state, precompiled)
    if os.path.exists(path) and (receipt := parse(read(path))):
        return receipt.inputs
    inputs = Inputs()  # A header changed while it was made, so it is made again, and then so is this.
    inputs.built.add(precompiled)
    inputs.has_unknown_files = True
    return inputs


def _give_an_id_of_its_own(path: str) -> None:
    """clang takes an object's id from its source's name, so two compiles of one source could not be linked together."""
    data = read(path)
    if old := data.partition(_REGISTERING)[2].partition(b"\0")[0]:
        with open(path, "wb") as file:
            file.write(data.replace(b"__nv_" + old, b"__nv_" + digest(os.fsencode(path) + data)[: len(old)].encode()))
