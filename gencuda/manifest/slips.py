"""Finds values that are allowed, but that mean something other than what their writer most likely meant."""

import os
import re
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from gencuda.errors import Notice, Text
from gencuda.manifest.blocks import Arguments, Quoted, QuotedValue, Texts
from gencuda.manifest.values import BOOLEANS

may_be_odd_path = re.compile(r"[$~\s;:,{\\]|\*\*|^[-!^]|^(?i:null)$").search
"""Nearly every path is plain, and needs no closer look."""
_is_plain_define = re.compile(r"\w+(=[0-9.]+)?").fullmatch
_is_plain_flag = re.compile(r"-[^\WlLI][\w=.+-]*|--[\w=.+-]+").fullmatch

# The other patterns are compiled when first needed, so that a manifest pays only for the keys that it has.
_FOREIGN_VARIABLE = r"\$ENV\{(?P<env>\w+)\}|\$\{(?P<braced>\w+)(?P<default>:-[^}]*)?\}|\$(?P<bare>[A-Z_][A-Z0-9_]+)"
_LOADER_VARIABLES = ("ORIGIN", "LIB", "PLATFORM")
_CMAKE_VARIABLES = {
    **dict.fromkeys(("CMAKE_CURRENT_SOURCE_DIR", "CMAKE_CURRENT_LIST_DIR", "PROJECT_SOURCE_DIR", "CURDIR"), "dir"),
    "CMAKE_SOURCE_DIR": "root",
    "CMAKE_BUILD_TYPE": "profile",
    "PROJECT_VERSION": "version",
}
_BUILT_IN_VARIABLES = ("dir", "root", "profile", "python", "out", "out_dir")
_NULLS = ("null", "Null", "NULL", "~")
_SEPARATORS = r"[\s;,]+"
_FLAGS_THAT_READ_AS_FILES = ("liberty", "libverbs", "libumad", "libnetdisc")
"""`-liberty` links libiberty."""
_PACKAGES = ("threads", "openmp")
_CMAKE_CUDA_LIBRARIES = {"cudart": "runtime", "cudart_static": "runtime", "cuda_driver": "driver", "toolkit": "runtime"}
_PASSES_ON = r"-X\w+|--[\w-]+-options"
"""An option of nvcc's whose value is a line of options for another tool."""
_NVCC_OPTIONS_WITH_L = ("-lineinfo", "-link", "-lib", "-ldir", "-lto", "-ltoir")
_SCRIPT_OPTION = r"-[eulx]*c|-e"
"""After it, a shell or an interpreter takes a script."""
_SHELL_OPERATORS = (">", ">>", "<", "|", "&&", "||", "2>&1")


def slip(text: Text, message: str, hint: str) -> Notice:
    return Notice("warning", message, text.position, hint)


class Place(NamedTuple):
    """What is known around a value."""

    folder: str
    is_root: bool
    variables: frozenset[str]
    """The names of options, checks and matrix keys."""


def _as_list(words: Iterable[str]) -> str:
    return "[" + ", ".join(f'"{word}"' if re.search(r"^\*|[,\[\]{}]", word) else word for word in words if word) + "]"


def variables(text: Text, place: Place, *, braced_only: bool = False) -> Iterator[Notice]:
    """A shell's, CMake's or Make's way to insert a value."""
    value = text.value
    if "$" in value:
        if re.search(r"\$<[A-Z_$]", value):
            yield slip(text, "CMake's generator expressions are plain text here", "use a `when` block")
        for found in re.finditer(_FOREIGN_VARIABLE, value):
            name = found["env"] or found["braced"] or found["bare"]
            if name not in _LOADER_VARIABLES and not (braced_only and found["bare"]):
                if found["env"] or name not in (*place.variables, *_BUILT_IN_VARIABLES):
                    name = _CMAKE_VARIABLES.get(name) or f"env.{name}{found['default'] or ''}"
                hint = f"write $({name})"
                if name.startswith(("env.CMAKE_", "env.PROJECT_")):
                    hint = "write $(name), with one of `options`, dir or root"
                yield slip(text, f"'{found[0]}' is plain text here, not a variable", hint)
    if "~" in value and not braced_only and re.match(r"(-[IL]|-isystem|-[\w,-]+[=,])?~(/|$)", value):
        yield slip(text, "'~' is plain text here, not the home folder", f"write {value.replace('~', '$(env.HOME)', 1)}")


def null(text: Text) -> Iterator[Notice]:
    if text.value in _NULLS and not isinstance(text, Quoted):
        yield slip(text, f"'{text.value}' is plain text here, not an empty value", "write nothing after the colon")


