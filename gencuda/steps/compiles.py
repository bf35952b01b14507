"""The steps that compile one source. Each asks the cache, runs its compiler, and traces what that read."""

import os
import re
from collections.abc import Callable, Sequence

from gencuda.actions.action import Result
from gencuda.actions.tracer import Tracer
from gencuda.actions.traces import Trace, digest
from gencuda.cache.results import Cache
from gencuda.cache.settings import Settings
from gencuda.cache.traced import Roots
from gencuda.disk.files import read, remove, write_if_changed
from gencuda.engine.history import Outcome
from gencuda.engine.reuse import Reuse, circumstances
from gencuda.engine.step import Step
from gencuda.inputs.depfile import read_gcc_depfile, read_nvcc_depfile
from gencuda.inputs.headers import Headers
from gencuda.inputs.known_flags import names_its_folder, unknown_flag
from gencuda.inputs.search_path import SearchPath, gcc_search_path, listed_folders, nvcc_search_path
from gencuda.staged.command import NotStagedError, read_compile
from gencuda.staged.compile import StagedCompile
from gencuda.steps.compiler_caches import run_past_other_caches
from gencuda.steps.focus import with_focus

_USING_A_PROFILE = re.compile(
    r"-f(?:profile-(?:use|dir|instr-use|sample-use)|auto-profile|branch-probabilities)\b=?([^,]*)"
)
_ENTRIES_KEPT = 200
"""Without a cache, an object keeps this many results of its own stages, which is enough for its last two builds."""


def source_of(command: Sequence[str]) -> str:
    return command[command.index("-o", len(command) - 1 - command[::-1].index("-o")) - 1]


def compile_whole(
    step: Step, command: list[str], make: Callable[[], Headers], *, is_cacheable: bool, more: Sequence[str] = ()
) -> Trace:
    """`make` runs the compiler, and `more` is anything beside the command that decides its output."""
    cache, reuse = step.session.cache(), None
    if cache and is_cacheable and step.identities[0].started and not unknown_flag(command):
        words = [word for word in command if word not in (step.output, f"{step.output}.d")]
        unsaid = [*circumstances(command, step.identities), *more]
        reuse = Reuse(step, cache, step.action(words, source_of(command)), Roots(), unsaid)
        if found := reuse.find():
            write_if_changed(step.output, found[1].files[0])
            step.outcome, step.printed = Outcome.CACHED, found[1].result.printed
            return found[0]
    headers = make()
    trace = headers.tracer.trace
    _trace_profile_data(headers.tracer, step.output, command)
    if headers.has_assembler_files and "--MD" not in command:
        trace.add(_trace_assembler(step, command))
    if names_its_folder(command) or (is_cacheable and os.fsencode(step.session.work) in read(step.output)):
        trace.folder = step.session.work
    if reuse and headers.can_be_cached:
        reuse.store(trace, [read(step.output)], Result(step.printed))
    return trace


def with_gcc(step: Step, command: list[str], *, is_cacheable: bool = True) -> Trace:
    step.identities = [step.session.compilers.of_gcc(command)]
    depfiles = [f"{step.output}.d", *([f"{step.output}.as.d"] if "--MD" in command else [])]

    def make() -> Headers:
        search = gcc_search_path(step.session.compilers, command)
        return _run(step, command, search, lambda: [path for file in depfiles for path in read_gcc_depfile(file)])

    return compile_whole(step, command, make, is_cacheable=is_cacheable)


def precompile(step: Step, command: list[str]) -> Trace:
    """A precompiled header may take a gigabyte, so it is never cached."""
    return _bound(step, with_gcc(step, command, is_cacheable=False))


def with_nvcc(step: Step, command: list[str]) -> Trace:
    """Only the staged pipeline can leave kernels out of an object."""
    is_focused = step.session.focus and step.output.endswith(".o")
    return in_stages(step, command) if is_focused else _with_plain_nvcc(step, command)


