"""Compiles a CUDA source with clang, pass by pass: `COMMAND... -- FORM WANTED...`.

COMMAND would make an object. WANTED are the images, such as `sm_80` and `compute_80`, and `precompiled` if the first
forced include has precompiled forms. For the form `header`, it is the one pass to precompile for.
"""

import os

from gencuda.actions.action import Action, Result
from gencuda.actions.traces import Trace, digest
from gencuda.disk.files import read, remove, write_if_changed
from gencuda.engine.receipts import Receipts
from gencuda.engine.step import Step
from gencuda.execute.plans import PlanRun
from gencuda.execute.processes import ToolFailedError
from gencuda.inputs.depfile import read_gcc_depfile
from gencuda.inputs.headers import Headers
from gencuda.inputs.search_path import gcc_search_path
from gencuda.steps.clang_headers import may_have_device_variables, variables_for_the_host
from gencuda.steps.clang_passes import HOST, PRECOMPILED, Passes, header_suffix
from gencuda.steps.compiles import compile_whole, source_of

_REGISTERING = b"__cudaRegisterLinkedBinary__nv_"


def with_clang(step: Step, arguments: list[str]) -> Trace:
    divider = len(arguments) - 1 - arguments[::-1].index("--")
    command, (form, *wanted) = arguments[:divider], arguments[divider + 1 :]
    step.identities = [step.session.compilers.of_gcc(command)]
    # A precompiled header is too large for the cache.
    return compile_whole(
        step, command, lambda: _make(step, command, form, wanted), is_cacheable=form != "header", more=[form, *wanted]
    )


def _make(step: Step, command: list[str], form: str, wanted: list[str]) -> Headers:
    printed = step.attempt(step.action([*command, "-###"]), "plan").printed
    try:
        passes = Passes(os.fsdecode(printed), step.output)
    except (ValueError, IndexError):  # The driver has given an error instead.
        step.printed = b"".join(line for line in printed.splitlines(keepends=True) if not line.startswith(b' "'))
        raise ToolFailedError("gencuda: error: clang would not run the usual passes") from None
    images = [word for word in wanted if word != PRECOMPILED]
    names = list(dict.fromkeys(image.replace("compute_", "sm_") for image in images))
    header = command[command.index("-include") + 1] if PRECOMPILED in wanted else ""
    if header and not all(os.path.getsize(header + header_suffix(name)) for name in names):
        header = ""  # See `_withdraw_if_unsound`.
    plan = (
        {form: step.action(passes.precompile(names[0]))}
        if form == "header"
        else _plan(step, passes, form, images, header)
    )
    names += [HOST] if form == "object" else []
    try:
        _run(step, plan)
        paths = list(dict.fromkeys(path for name in names for path in read_gcc_depfile(passes.file(f"{name}.d"))))
    finally:
        for name in ("fatbin", *(f"{name}.{ending}" for name in names for ending in ("d", "ptx", "cubin"))):
            remove(passes.file(name))
    if form == "header" and wanted != [HOST] and may_have_device_variables(command, paths, passes.own_folders):
        _withdraw_if_unsound(step, passes, wanted[0], source_of(command))
    if form == "object" and passes.is_relocatable:
        _give_an_id_of_its_own(step.output)

    precompiled, tracer = [header + header_suffix(name) for name in names if header], step.tracer()
    search = gcc_search_path(step.session.compilers, passes.asking_for_search_path())
    headers = Headers(tracer, search, command).add([source_of(command), *(p for p in paths if p not in precompiled)])
    for program in passes.programs:
        tracer.read(program)
    for path in precompiled:
        headers.add_trace(_trace_of(step, path))
    tracer.trace.folder = step.session.work if form == "header" else ""
    return headers


def _plan(step: Step, passes: Passes, form: str, images: list[str], header: str) -> dict[str, Action]:
    plan: dict[str, Action] = {}

    def add(command: list[str], inputs: list[str], output: str) -> None:
        plan[output] = step.action(command, *inputs)._replace(outputs=(output,))

    for name in dict.fromkeys(image.replace("compute_", "sm_") for image in images):
        ptx, cubin = (step.output if form == kind else passes.file(f"{name}.{kind}") for kind in ("ptx", "cubin"))
        add(passes.compile(name, ptx, header), [], ptx)
        if name in images:
            add(passes.assemble(name, cubin), [ptx], cubin)
    fatbin = step.output if form == "fatbin" else passes.file("fatbin")
    if form in ("fatbin", "object"):
        add(passes.pack(images, fatbin), list(plan), fatbin)
    if form == "object":
        add(passes.compile(HOST, step.output, header), [fatbin], step.output)
    return plan


def _run(step: Step, plan: dict[str, Action]) -> None:
    results: dict[str, Result] = {}

    def perform(name: str) -> None:
        results[name] = step.attempt(plan[name], name)
        if results[name].status:
            raise ToolFailedError

    try:
        PlanRun(step.job, plan).run(perform)
    finally:
        for printed in (results[name].printed for name in plan if name in results):
            # Each pass gives the same messages, and then a count that names the pass.
            messages, _, count = printed.rstrip().rpartition(b"\n")
            if b" generated when compiling for " not in count or messages not in step.printed:
                step.printed += printed


def _withdraw_if_unsound(step: Step, passes: Passes, name: str, wrapper: str) -> None:
    """An empty file tells the sources to include the header itself."""
    path, variables = passes.file("ll"), []
    for of_precompiled in (False, True):
        step.run(step.action(passes.llvm_code(name, path, of_precompiled=of_precompiled)), "check")
        variables.append(variables_for_the_host(read(path)))
        remove(path)
    if lost := variables[0] - variables[1]:
        os.truncate(step.output, 0)
        header = os.path.basename(os.fsdecode(read(wrapper)).strip().removeprefix("#include ").strip('<>"'))
        message = (
            f"{header} is included rather than precompiled: its host code names a device variable "
            f"(the symbol {min(lost)}), which clang would lose; move that code out of the header"
        )
        step.session.notes.note_once(message, message)


def _trace_of(step: Step, precompiled: str) -> Trace:
    """Returns what a precompiled header was made from. That stands for it, being the same in every checkout."""
    receipt = Receipts(step.session.state).last(precompiled)
    if not receipt:
        raise ToolFailedError(f"gencuda: error: {precompiled} has not been built")
    receipt.trace.files.pop(precompiled, None)
    return receipt.trace


def _give_an_id_of_its_own(path: str) -> None:
    """clang takes an object's id from its source's name, so two compiles of one source could not be linked together."""
    data = read(path)
    if old := data.partition(_REGISTERING)[2].partition(b"\0")[0]:
        write_if_changed(path, data.replace(b"__nv_" + old, b"__nv_" + digest(path, data)[: len(old)].encode()))
