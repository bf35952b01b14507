"""Drafts the whole manifest."""

import os
import re
from collections import Counter

from gencuda.importing.cmake.project import CMakeTarget
from gencuda.importing.draft.copies import carry_commands_around_the_link, carry_copy
from gencuda.importing.draft.dependencies import Dependencies
from gencuda.importing.draft.generated import Generated
from gencuda.importing.draft.installs import carry_installs
from gencuda.importing.draft.libraries import Libraries
from gencuda.importing.draft.manifest import Draft, Keys, NotCarriedError, add, add_once
from gencuda.importing.draft.settings import Settings
from gencuda.importing.draft.shared_data import settle_data
from gencuda.importing.draft.tests import carry_tests
from gencuda.importing.unknown import unknown_parts
from gencuda.manifest.blocks import LANGUAGES
from gencuda.manifest.kinds import KIND_BY_CMAKE_TYPE, KINDS
from gencuda.manifest.languages import is_header

EXTRAS = "extras"
"""The option that adds the targets which CMake builds only when asked."""
_CTESTS_OWN = re.compile(r"(Continuous|Experimental|Nightly)\w*|uninstall")


def draft_manifest(draft: Draft) -> None:
    wanted, project = draft.wanted, draft.project
    draft.top |= {"name": draft.text(project.cache["CMAKE_PROJECT_NAME"]), "pipeline": "staged"}
    # CMake's own variable would hold the version of a library below, if the project gives none.
    words = next((call.arguments for call in project.calls if call.command == "project"), [])
    draft.top |= {"version": words[words.index("VERSION") + 1]} if "VERSION" in words[:-1] else {}
    draft.top |= {"full_paths": True} if wanted.uses_file_macro else {}
    if any(item.language == "cuda" for items in wanted.compiles.values() for item in items):
        draft.top["device_debug"] = False
    for text in (
        *unknown_parts(project),
        *(f"that CMake runs its tools through `{words}`" for words in wanted.wrappers.values()),
    ):
        draft.leave(text)
    for path in filter(is_header, project.removed):
        draft.leave(f"the removal of {path} by CMake, so a compile may find that header")
    dependencies, generated = Dependencies(wanted), Generated(draft)
    for name, target in wanted.targets.items():
        keys = draft.targets[name] = _outline(draft, target)
        is_headers = target.type == "INTERFACE_LIBRARY"
        public = [] if is_headers else dependencies.public[name]
        # Public ones count first, so where the order needs it they are listed among the others too.
        private = [other for other in dependencies.all[name] if other not in public]
        add(keys, "deps", private if private + public == dependencies.all[name] else dependencies.all[name])
        add(keys, "public.deps", public)
    (libraries := Libraries(draft, dependencies)).carry()
    Settings(draft, dependencies, libraries, generated).place()
    for target in (target for target in wanted.targets.values() if target.link):
        carry_commands_around_the_link(draft, target)
        _carry_device_link(draft, target.name)
    carry_tests(draft, generated)
    carry_installs(draft, generated)
    _carry_other_commands(draft, generated)
    _carry_other_files(draft, generated)
    settle_data(draft)
    _tidy(draft)


def _outline(draft: Draft, target: CMakeTarget) -> Keys:
    compiles, kind = draft.wanted.compiles[target.name], KIND_BY_CMAKE_TYPE[target.type]
    if other := next((item for item in compiles if item.language not in LANGUAGES), None):
        draft.broken[target.name] = f"gencuda does not compile {other.language}"
    forms = {setting.words[0] for item in compiles for setting in item.settings if setting.kind == "type"}
    kind = KINDS[min(forms)] if forms else kind
    keys: Keys = {} if kind.is_program else {"type": kind.name}
    if (file := target.described.get("nameOnDisk")) and file != kind.file_name.format(target.name) and target.link:
        keys["output"] = file
    if kind.is_shared_library:
        short, full = target.properties["SOVERSION"], target.properties["VERSION"]
        keys |= {"soversion": short or full} if (short or full) != full.partition(".")[0] else {}
        keys |= {"library_version": "$(version)" if full == draft.top.get("version") else full} if full else {}
    if target.device_link and not kind.is_linked:
        keys["device_link"] = True
    has_symbols = any(setting.words[:1] == ("-g",) for item in compiles for setting in item.settings)
    if has_symbols and draft.profile == "release" and kind.is_linked and not kind.is_program:
        keys["strip"] = False
    steps = [target.link] if target.link else target.compiles
    if steps and steps[0].outputs[0] not in draft.project.built_by_default:
        keys["enabled"] = f"$({EXTRAS})"
        draft.top["options"] = {EXTRAS: False}
    return keys


