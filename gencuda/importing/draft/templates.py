"""Carries the files that CMake writes as it configures."""

import os
import re

from gencuda.disk.files import read
from gencuda.disk.layout import is_within
from gencuda.importing.cmake.project import CMakeProject
from gencuda.importing.draft.manifest import Draft, Keys, NotCarriedError
from gencuda.resolve.targets.templates import PLACEHOLDER, SWITCH, default_output

_LONGEST_WRITTEN_OUT = 100_000


def configured_files(project: CMakeProject) -> dict[str, tuple[str, list[str]]]:
    """By output of `configure_file`, its template and its options."""
    files = {}
    for call in (call for call in project.calls if call.command == "configure_file" and call.arguments[1:]):
        template = os.path.normpath(os.path.join(call.folder, call.arguments[0]))
        output = project.output_of(call, call.arguments[1])
        if "/CMakeFiles/" not in output:
            file = f"{output}/{os.path.basename(template)}" if os.path.isdir(output) else output
            files[file] = template, call.arguments[2:]
    return files


def written_file(draft: Draft, path: str, name: str, origin: tuple[str, list[str]] | None) -> Keys:
    """The keys of a target that writes the same text as `name`."""
    text = os.fsdecode(draft.project.contents(path))
    template, options = origin or ("", [])
    is_the_projects = template and not draft.wanted.is_generated(template) and draft.is_the_projects(template)
    if is_the_projects and not is_within(template, draft.project.cache["CMAKE_ROOT"]):
        if "COPYONLY" in options:
            return {"command": ["cp", draft.text(template), "$(out)"], "outputs": [name]}
        if (values := _values(os.fsdecode(read(template)), text, only_at="@ONLY" in options)) is not None:
            keys: Keys = {"template": draft.path(template)} | (
                {} if default_output(template) == name else {"outputs": [name]}
            )
            return keys | ({"values": {key: _value(draft, value) for key, value in values.items()}} if values else {})
    if len(text) > _LONGEST_WRITTEN_OUT or re.search("[\0\ud800-\udfff]", text):
        raise NotCarriedError("CMake's own code writes it, and it is too long to write out, or no text")
    return {"text": draft.text(text) or "\n", "outputs": [name]}


def _value(draft: Draft, value: str) -> str:
    return "$(version)" if value == draft.top.get("version") else draft.text(value)


def _values(template: str, result: str, *, only_at: bool) -> dict[str, str] | None:
    """Worked out from what became of each line; None if a value spans lines."""
    values: dict[str, str] = {}
    switched_on: dict[str, str] = {}
    lines, written = template.splitlines(), result.splitlines()
    for line, outcome in zip(lines, written, strict=False):
        if switch := SWITCH.search(line):
            if "#undef" in outcome or (switch[2] and re.search(rf"{re.escape(switch[4])} 0\b", outcome)):
                continue
            switched_on[switch[4]] = "1"
            line = (
                f"{line[: switch.start()]}#{switch[1]}define{switch[3]}{switch[4]}{' 1' * bool(switch[2])}{switch[5]}"
            )
        found = [place for place in PLACEHOLDER.finditer(line) if place[1] or not only_at]
        starts, ends = [0, *(place.end() for place in found)], [*(place.start() for place in found), len(line)]
        pattern = "(.*?)".join(re.escape(line[start:end]) for start, end in zip(starts, ends, strict=True))
        if not (match := re.fullmatch(pattern, outcome)):
            return None
        # Names side by side cannot be told apart, so a line with fewer of them knows better.
        inferred = dict(zip((place[1] or place[2] for place in found), match.groups(), strict=True))
        values = values | inferred if len(found) == 1 else inferred | values
    return switched_on | values if len(lines) == len(written) else None
