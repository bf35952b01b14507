"""Compares what a manifest as it stands tests, makes and installs with what an import would write now."""

import os
from collections.abc import Iterator, Mapping

from gencuda.resolve.resolved import Project

_FOR_THE_USER_TO_ADD = ("name", "gpu", "gpus", "may_use_a_gpu", "is_googletest", "labels", "alone", "locks")
"""These say how a test is run, and not what it runs or what passes."""

Described = dict[str, Mapping[str, object]]
"""For each thing's title in a message, the facts that must agree."""


def other_differences(fresh: Project, own: Project) -> Iterator[str]:
    """Yields a line for each test, made file or installed file that differs, or that only one side has."""
    theirs, ours = _described(fresh), _described(own)
    for title, facts in theirs.items():
        if title not in ours:
            yield f"only CMake has {title}"
        elif keys := [key for key, value in facts.items() if value != ours[title].get(key)]:
            yield f"{title} differs in {', '.join(keys)}"
    yield from (f"only gencuda has {title}" for title in ours if title not in theirs)


def _described(project: Project) -> Described:
    found: Described = {"the project": {"version": project.version}}
    built = {path for target in project.targets for path in (*target.artifacts, *dict(target.written))}

    def origin(path: str) -> str:
        return os.path.basename(path) if path in built else path

    for target in project.targets:
        names = list(map(os.path.basename, target.artifacts))
        for test in target.tests:
            facts = {key: value for key, value in test._asdict().items() if key not in _FOR_THE_USER_TO_ADD}
            found[f"the test {test.name or target.name}"] = facts | {"program": [] if test.command else names[:1]}
        if made := target.generator:
            found[f"the file {names[0]}"] = {"its command": [word.replace(made.out_dir, "") for word in made.command]}
        elif target.link:
            found[f"the target {target.name}"] = {"its file's name": names[0]}
        found |= {
            f"the file {os.path.basename(path)} of {target.name}": {"its text": text} for path, text in target.written
        }
        found |= {
            f"the data {os.path.basename(copy.destination)} of {target.name}": {"its source": origin(copy.source)}
            for copy in target.data
        }
        if installation := target.installation:
            found |= {f"the installed {name}": {"its source": origin(path)} for path, name in installation.files}
            if (interface := installation.interface) and interface.cmake_package:
                title = f"the installed {interface.cmake_name or target.name} in {interface.cmake_package}"
                found[title] = {"its macros": sorted(interface.defines)}
    return found
