"""Lists what a CMake project uses and the importer does not know, since such a thing may have any effect."""

import re
from collections.abc import Iterator

from gencuda.importing.cmake.project import CMakeProject

_SHOWN_BY_COMMANDS = r"""
    COMPILE_\w+ INCLUDE_DIRECTORIES INTERFACE_\w+ LINK_(?!WHAT_YOU_USE)\w+ LINKER_(LANGUAGE|TYPE) LANGUAGE SOURCES
    CUDA_\w+ \w+_(STANDARD(_REQUIRED)?|EXTENSIONS|VISIBILITY_PRESET|(COMPILER|LINKER)_LAUNCHER)
    VISIBILITY_INLINES_HIDDEN POSITION_INDEPENDENT_CODE INTERPROCEDURAL_OPTIMIZATION\w* DEFINE_SYMBOL ENABLE_EXPORTS
    (NO_)?SYSTEM\w* NO_SONAME \w*OUTPUT_(NAME|DIRECTORY)\w* PREFIX SUFFIX \w+_POSTFIX (SO)?VERSION EXCLUDE_FROM_\w+
    (MAP_)?IMPORTED\w* LOCATION\w* GENERATED HEADER_FILE_ONLY EXTERNAL_OBJECT OBJECT_(DEPENDS|OUTPUTS) SYMBOLIC
    \w*PRECOMPILE_HEADERS\w* PCH_\w+ \w*UNITY\w+ \w*RPATH\w* RULE_LAUNCH_\w+ EXPORT_NAME (PUBLIC|PRIVATE)_HEADER
    HEADER_(DIRS|SETS?)\w* CROSSCOMPILING_EMULATOR TEST_(LAUNCHER|INCLUDE_FILES?) FIND_LIBRARY_USE_\w+
    TARGET_SUPPORTS_SHARED_LIBS
"""
_FOR_OTHER_SYSTEMS_OR_FOR_CMAKE = r"""
    (VS|XCODE|MACOSX|OSX|WIN32|WINDOWS|MSVC|PDB|ANDROID|HIP|Fortran|Swift|ISPC|IMPORT|MACHO|AIX|BUNDLE|DLL)_\w+
    FRAMEWORK\w* BUNDLE \w*INSTALL_NAME_DIR GNUtoMS (USE_|\w+_TARGETS_)?FOLDERS? PROJECT_LABEL LABELS JOB_POOL\w*
    \w+_MESSAGES EXPORT_COMPILE_COMMANDS CMAKE_CONFIGURE_DEPENDS ADDITIONAL_(MAKE_)?CLEAN_FILES CLEAN_NO_CUSTOM
    CXX_SCAN_FOR_MODULES STRINGS ADVANCED TYPE VALUE HELPSTRING (SOURCE|BINARY)_DIR (EN|DIS)ABLED_FEATURES
    OPTIMIZE_DEPENDENCIES SKIP_\w+
"""
_KNOWN = re.compile("|".join((_SHOWN_BY_COMMANDS + _FOR_OTHER_SYSTEMS_OR_FOR_CMAKE).split()))
_KNOWN_RULES = re.compile(
    r"\w+_(COMPILER|LINKER)__.*|CUSTOM_COMMAND|phony|CMAKE_SYMLINK_\w+|RERUN_CMAKE|VERIFY_GLOBS|CLEAN\w*|HELP"
)
_OFF = re.compile(r"(?i)|0|off|no|false|.*notfound")


def unknown_parts(project: CMakeProject) -> Iterator[str]:
    """A property that is not one of CMake's own does nothing until a script reads it, and the commands show that."""
    given = [(name.removeprefix("CMAKE_"), value) for name, value in project.given.items() if name[:6] == "CMAKE_"]
    for call in (call for call in project.calls if project.is_its_own(call)):
        words = call.as_written
        if call.command == "set" and words[1:]:
            given.append((words[0].removeprefix("CMAKE_"), words[1]))
        elif call.command == "set_property" and words[0] != "TEST" and "PROPERTY" in words[:-2]:
            given.append((words[words.index("PROPERTY") + 1], words[words.index("PROPERTY") + 2]))
        elif call.command.endswith("_properties") and "PROPERTIES" in words:
            pairs = words[words.index("PROPERTIES") + 1 :]
            given += zip(pairs[::2], pairs[1::2], strict=False)
    for name in dict.fromkeys(name for name, value in given if not _OFF.fullmatch(value)):
        if project.is_cmakes_property(name) and not _KNOWN.fullmatch(name):
            yield f"the property {name}, which gencuda does not know"
    for rule in dict.fromkeys(
        step.rule.partition("__")[0] for step in project.steps.all if not _KNOWN_RULES.fullmatch(step.rule)
    ):
        yield f"the steps of the kind {rule}, which gencuda does not know"