def path(text: Text, place: Place, key: str) -> Iterator[Notice]:
    value = text.value
    # A name is meant as it stands if it exists, or the folder that its glob starts from does.
    if os.path.lexists(os.path.join(place.folder, value)):
        return
    start = re.split(r"[^/]*[*?]", value)[0]
    if not (start and start != value and re.search(r"[$~]", start) and os.path.lexists(f"{place.folder}/{start}")):
        yield from null(text)
        yield from variables(text, place)
    if re.search(r"[^/\\]\*\*|\*\*[^/\\]", value):
        right = re.sub(r"([^/]*?)\*{2,}([^/]*)", _with_any_depth, value)
        hint = f"write {right}" if right[0] != "*" else f'write "{right}"'
        yield slip(text, "'**' goes into subfolders only where it stands alone between slashes", hint)
    if "$(" in value:
        return
    if found := re.fullmatch(r"(.*)\{([^{}]*,[^{}]*)\}(.*)", value):
        choices = (found[1] + choice + found[3] for choice in found[2].split(","))
        yield slip(text, "braces are plain text in a glob", f"write {_as_list(choices)}")
    if key == "exclude" and re.search(r"\\\.\w+\$?$|^\^|\$$", value):
        yield slip(text, "'exclude' takes globs, not regular expressions", 'write a glob, such as "**/*_test.cu"')
    if value.startswith("!"):
        yield slip(text, "'!' does not negate a pattern", "list the files to leave out under `exclude`")
    words = [re.sub(r"^-(I|L|isystem)", "", word) for word in re.split(r"[\s;,:]+", value)]
    if words != [value] and all(
        re.search(r"[*?]", word) or os.path.lexists(os.path.join(place.folder, word)) for word in words
    ):
        yield slip(text, f"'{value}' is read as one path", f"write {key}: {_as_list(words)}")
    elif re.match(r"-[IL]", value):
        yield slip(text, f"'{key}' takes folders, not flags", f"write {key}: {_as_list(words)}")


def _with_any_depth(found: re.Match[str]) -> str:
    return f"**/{found[1]}*{found[2]}" if found[1] or found[2] else "**"


def defines(texts: Texts, place: Place) -> Iterator[Notice]:
    seen: dict[str, str] = {}
    for text in texts:
        name, _, value = text.value.partition("=")
        if seen.setdefault(name, value) != value and "$(" not in name:
            yield slip(text, f"{name} is defined twice in this list, and the last value wins", "keep one of them")
        if _is_plain_define(text.value):
            continue
        first, *rest = re.split(_SEPARATORS, value.strip())
        others = [word.removeprefix("-D") for word in rest if word]
        if (
            others
            and not isinstance(text, QuotedValue)
            and name.isidentifier()
            and not re.search(r"[\"'({]", re.sub(r"\$\([^()]*\)", "", first))
            and all(re.fullmatch(r"[A-Z_][A-Z0-9_]+|[A-Za-z_]\w*=[^=]+", word) for word in others)
            and not re.fullmatch(r"(unsigned|const|static|int|long|float|double|auto|bool)", first)
            and (any("=" in word for word in others) or (first.isdigit() and "," not in value))
        ):
            hint = f"write defines: {_as_list([f'{name}={first}', *others])}"
            yield slip(text, f"this defines only {name}, as '{value}'", hint)
        if _is_yaml_word(value) and not isinstance(text, Quoted):
            right = f"{name}={int(BOOLEANS[value.lower()])}" if value.lower() in BOOLEANS else name
            hint = f"write {right} (in a mapping, {right.replace('=', ': ') if '=' in right else right + ':'})"
            yield slip(
                text,
                f"{name} is defined as the word '{value}', which #if takes for 0",
                f"{hint}, or put the word in quotes",
            )
        if re.fullmatch(r'\\".*\\"', value):
            hint = f"write '{name}=\"{value[2:-2]}\"'"
            yield slip(text, "no shell reads this, so the backslashes reach the compiler", hint)
        yield from variables(text, place, braced_only=True)


def _is_yaml_word(value: str) -> bool:
    """C++ knows `true` and `false`, and C knows `NULL`."""
    return (value.lower() in BOOLEANS or value in _NULLS) and value not in ("1", "0", "true", "false", "NULL")


def library(text: Text, place: Place, targets: Container[str]) -> Iterator[Notice]:
    """`targets` are the project's own libraries that the name could be mistaken for."""
    value = text.value
    if "/" in value or re.search(r"\.(a|o|so|dylib)\b", value):
        yield from path(text, place, "libs")
        return
    yield from null(text)
    yield from variables(text, place)
    if "$(" in value:
        return
    if re.search(_SEPARATORS, value):
        names = (word.removeprefix("-l") for word in re.split(_SEPARATORS, value))
        yield slip(text, f"'{value}' is read as one library", f"write libs: {_as_list(names)}")
    space, colons, name = value.partition("::")
    if colons and space != "cuda":
        hint = f"write packages: [{space.lower()}], with the name that pkg-config knows"
        if space.lower() in (*_PACKAGES, "mpi"):
            hint = f"write packages: [{space.lower()}]"
        elif space.lower() in ("cuda", "cudatoolkit"):
            hint = f"write cuda::{_CMAKE_CUDA_LIBRARIES.get(name, name)}"
        elif name in targets:
            hint = f"write deps: [{name}]"
        yield slip(text, f"'{value}' is a CMake target's name, and would be linked as -l{value}", hint)
    if value in targets:
        yield slip(
            text, f"'{value}' is a target of this project, which `libs` does not look for", f"write deps: [{value}]"
        )
    if value.lower() in _PACKAGES:
        yield slip(text, f"'{value}' is a package, not a library", f"write packages: [{value.lower()}]")
    if re.match(r"lib\w", value):
        name = value[1:] if value in _FLAGS_THAT_READ_AS_FILES else value[3:]
        yield slip(text, f"the linker would look for lib{value}.so", f"write {name}")


