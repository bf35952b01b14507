"""Writes the pkg-config and CMake package files of installed libraries."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from gencuda.emit.templates import render
from gencuda.plans import Interface


def _pkg_config_words(words: Iterable[str]) -> list[str]:
    return [re.sub(r"""([\s\\"'#${}])""", r"\\\1", word) for word in words]


def pkg_config_text(name: str, version: str, interface: Interface) -> str:
    cflags = [
        *(f"-I{root}" for root in interface.include_roots),
        *(f"-D{define}" for define in interface.defines),
        *interface.flags["host"],
    ]
    libraries = [
        f"-l{found[1]}" if (found := re.fullmatch(r"lib(.+)\.(a|so[.0-9]*)", file)) else f"-l:{file}"
        for file in interface.installed_libraries
    ]
    return render(
        "package.pc.j2",
        name=name,
        version=version,
        cflags=_pkg_config_words(cflags),
        libs=_pkg_config_words([*libraries, *interface.link_arguments]),
    )


def _cmake_item(text: str) -> str:
    """One item of a quoted list."""
    return re.sub(r'([\\"$;])', r"\\\1", text)


def _for_languages(languages: str, flag: str) -> str:
    return f"$<$<COMPILE_LANGUAGE:{languages}>:{_cmake_item(flag).replace('>', '$<ANGLE-R>')}>"


def _cmake_properties(interface: Interface) -> dict[str, list[str]]:
    flags = interface.flags
    kinds = (("C,CXX", "host"), ("CXX", "cxx"), ("C", "c"), ("CUDA", "cuda"))
    options = [_for_languages(languages, flag) for languages, kind in kinds for flag in flags[kind]]
    options += [_for_languages("CUDA", "-Xcompiler=" + flag.replace(",", "\\,")) for flag in flags["host"]]
    libraries = [f"${{_gencuda_prefix}}/lib/{_cmake_item(file)}" for file in interface.installed_libraries]
    return {
        "INCLUDE_DIRECTORIES": ["${_gencuda_prefix}/include", *map(_cmake_item, interface.include_roots)],
        "COMPILE_DEFINITIONS": list(map(_cmake_item, interface.defines)),
        "COMPILE_OPTIONS": options,
        "LINK_LIBRARIES": [*libraries, *map(_cmake_item, interface.link_arguments)],
    }


def cmake_texts(package: str, version: str, interfaces: Mapping[str, Interface]) -> dict[str, str]:
    """By file name."""
    targets = {name: _cmake_properties(interface) for name, interface in interfaces.items()}
    return {
        f"{package}Config.cmake": render("Config.cmake.j2", package=package, targets=targets),
        f"{package}ConfigVersion.cmake": render("ConfigVersion.cmake.j2", version=_cmake_item(version)),
    }
