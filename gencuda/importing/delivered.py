"""Compares the tests, commands and installs of a manifest as it stands with those that an import would write now."""

import os
from collections.abc import Iterator

from gencuda.importing.check import differences_between
from gencuda.resolve.resolved import Project

_FOR_THE_USER_TO_ADD = ("name", "gpu", "gpus", "may_use_a_gpu", "is_googletest", "labels", "alone", "locks", "timeout")
"""These say how a test is run, and not what it runs or what passes."""


def other_differences(fresh: Project, own: Project) -> Iterator[str]:
    """What the manifest has beyond CMake's is the user's affair."""
    tests = {(test.name or target.name): test._asdict() for target in own.targets for test in target.tests}
    for name, test in ((test.name or target.name, test) for target in fresh.targets for test in target.tests):
        if not (ours := tests.get(name)):
            yield f"only CMake has the test {name}"
        elif keys := [
            key for key, value in test._asdict().items() if value != ours[key] and key not in _FOR_THE_USER_TO_ADD
        ]:
            yield f"the test {name} differs in {', '.join(keys)}"
    theirs, commands = _commands(fresh), _commands(own)
    yield from (
        f"CMake makes {name} with another command"
        for name, words in theirs.items()
        if commands.get(name, words) != words
    )
    yield from (f"only CMake makes {name}" for name in sorted(_made(fresh) - _made(own)) if name in theirs)
    installed = _installed(own)
    yield from differences_between((f"the installed {name}" for name in _installed(fresh) if name not in installed), ())


def _made(project: Project) -> set[str]:
    return {os.path.basename(path) for target in project.targets for path in target.artifacts}


def _commands(project: Project) -> dict[str, list[str]]:
    return {
        os.path.basename(target.artifacts[0]): [word.replace(made.out_dir, "") for word in made.command]
        for target in project.targets
        if (made := target.generator)
    }


def _installed(project: Project) -> dict[str, None]:
    installations = [target.installation for target in project.targets if target.installation]
    names = [name for item in installations for _, name in item.files]
    for interface in (item.interface for item in installations if item.interface and item.interface.cmake_package):
        macros = ", ".join(sorted(interface.defines)) or "no macro"
        names.append(f"{interface.cmake_name or 'target'} in {interface.cmake_package}, with {macros}")
    return dict.fromkeys(names)