def arguments(given: Arguments, place: Place, *, runs_scripts: bool = False) -> Iterator[Notice]:
    """Finds the slips in a program's arguments that come from expecting a shell."""
    before = ""
    for text in given.items:
        options = text.value.split() if given.lone else [before]
        if runs_scripts and any(re.fullmatch(_SCRIPT_OPTION, option) for option in options):
            return  # The rest is a script, and the arguments for it.
        yield from null(text)
        for word in text.value.split() if given.lone else [text.value]:
            if not (runs_scripts and " " in word):  # That may be a script, which has its own variables.
                yield from variables(Text(word, text.position), place)
            if re.match("[\u2010-\u2015\u2212]", word):
                yield slip(text, f"'{word}' starts with a dash that is not a hyphen", "type the hyphens again")
        words = text.value.split()
        is_line = re.match(r"-[\w-]+ +\S|-[^\"']*\s-[-\w]", text.value) and not given.lone
        if is_line and not re.fullmatch(_PASSES_ON, before) and not re.match(f"({_PASSES_ON})=", text.value):
            yield slip(text, f"'{text.value}' is passed as one argument", f"write {_as_list(words)}")
        before = text.value


def flags(given: Arguments, place: Place, tool: str) -> Iterator[Notice]:
    if all(_is_plain_flag(text.value) for text in given.items):
        return
    words = [
        Text(word, text.position)
        for text in given.items
        for word in (text.value.split() if given.lone else [text.value])
    ]
    # With these, a library is put before the objects on purpose.
    places_libraries = any(re.search(r"whole-archive|as-needed|-u\b|--undefined", word.value) for word in words)
    for word in words:
        value = word.value
        if value.startswith("SHELL:") or re.match(r"-[^\"']*;-", value):
            yield slip(
                word, f"'{value}' is passed as one argument", f"write {_as_list(re.split(r'SHELL:|[; ]', value))}"
            )
        if "$$ORIGIN" in value or (not given.lone and "\\$ORIGIN" in value):
            yield slip(word, "neither Make nor a shell reads this, so $ORIGIN needs no escape", "write $ORIGIN")
        if value.startswith("`"):
            yield slip(
                word, "no shell reads this, so the command is not run", "name a pkg-config package under `packages`"
            )
        is_library = re.fullmatch(r"-l[\w+.-]+", value) and value not in _NVCC_OPTIONS_WITH_L
        if tool in ("cuda", "host", "cxx", "c"):
            if is_library or value.startswith(("-L", "-Wl,")):
                right = {"-l": f"libs: [{value[2:]}]", "-L": f"lib_dirs: [{value[2:]}]"}.get(value[:2])
                hint = f"write {right}" if right else "move it to flags: {link: ...}"
                yield slip(word, f"'{value}' does nothing here: flags under '{tool}' do not reach the link", hint)
            folder = value[2:] if re.match(r"-I[^/$]", value) else ""
            if folder and not place.is_root and os.path.isdir(os.path.join(place.folder, folder)):
                yield slip(word, "a path in a flag does not start at this manifest", f"write include_roots: [{folder}]")
        elif tool == "link" and is_library and not places_libraries:
            message = f"'{value}' would stand before the objects, where the linker may drop it"
            yield slip(word, message, f"write libs: [{value[2:]}]")
    yield from arguments(given, place)


def command(given: Arguments, place: Place) -> Iterator[Notice]:
    """A generator's, a test's or a runner's."""
    # In one string, what stands in quotes is a script or a message.
    words = [
        Text(word, text.position)
        for text in given.items
        for word in (re.sub(r"'[^']*'|\"[^\"]*\"", "", text.value).split() if given.lone else [text.value])
    ]
    for word in words:
        if re.fullmatch(_SCRIPT_OPTION, word.value):
            break
        if word.value in _SHELL_OPERATORS:
            message = f"no shell reads this, so '{word.value}' is passed as an argument"
            yield slip(word, message, "write [sh, -c, 'THE WHOLE COMMAND']")
        if word.value in ("$@", "@OUTPUT@", "$<", "$^", "@INPUT@"):
            hint = "write $(out)" if word.value in ("$@", "@OUTPUT@") else "write the input's name"
            yield slip(word, f"'{word.value}' is plain text here, not a variable", hint)
    yield from arguments(given, place, runs_scripts=True)


def matrix_values(key: Text, values: Texts) -> Iterator[Notice]:
    if len(values) == 1 and re.fullmatch(r"\w+((, *| +|;)\w+)+", values[0].value) and not isinstance(values[0], Quoted):
        hint = f"write {key.value}: {_as_list(re.split(_SEPARATORS, values[0].value))}, or put the value in quotes"
        yield slip(values[0], f"'{values[0].value}' is read as one value", hint)
