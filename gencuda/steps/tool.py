"""Runs one tool and writes its receipt: `OUTPUT FINGERPRINT COMMAND...`. A failure leaves no output, old or new."""

import os
import sys

from gencuda.cache.results import Result, open_cache
from gencuda.disk.files import digest, read, remove
from gencuda.steps import search_path
from gencuda.steps.cached_compiles import CachedCompiles, can_be_cached, compiler_identity, names_its_folder
from gencuda.steps.depfile import read_gcc_depfile, read_nvcc_depfile
from gencuda.steps.headers import Headers
from gencuda.steps.huge_links import far_device_code
from gencuda.steps.inputs import Inputs, Observer
from gencuda.steps.libraries import Linker
from gencuda.steps.processes import run_tool
from gencuda.steps.receipts import Recorder
from gencuda.steps.this_build import CACHED, RAN, WHOLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


class Step:
    def __init__(self, arguments: list[str]) -> None:
        self.output, self.fingerprint, *self.command = arguments
        self.recorder = Recorder(self.output, self.fingerprint)
        self.environment = dict(os.environ)
        self.cached: CachedCompiles | None = None
        remove(self.output)

    def call(self, command: list[str], remedy: "Callable[[bytes], list[str]]" = lambda _: []) -> int:
        """`remedy` reads a failure's output, and may give more arguments with which to try once more."""
        ended = run_tool(self.recorder.build, self.output, command, self.environment)
        if ended.status and (more := remedy(ended.printed)):
            ended = run_tool(self.recorder.build, self.output, [*command, *more], self.environment)
        sys.stderr.buffer.write(ended.printed)
        if ended.status:
            remove(self.output)
            remove(f"{self.output}.d")
        self.result: Result = ended
        return abs(ended.status)

    def finish(self, observer: Observer, inputs: Inputs, *, uses_folder: bool = False) -> int:
        """Adds any other file that an argument names, such as the tool, a response file or a plugin."""
        listed = f"{self.output}.rsp"
        words = (word for word in self.command if not word.startswith("-D") and word not in (self.output, f"@{listed}"))
        for path in {part.removeprefix("@") for word in words for part in (word, *word.replace("=", ",").split(","))}:
            # One that has just changed is taken for something that the tool writes, such as a link map.
            is_old = path[:1] != "-" and os.path.isfile(path) and os.stat(path).st_ctime_ns < self.recorder.started_ns
            if is_old and path != self.output and not observer.is_built(path):
                observer.note_read(inputs, path)
        command = [*self.command, os.fsdecode(read(listed))] if f"@{listed}" in self.command else self.command
        self.recorder.finish(observer, inputs, command, uses_folder=uses_folder)
        return 0

    def compile(
        self, list_read: "Callable[[], list[str]]", search: search_path.SearchPath, *, uses_folder: bool = False
    ) -> int:
        """ccache may hide behind any compiler's name, and knows nothing of where a compile looked in vain."""
        previous = self.recorder.previous
        if previous and not all(map(previous.inputs.was_read, self.recorder.observer().changes(previous.inputs))):
            self.environment["CCACHE_RECACHE"] = "1"
        log = self.environment["CCACHE_STATSLOG"] = f"{self.output}.ccache"
        status = self.call(self.command)
        came_from_ccache = os.path.exists(log) and b"cache_hit" in read(log)
        remove(log)
        if status:
            return status
        observer = self.recorder.observer()
        headers = Headers(observer, list_read(), search, self.command)
        if came_from_ccache and "CCACHE_RECACHE" not in self.environment and headers.read_one_that_is_hidden():
            self.environment["CCACHE_RECACHE"] = "1"
            return self.compile(list_read, search, uses_folder=uses_folder)
        return self.finish_compile(observer, headers.inputs, uses_folder=uses_folder)

    def finish_compile(self, observer: Observer, inputs: Inputs, *, uses_folder: bool) -> int:
        self.finish(observer, inputs, uses_folder=uses_folder or self._names_the_folder())
        if self.cached:
            self.recorder.build.record(self.output, WHOLE, RAN)
            # Otherwise the key would not tell this folder from another.
            if not self._names_the_folder() or names_its_folder(self.command) or observer.work in str(self.command):
                self.cached.store(observer, inputs, self.result)
        return 0

    def _names_the_folder(self) -> bool:
        return names_its_folder(self.command) or os.fsencode(os.getcwd()) in read(self.output)

    def take_from_cache(self, search: search_path.SearchPath) -> bool:
        if not search.description or not can_be_cached(self.command) or not (cache := open_cache(self.recorder.build)):
            return False
        words = [word for word in self.command if word not in (self.output, f"{self.output}.d")]
        folder = os.getcwd() if names_its_folder(words) else ""
        programs = [words[0], search_path.assembler_of(self.recorder.state, self.fingerprint, words[0])]
        key = digest(compiler_identity(cache, words, search, programs), folder, *words)
        source = words[len(words) - words[::-1].index("-c")]  # The rule puts it after the last -c.
        self.cached = CachedCompiles(cache, key, source, [self.output])
        if not (found := self.cached.restore(observer := self.recorder.observer())):
            return False
        sys.stderr.buffer.write(found[1].printed)
        self.recorder.build.record(self.output, WHOLE, CACHED)
        self.finish(observer, found[0], uses_folder=self._names_the_folder())
        return True


