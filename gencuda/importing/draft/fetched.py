"""Carries FetchContent's downloads as fetched sources."""

import itertools
import os

from gencuda.importing.cmake.project import CMakeProject
from gencuda.importing.draft.manifest import Keys


def fetched_sources(project: CMakeProject) -> dict[str, tuple[str, Keys]]:
    """By the folder that CMake downloaded it to, each one's name and entry. A patched one would not be the same."""
    found: dict[str, tuple[str, Keys]] = {}
    for name, *words in (call.arguments for call in project.calls if call.command == "fetchcontent_declare"):
        given = dict(itertools.pairwise(words))
        bases = (f"{project.build}/_deps", project.cache.get("FETCHCONTENT_BASE_DIR", ""))
        folder = next(filter(os.path.isdir, (os.path.join(base, f"{name.lower()}-src") for base in bases)), "")
        algorithm, _, checksum = given.get("URL_HASH", "").partition("=")
        if not folder or "PATCH_COMMAND" in words or folder in found:
            continue
        if "GIT_REPOSITORY" in given:
            found[folder] = name.lower(), {"git": given["GIT_REPOSITORY"], "rev": given.get("GIT_TAG", "master")}
        elif "URL" in given and algorithm == "SHA256":
            found[folder] = name.lower(), {"url": given["URL"], "sha256": checksum.lower()}
    return found
