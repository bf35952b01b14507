"""`gencuda import` writes a manifest for what CMake would build, and checks it against CMake's own commands."""

import os
import re
import shlex
from argparse import Namespace

from gencuda.disk.watch import Watcher
from gencuda.errors import ManifestError, UsageError, shown_path, without_credentials
from gencuda.importing.draft.targets import EXTRAS
from gencuda.importing.draft.yaml_text import comment, key_lines
from gencuda.importing.frozen import answers_kept
from gencuda.importing.importer import Import, importing
from gencuda.manifest.document import NAMES, find_manifest, has_manifest, read_document
from gencuda.manifest.load import load_manifest


def run(arguments: Namespace) -> int:
    source, for_cmake = os.path.realpath(arguments.folder), arguments.program_arguments
    if not os.path.isfile(f"{source}/CMakeLists.txt"):
        raise UsageError(f"there is no CMakeLists.txt in {shown_path(source)}", hint="without one, run `gencuda init`")
    if arguments.check:
        return _check(source, for_cmake)
    if has_manifest(source):
        hint = "move it away to import again, or pass --check to compare it with CMake"
        raise UsageError(f"the folder '{shown_path(source)}' already has a manifest", hint=hint)
    if not os.access(source, os.W_OK):
        raise UsageError(f"a manifest cannot be written in {shown_path(source)}")
    with importing(source, for_cmake) as done:
        (counts, differences), left = done.compare_draft(), done.left()
    recorded = (
        key_lines("cmake", {"arguments": [_for_the_manifest(word, source) for word in for_cmake]}) if for_cmake else []
    )
    remarks = [
        line
        for title, items in (("Not carried from CMake:", left), ("Not as in CMake:", differences))
        if items
        for line in ("", comment(title), *(comment(f"- {item}") for item in items))
    ]
    with open(path := f"{source}/{NAMES[0]}", "xb") as file:  # Someone may have written one while CMake ran.
        file.write(os.fsencode("\n".join([*recorded, done.text.removesuffix("\n"), *remarks, ""])))
    print(f"wrote {shown_path(path)}")
    _report(counts, differences, left)
    if answers := answers_kept(done.release.project, done.text):
        print(f"Fixed as CMake found them on this machine, until you make them `checks`: {', '.join(answers)}")
    if unchecked := _unchecked(done):
        print(f"Carried, and not run: {'; '.join(unchecked)}")
    print(f"Next: {_next_step(done, source)}")
    return 1 if differences or left else 0


def _for_the_manifest(argument: str, source: str) -> str:
    """`--check` runs in another folder and on another machine, so a path in the project is spelled from its top."""
    start, value = re.fullmatch(r"(?s)(-D[^=]*=|-C|)(.*)", argument).groups()  # type: ignore[union-attr]
    if os.getcwd() != source and re.search(r"[./]", value) and os.path.exists(value):
        value = os.path.abspath(value)
    return re.sub(rf"{re.escape(source)}(?![\w.+-])", "$(dir)", without_credentials(start + value))


def _check(source: str, more: list[str]) -> int:
    if not (path := find_manifest(source, Watcher())):
        raise ManifestError(
            f"there is no {NAMES[0]} in {shown_path(source)}", hint="write one with `gencuda import cmake`"
        )
    manifest = load_manifest(read_document(path))
    recorded = [text.value.replace("$(dir)", source) for text in manifest.cmake.get("arguments", ())]
    accepted = [text.value for text in manifest.cmake.get("accepted", ())]
    more = [
        _for_the_manifest(word, source).replace("$(dir)", source) if os.path.exists(word.rpartition("=")[2]) else word
        for word in more
    ]
    os.chdir(source)
    with importing(source, [*recorded, *more]) as done:
        counts, differences = done.compare_manifest(any(name.value == EXTRAS for name in manifest.options))
        found = [differences, done.left(with_targets=False)]
    differences, left = ([line for line in lines if not any(text in line for text in accepted)] for lines in found)
    _report(counts, differences, left)
    if differences or left:
        print("hint: change the manifest, or put a part of a line that you accept under `accepted` in its `cmake` key")
    return 1 if differences or left else 0


def _report(counts: str, differences: list[str], left: list[str]) -> None:
    print(counts)
    for title, items in (("Not as in CMake:", differences), ("Not carried:", left)):
        if items:
            print(title, *items, sep="\n  ")


def _unchecked(done: Import) -> list[str]:
    settings = {
        setting for items in done.release.wanted.compiles.values() for item in items for setting in item.settings
    }
    native = ["the arches, since `native` depends on the machine"] * any(item.words == ("native",) for item in settings)
    kinds = (("command", "generated files"), ("test", "tests"), ("install", "installs"))
    return native + [title for key, title in kinds if any(key in keys for keys in done.release.targets.values())]


def _next_step(done: Import, folder: str) -> str:
    finish = "mend the manifest's disabled targets; then " if done.release.broken else ""
    enter = f"cd {shlex.quote(os.path.relpath(folder))} && " if folder != os.getcwd() else ""
    variables = "".join(f"{name}={shlex.quote(value)} " for name, value in done.environment.items())
    # CMake's own build is often in `build`.
    is_taken = os.path.exists(f"{folder}/build") or os.path.exists(f"{folder}/build.ninja")
    return f"{finish}{enter}{variables}gencuda configure {'-B out && ninja -C out' if is_taken else '&& ninja'}"