def run(arguments: list[str]) -> int:
    step = Step(arguments)
    return step.call(step.command) or step.finish(step.recorder.observer(), Inputs())


def link(arguments: list[str]) -> int:
    step = Step(arguments)
    linker, depfile = Linker(step.recorder.state, step.fingerprint, step.command), f"{step.output}.d"
    listing = ["-Xlinker", f"--dependency-file={depfile}"] if linker.lists_its_inputs else []
    if status := step.call([*step.command, *listing], lambda said: far_device_code(step.recorder.state, said)):
        return status
    observer = step.recorder.observer()
    return step.finish(observer, linker.inputs(observer, depfile))


def compile_with_gcc(arguments: list[str]) -> int:
    step = Step(arguments)
    depfiles = [f"{step.output}.d", f"{step.output}.as.d"] if "--MD" in step.command else [f"{step.output}.d"]
    search = search_path.gcc_search_path(step.recorder.state, step.fingerprint, step.command)
    if step.take_from_cache(search):
        return 0
    return step.compile(lambda: [path for file in depfiles for path in read_gcc_depfile(file)], search)


def precompile(arguments: list[str]) -> int:
    """Never through the cache, since a precompiled header may take a gigabyte."""
    step = Step(arguments)
    search = search_path.gcc_search_path(step.recorder.state, step.fingerprint, step.command)
    return step.compile(lambda: read_gcc_depfile(f"{step.output}.d"), search, uses_folder=True)


def compile_with_nvcc(arguments: list[str]) -> int:
    step = Step(arguments)
    # By default ccache judges a CUDA source by one arch's preprocessed text, and nvcc by its wrapper's time.
    for name in ("CCACHE_NODEPEND", "CCACHE_NODIRECT"):
        step.environment.pop(name, None)
    namespace = step.environment.get("CCACHE_NAMESPACE", step.fingerprint)
    step.environment |= {"CCACHE_DEPEND": "1", "CCACHE_DIRECT": "1", "CCACHE_NAMESPACE": namespace}
    search = search_path.nvcc_search_path(step.recorder.state, step.fingerprint, step.command)
    # nvcc names internal symbols after the source's full path.
    return step.compile(lambda: read_nvcc_depfile(f"{step.output}.d"), search, uses_folder=True)


def compile_with_nasm(arguments: list[str]) -> int:
    step = Step(arguments)

    def list_read() -> list[str]:
        """In a run of its own, because some versions list no includes while they assemble."""
        if step.call([*step.command[:-2], "-w-all", "-M", "-MF", f"{step.output}.d", "-MQ", step.output]):
            raise OSError(0, "nasm could not list its includes", step.output)
        return read_gcc_depfile(f"{step.output}.d")

    return step.compile(list_read, search_path.listed_folders(step.command))
