"""Guesses a manifest from the sources alone, for `gencuda init`."""

import functools
import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from gencuda.disk.templates import render
from gencuda.importing.draft.yaml_text import comment
from gencuda.manifest.languages import LANGUAGE_BY_EXTENSION, is_header
from gencuda.resolve.targets.cycles import dependencies_first
from gencuda.resolve.targets.declarations import folder_name

_STRING_OR_COMMENT = re.compile(r"""("(?:[^"\\\n]|\\.)*"|'\\?.')|//[^\n]*|/\*.*?\*/""", re.DOTALL)
_LIBRARY_BY_HEADER = {
    **{f"{name}.h": name for name in ("cublasLt", "cufft", "curand", "cusparse", "nvrtc", "nvjpeg", "nccl", "cudnn")},
    "cublas_v2.h": "cublas",
    "cusolverDn.h": "cusolver",
    "cusolverSp.h": "cusolver",
}
_MAIN = re.compile(r"\b(?:int|auto)\s+main\s*\([^)]*\)[^;{]*\{")
_INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^">\n]+)', re.MULTILINE)
_EXTERNAL_VARIABLE = re.compile(r"\bextern\s+__(?:device|constant)__[^;{}()]*;")
_DEVICE_FUNCTION = re.compile(r"__device__[^;{}=\[\]#()]*?(\w+)\s*\([^;{}]*\)[\w\s]*([;{])")
_CUDA_ONLY = re.compile(r"\b__global__\s[^;{}#]*\)\s*\{|<<<[^;]*>>>\s*\(")
_TEMPLATE = re.compile(r"^\s*#\s*cmakedefine|^[^\"\n]*@\w+@", re.MULTILINE)
_LOOKED_UP_FROM_OUTSIDE = re.compile(
    r"\b(dlm?open|dlv?sym|RTLD_\w+|__[a-z]+san_\w+|__cyg_profile_\w+)\b"
    r"|\bvoid\s*\*\s*(malloc|calloc|realloc)\s*\([^;{}]*\{"
)
"""Signs that other code finds a program's symbols as it runs: plugins, a sanitizer, or the C library."""
_BESIDE_THE_PRODUCT = re.compile(
    r"(^|/)((unit_?)?tests?|testing|examples?|samples?|demos?|bench(es|marks?)?)/|(^|/)test_[^/]*$|_test\.\w+$", re.I
)
_FOR_ANOTHER_SYSTEM = re.compile(r"(?i)(^|[/_.-])(windows|win32|win64|macos|darwin|osx)([/_.-])")
_GLOBAL_VARIABLE = re.compile(r"(?m)^(?!static|const|inline|using|template|extern)\w[\w \t*:]*[ *](\w+)\s*=")
_ASKS_FOR_LINUX = re.compile(r"(?:\bdefined\s*\(?|#\s*ifdef\s)\s*([A-Z]\w*_LINUX)\b")
_BUILD_SCRIPTS = re.compile(r"(^|/)cmake/", re.I)


def guessed_manifest(folder: str, sources: list[str], headers: list[str]) -> str:
    code = {name: _code(folder, name) for name in (*sources, *headers)}
    includes = {name: _INCLUDE.findall(text) for name, text in code.items()}
    # A source that another file includes is not compiled by itself.
    included = {os.path.basename(path) for paths in includes.values() for path in paths}
    compiled = [name for name in sources if os.path.basename(name) not in included]
    usable = [name for name in compiled if not _is_for_a_build_script(name, code[name])] or compiled
    usable = [name for name in usable if not _FOR_ANOTHER_SYSTEM.search(name)] or usable
    mains = [name for name in usable if _MAIN.search(code[name])]
    product = [name for name in usable if not _BESIDE_THE_PRODUCT.search(name)] or usable
    shared, programs = _divided(usable, product, mains)
    if rivals := _rivals(product, mains, code):
        host = next(name for name in mains if os.path.dirname(name) == os.path.dirname(rivals[0]))
        shared = [name for name in product if name not in rivals and (name == host or name not in mains)]
        programs = {name: [name] for name in rivals} | {name: own for name, own in programs.items() if name != host}
    cuda = {name for name in usable if _is_cuda_in_disguise(name, code[name], includes[name])}
    by_glob = Counter(map(_glob, sources))

    def listed(names: list[str]) -> str:
        plain, disguised = ([name for name in names if (name in cuda) == is_cuda] for is_cuda in (False, True))
        group = [f"{{files: [{_listed(_as_globs(disguised, by_glob))}], language: cuda}}"] if disguised else []
        return ", ".join(filter(None, (_listed(_as_globs(plain, by_glob)), *group)))

    placed = {*shared, *(name for own in programs.values() for name in own)}
    left_out = _as_globs([name for name in compiled if name not in placed], by_glob)
    is_library = set(product).isdisjoint(mains)
    return render(
        "init/existing.yaml.j2",
        include_roots=_listed(_include_roots(includes)),
        defines=", ".join(_macros_for_linux(code)),
        rdc=_calls_across_sources(code, includes),
        libs=", ".join(_libraries(includes, has_cuda=bool(cuda) or any(name.endswith(".cu") for name in shared))),
        is_library=is_library,
        # A library's users need its symbols, and nothing here tells which.
        is_hidden=not is_library and not any(_LOOKED_UP_FROM_OUTSIDE.search(text) for text in code.values()),
        sources=listed(shared),
        programs={name: listed(own) for name, own in zip(_names(list(programs)), programs.values(), strict=True)},
        left_out=[comment(f"- {name}") for name in dict.fromkeys(left_out)],
    )