def _carry_device_link(draft: Draft, name: str) -> None:
    """gencuda passes on the options of the compiles by itself, so only the others are written."""
    if command := draft.wanted.device_links.get(name):
        read = draft.wanted.toolchain.read_nvcc_command(command[1:])
        compiled = {item.words for compile in draft.wanted.compiles[name] for item in compile.settings}
        options = [
            *read.own,
            *([("-Xptxas", ",".join(read.ptxas))] if read.ptxas and tuple(read.ptxas) not in compiled else []),
        ]
        own = (words for words in options if words not in compiled and "deprecated-gpu" not in words[0])
        add(draft.targets[name], "flags.device_link", (tuple(map(draft.text, words)) for words in own))


def _carry_other_commands(draft: Draft, generated: Generated) -> None:
    """Carries the custom commands whose outputs no compile reads."""
    project = draft.project
    for step in (
        step for step in project.steps.all if step.rule == "CUSTOM_COMMAND" and not generated.is_carried(step)
    ):
        folder, name = os.path.split(step.outputs[0])
        if "/CMakeFiles/" in step.outputs[0]:
            if name in project.targets and not _CTESTS_OWN.fullmatch(name):
                draft.leave("the custom target {}: its command names no output", name)
        elif step.outputs[0] not in project.built_by_default:
            draft.leave("the command for {}, which CMake runs only when asked", step.outputs[0])
        else:
            try:
                target = generated.target_for(step.outputs[0])
            except NotCarriedError as reason:
                draft.leave(str(reason))
                continue
            for user in draft.wanted.targets.values():
                is_beside = user.link and user.type == "EXECUTABLE" and os.path.dirname(user.link.outputs[0]) == folder
                if is_beside and user.link and step.outputs[0] in project.steps.needed_by(user.link.outputs):
                    add_once(draft.targets[user.name], "data", f"$(target.{target})")


def _carry_other_files(draft: Draft, generated: Generated) -> None:
    """Carries or lists the files that CMake writes as it configures, and that no compile reads."""
    project, carried = draft.project, {path for path, _ in draft.generated_as}
    compiles = (item for items in draft.wanted.compiles.values() for item in items)
    # One that a compile reads and that cannot be carried has disabled its target, which says so.
    carried.update(own.words[1] for item in compiles for own in item.settings if own.kind == "generated_header")
    for output, (template, options) in generated.configured.items():
        is_cmakes_own = output.endswith((".pc", ".cmake", ".cmake.in", ".tcl", "CMakeLists.txt"))
        folder, name = os.path.split(output)
        is_copy = "COPYONLY" in options and name == os.path.basename(template)
        if output in carried or is_cmakes_own:
            continue
        if not (is_copy and carry_copy(draft, template, folder)):
            draft.leave("{}, which CMake makes from a template, and which no compile reads", output)
    for call in project.calls:
        if call.command == "file" and call.arguments[0] == "COPY" and "DESTINATION" in call.arguments[:-1]:
            divider = call.arguments.index("DESTINATION")
            destination = project.output_of(call, call.arguments[divider + 1])
            for name in call.arguments[1:divider]:
                path = os.path.normpath(os.path.join(call.folder, name))
                is_read = any(other.startswith(f"{destination}/{os.path.basename(path)}") for other in carried)
                if not is_read and not carry_copy(draft, path, destination):
                    draft.leave(f"the copy of {{}} that CMake makes in {destination}", path)


def _tidy(draft: Draft) -> None:
    targets = draft.targets
    while empty := [
        name for name, keys in targets.items() if keys.keys() == {"type"} and not draft.wanted.compiles.get(name)
    ]:
        for name in empty:
            del targets[name]
        for keys in targets.values():
            for block in (keys.get("public", {}), keys):
                block["deps"] = [name for name in block.get("deps", ()) if name not in empty]
                for key in [key for key in ("deps", "public") if not block.get(key, True)]:
                    del block[key]
    # CMake keeps namesakes in folders of their own.
    files = Counter((keys.get("type"), keys.get("output", name)) for name, keys in targets.items())
    for keys in targets.values():
        if files[keys.get("type"), keys.get("output")] > 1:
            del keys["output"]
    runtimes = [
        targets[name].get("cudart")
        for name, link in draft.wanted.links.items()
        if link.cudart != "none" and name in targets
    ]
    if runtimes[1:] and set(runtimes) == {"shared"}:
        draft.top["cudart"] = "shared"
        for keys in (keys for keys in targets.values() if keys.get("cudart") == "shared"):
            del keys["cudart"]


def disable_broken(draft: Draft) -> None:
    """Disables the targets that cannot be built, and all that need them. They stay there for the user to finish."""
    pending = list(draft.broken)
    while pending:
        name = pending.pop()
        draft.targets.get(name, {})["enabled"] = False
        for other, keys in draft.targets.items():
            deps = (*keys.get("deps", ()), *keys.get("public", {}).get("deps", ()))
            if other not in draft.broken and (name in deps or f"$(target.{name})" in str(keys)):
                draft.broken[other] = f"it needs {name}"
                pending.append(other)