def _with_plain_nvcc(step: Step, command: list[str]) -> Trace:
    step.identities = step.session.compilers.of_nvcc(command)

    def make() -> Headers:
        search = nvcc_search_path(step.session.compilers, command)
        return _run(step, command, search, lambda: read_nvcc_depfile(f"{step.output}.d"), is_nvcc=True)

    return with_focus(step, _bound(step, compile_whole(step, command, make, is_cacheable=False)))


def in_stages(step: Step, command: list[str]) -> Trace:
    session = step.session
    own = Cache(Settings(os.path.abspath(f"{session.state}/stages/{digest(step.output)[:20]}")), session.notes)
    cache = session.cache() or own
    if cache is own and step.was_cleaned:
        own.folder.clear()
    try:
        wanted = read_compile(command)
        compiled = StagedCompile(step, wanted, cache, Roots((session.work,))).run()
    except NotStagedError as reason:
        session.notes.note_once(str(reason), f"{source_of(command)} and any like it use plain nvcc, since {reason}")
        remove(step.output)
        return _with_plain_nvcc(step, command)
    write_if_changed(step.output, compiled.object)
    if compiled.has_assembler_files:
        compiled.trace.add(_trace_assembler(step, command))
    if cache is own:
        own.folder.clear(but_newest=_ENTRIES_KEPT)
        step.found_in_no_cache()
    return with_focus(step, _bound(step, compiled.trace))


def with_nasm(step: Step, command: list[str]) -> Trace:
    step.identities = [step.session.compilers.locate(command[0])]
    step.run(step.action(command))
    # Some versions list no includes while they assemble.
    step.run(step.action([*command[:-2], "-w-all", "-M", "-MF", f"{step.output}.d", "-MQ", step.output]))
    return (
        Headers(step.tracer(), listed_folders(command), command).add(read_gcc_depfile(f"{step.output}.d")).tracer.trace
    )


def _bound(step: Step, trace: Trace) -> Trace:
    """nvcc names internal symbols after the source's full path, and a precompiled header holds full paths."""
    trace.folder = step.session.work
    return trace


def _run(
    step: Step, command: list[str], search: SearchPath, list_read: Callable[[], list[str]], *, is_nvcc: bool = False
) -> Headers:
    def trace() -> Headers:
        return Headers(step.tracer(), search, command).add(list_read())

    return run_past_other_caches(step, step.action(command, source_of(command)), search, trace, is_nvcc=is_nvcc)


def _trace_profile_data(tracer: Tracer, output: str, command: list[str]) -> None:
    """No compiler lists the data of an earlier run that it optimises by."""
    usual = (f"{os.path.splitext(output)[0]}.gcda", "default.profdata", "fbdata.afdo")
    for place in (place for word in command for place in _USING_A_PROFILE.findall(word)):
        for path in tracer.list_tree(place) if os.path.isdir(place) else [place] if place else usual:
            tracer.read(path)


def _trace_assembler(step: Step, command: list[str]) -> Trace:
    """Only the GNU assembler can say which files inline assembly read, so the source is compiled once more for it."""
    tracer, listing, scratch = step.tracer(), f"{step.output}.as.d", f"{step.output}.as.o"
    is_clang = any("clang" in os.path.basename(program) for program in step.identities[-1].started)
    flags = [*(["-fno-integrated-as"] if is_clang else []), "-Xassembler", f"--MD={listing}"]
    if step.identities[1:]:  # They are nvcc's and its host compiler's.
        flags = ["-Xcompiler", ",".join(f"'{flag}'" for flag in flags)]
    write_if_changed(listing, "")
    action = step.action([*command, *flags]).with_values({"-o": scratch})
    if step.attempt(action._replace(environment={**action.environment, "CCACHE_DISABLE": "1"}), "listing").status:
        tracer.trace.doubts.append("the files that its inline assembly reads are not known")
    paths = [source_of(command), *filter(os.path.isfile, read_gcc_depfile(listing))]
    for path in (listing, scratch):
        remove(path)
    return Headers(tracer, listed_folders(command), []).add(paths).tracer.trace
