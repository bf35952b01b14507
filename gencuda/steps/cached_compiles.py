"""Finds a whole compile in the cache without preprocessing, by what earlier compiles of that source read.

A command and a source's bytes lead to a list of candidates. Each names the files that a compile read, with their
digests, and the places where it looked in vain. The one that holds here leads to the result. Its paths are only
looked at, and never written.
"""

import os

from gencuda.cache.results import COMPILES, Cache, Result
from gencuda.disk.files import digest, read
from gencuda.steps.inputs import EXISTS, LARGEST_HASHED, MISSING, Inputs, Observer
from gencuda.steps.search_path import SearchPath

_MOST_CANDIDATES = 16
_BETWEEN_CANDIDATES = "\0\n\0"
_ABSENT = "/"
"""Starts a list of names that a folder lacks, and stands between them."""

_WITH_OTHER_FILES = (
    *("-fprofile", "-fauto-profile", "-fcs-profile", "-fbranch-probabilities", "--coverage", "-coverage"),
    *("-ftest-coverage", "-gsplit-dwarf", "-save-temps", "--save-temps", "-fdump-", "-fstack-usage", "-fcallgraph"),
    *("-fopt-info", "-fsave-optimization", "-foptimization-record", "-ftime-", "-aux-info", "-MJ", "-Wa,-a"),
    *("-fplugin", "-fpass-plugin", "-load", "-specs", "--specs", "-B", "-wrapper", "@", "-fmodule", "-include-pch"),
    *("-fsanitize-ignorelist", "-fsanitize-blacklist", "-fsanitize-coverage-", "-fdiagnostics-format", "-Wp,-M"),
    *("-fdiagnostics-add-output", "-fdiagnostics-set-output", "--serialize-diagnostics", "-Xassembler", "-Xclang"),
)
"""With these a compiler reads or writes files that it does not list."""


def can_be_cached(command: list[str]) -> bool:
    return not any(word.startswith(_WITH_OTHER_FILES) or word.startswith("assembler") for word in command)


def names_its_folder(command: list[str]) -> bool:
    """Whether a host compiler would record the folder that it runs in, perhaps in compressed form."""
    return any(word.startswith(("-g", "-flto")) and word not in ("-g0", "-gencode") for word in command)


def compiler_identity(cache: Cache, command: list[str], search: SearchPath, programs: list[str]) -> str:
    """Covers what a command leaves unsaid: its programs' bytes, their built-in settings, and the processor."""
    parts = [cache.contents_of(path) for path in (*programs, *search.programs) if os.path.isfile(path)]
    if any(word.endswith("=native") for word in command):
        first = os.fsdecode(read("/proc/cpuinfo")).partition("\n\n")[0].split("\n")
        parts += (line for line in first if line.startswith(("model", "flags", "cache size", "CPU ", "Features")))
    return digest(*parts, *search.quoted, search.description.replace(os.getcwd(), ""))


class CachedCompiles:
    """`command_key` covers all but the files that the compile reads."""

    def __init__(self, cache: Cache, command_key: str, source: str, outputs: list[str]) -> None:
        self._cache = cache
        self._command_key = command_key
        self._source = source
        self._outputs = outputs

    def _contents(self, observer: Observer, path: str) -> str:
        """As a receipt has it, but never by the file's time."""
        status = observer.status(path)
        return self._cache.contents_of(path) if status and status.st_size > LARGEST_HASHED else observer.see(path)[1]

    def _list_key(self, observer: Observer) -> str:
        return digest("candidates", self._command_key, self._contents(observer, self._source))

    def restore(self, observer: Observer) -> tuple[Inputs, Result, str] | None:
        """Writes the outputs. Returns their inputs, what was printed, and the key that they were found under."""
        key = self._list_key(observer)
        known = _candidates(self._cache.get_local(key))
        found = self._restore_any(observer, key, known)
        if not found:
            others = [item for item in _candidates(self._cache.get_remote(key, keep=False)) if item not in known]
            self._cache.downloads = 0
            found = self._restore_any(observer, key, others)
        self._cache.count_lookup(COMPILES, is_hit=bool(found))
        if not found:
            return None
        candidate, inputs, result = found
        if known[:1] != [candidate]:
            self._cache.put(key, _listed([candidate, *known]), is_local=True)
        return inputs, result, digest(key, candidate)

    def _restore_any(self, observer: Observer, key: str, candidates: list[str]) -> tuple[str, Inputs, Result] | None:
        for candidate in candidates:
            inputs = self._inputs_if_holding(observer, candidate)
            if inputs and (result := self._cache.restore(digest(key, candidate), self._outputs)):
                return candidate, inputs, result
        return None

    def _inputs_if_holding(self, observer: Observer, candidate: str) -> Inputs | None:
        inputs, fields = Inputs(), candidate.split("\0")
        for path, wanted in zip(fields[::2], fields[1::2], strict=False):
            if wanted.startswith(_ABSENT):
                inputs.absent[path] = set(wanted[1:].split(_ABSENT))
                if not inputs.absent[path].isdisjoint(observer.listing(path)):
                    return None
            elif wanted in (MISSING, EXISTS):
                inputs.files[path] = ("", wanted)
                if not observer.still_holds(path, inputs.files[path]):
                    return None
            elif self._contents(observer, path) == wanted:
                observer.note_read(inputs, path)
            else:
                return None
        return inputs if inputs.was_read(self._source) else None

    def store(self, observer: Observer, inputs: Inputs, result: Result) -> None:
        """Unless the inputs have changed since the compile read them."""
        if not inputs.can_be_cached or observer.changes(inputs):
            return
        fields = {path: self._contents(observer, path) for path in inputs.paths_read()}
        fields = fields | {path: seen[1] for path, seen in inputs.files.items() if path not in fields}
        absent = [(folder, _ABSENT + _ABSENT.join(sorted(names))) for folder, names in sorted(inputs.absent.items())]
        # The project's own files first, since they are the ones that differ.
        pairs = [*sorted(fields.items(), key=lambda pair: (pair[0].startswith("/"), pair[0])), *absent]
        candidate, key = "\0".join(field for pair in pairs for field in pair), self._list_key(observer)
        if observer.unsteady:
            return
        self._cache.store(digest(key, candidate), list(map(read, self._outputs)), result)
        known = _candidates(self._cache.get_local(key))
        others = _candidates(self._cache.get_remote(key, keep=False)) if self._cache.can_upload else []
        self._cache.put(key, _listed([candidate, *others, *known]))


def _candidates(entry: bytes | None) -> list[str]:
    return os.fsdecode(entry).split(_BETWEEN_CANDIDATES)[:_MOST_CANDIDATES] if entry else []


def _listed(candidates: list[str]) -> bytes:
    return os.fsencode(_BETWEEN_CANDIDATES.join(list(dict.fromkeys(candidates))[:_MOST_CANDIDATES]))