def _code(folder: str, name: str) -> str:
    with open(os.path.join(folder, name), errors="replace") as file:
        return _STRING_OR_COMMENT.sub(r"\1", file.read())


def _libraries(includes: Mapping[str, list[str]], *, has_cuda: bool) -> list[str]:
    headers = {path for paths in includes.values() for path in paths}
    names = {_LIBRARY_BY_HEADER[header] for header in headers & _LIBRARY_BY_HEADER.keys()}
    if not names and not has_cuda and headers & {"cuda_runtime.h", "cuda_runtime_api.h"}:
        names.add("runtime")
    return [f"cuda::{name}" for name in sorted(names)]


def _macros_for_linux(code: Mapping[str, str]) -> list[str]:
    """Returns names such as APP_OS_LINUX that the code tests and never defines, so that its build must have."""
    text = "\n".join(code.values())
    return sorted(set(_ASKS_FOR_LINUX.findall(text)) - set(re.findall(r"#\s*define\s+(\w+)", text)))


def _is_for_a_build_script(name: str, code: str) -> bool:
    """Tells whether the source is a template, or a probe of a build script's."""
    return bool(".in." in os.path.basename(name) or _TEMPLATE.search(code) or _BUILD_SCRIPTS.search(name))


def _is_cuda_in_disguise(name: str, code: str, includes: list[str]) -> bool:
    is_cxx = LANGUAGE_BY_EXTENSION[os.path.splitext(name)[1]] == "cxx"
    return is_cxx and bool(_CUDA_ONLY.search(code) or any(path.endswith((".cuh", ".cu")) for path in includes))


def _divided(usable: list[str], product: list[str], mains: list[str]) -> tuple[list[str], dict[str, list[str]]]:
    """The sources that all share; and by its main source, each program's own. One program alone has them all."""
    has_main, in_product = set(mains), set(product)
    if not mains or (not mains[1:] and mains[0] in in_product):
        return product, {}
    helpers = defaultdict(list)
    for name in (name for name in usable if name not in has_main and name not in in_product):
        helpers[os.path.dirname(name)].append(name)
    programs = {name: [name, *([] if name in in_product else helpers[os.path.dirname(name)])] for name in mains}
    return [name for name in product if name not in has_main], programs


def _rivals(product: list[str], mains: list[str], code: Mapping[str, str]) -> list[str]:
    """Returns sources that each define the same variable beside one `main`, and so each make a program with it."""
    definers = defaultdict(list)
    for name in (name for name in product if name not in mains):
        for variable in set(_GLOBAL_VARIABLE.findall(code[name])):
            definers[os.path.dirname(name), variable].append(name)
    beside = Counter(map(os.path.dirname, mains))
    return max(
        (names for (folder, _), names in definers.items() if names[2:] and beside[folder] == 1), key=len, default=[]
    )


def _names(mains: list[str]) -> list[str]:
    stems = [os.path.splitext(os.path.basename(name))[0] for name in mains]
    uses = Counter((*stems, "common"))
    names = (stem if uses[stem] == 1 else name.replace("/", "_") for stem, name in zip(stems, mains, strict=True))
    return [_quoted(folder_name(name)) for name in names]


def _calls_across_sources(code: Mapping[str, str], includes: Mapping[str, list[str]]) -> bool:
    """Whether a device function that only sources define is called by a file that includes none of them."""
    if any(map(_EXTERNAL_VARIABLE.search, code.values())):
        return True
    declared, defined_in = set[str](), defaultdict(set)
    for name, text in code.items():
        for function, ending in _DEVICE_FUNCTION.findall(text):
            if ending == ";":
                declared.add(function)
            else:
                defined_in[function].add(name)
    includers = defaultdict(list)
    for name, path in ((name, path) for name, paths in includes.items() for path in paths):
        includers[os.path.basename(path)].append(name)

    @functools.cache
    def files_that_see(source: str) -> set[str]:
        return set(dependencies_first([source], lambda name: includers[os.path.basename(name)]))

    elsewhere = {name for name in declared if defined_in[name] and not any(map(is_header, defined_in[name]))}
    return any(
        function in elsewhere and not any(name in files_that_see(source) for source in defined_in[function])
        for name, text in code.items()
        for function in re.findall(r"\b(\w+)\s*[(<]", _DEVICE_FUNCTION.sub("", text))
    )


def _quoted(text: str) -> str:
    return text if re.fullmatch(r"[\w.][\w./*-]*", text) else json.dumps(text.replace("$(", "$$("), ensure_ascii=False)


def _listed(items: Iterable[str]) -> str:
    return ", ".join(map(_quoted, dict.fromkeys(items)))


def _glob(name: str) -> str:
    return os.path.join(os.path.dirname(name), "*" + os.path.splitext(name)[1])


def _as_globs(wanted: list[str], present: Mapping[str, int]) -> list[str]:
    """Uses a glob for each folder and extension whose files are all wanted. `present` counts those files."""
    taken = Counter(map(_glob, wanted))
    return [_glob(name) if taken[_glob(name)] == present[_glob(name)] else name for name in wanted]


def _include_roots(includes: dict[str, list[str]]) -> list[str]:
    """The folders from which includes resolve that do not resolve beside their own file."""
    by_name = defaultdict(list)
    for name in includes:
        by_name[os.path.basename(name)].append(name)
    roots: set[str] = set()
    for name, paths in includes.items():
        for path in paths:
            if os.path.normpath(os.path.join(os.path.dirname(name), path)) not in includes:
                found = [other for other in by_name[os.path.basename(path)] if f"/{other}".endswith(f"/{path}")]
                roots.update(other[: -len(path)].rstrip("/") or "." for other in found[:1])
    return sorted(roots)
