"""Describes a configured project as plain data, with the origin of each setting."""

from collections.abc import Iterable
from typing import Any

from gencuda.errors import Text
from gencuda.resolve.resolved import Link, Project, Target
from gencuda.toolchain.interface import Compile
from gencuda.toolchain.machine import FLAG_VARIABLES
from gencuda.toolchain.options import FromEnvironment

Description = dict[str, Any]


def _origin(text: Text) -> str:
    return text.variable if isinstance(text, FromEnvironment) else str(text.position or "built in")


def _placed(texts: Iterable[Text]) -> list[Description]:
    return [{"value": text.value, "origin": _origin(text)} for text in texts]


def _brief(target: Target) -> Description:
    return {
        "label": target.label,
        "type": target.kind.name,
        "origin": str(target.position),
        "toolchain": target.spec.name or "default",
        "artifacts": list(target.products),
        "deps": list(target.needs),
        "test": bool(target.tests),
        "install": bool(target.installation),
    }


def flag_variables(project: Project) -> list[str]:
    """Those of CPPFLAGS, CFLAGS, CXXFLAGS, CUDAFLAGS and LDFLAGS that are set, and apply to some target."""
    one_for_each_toolchain = {target.spec: target for target in project.targets}.values()
    layers = (layer for target in one_for_each_toolchain for layer in target.layers)
    flags = (flag for layer in layers for flags in layer.flags.values() for flag in flags)
    used = {flag.variable for flag in flags if isinstance(flag, FromEnvironment)}
    return [name for name in FLAG_VARIABLES if name in used]


def describe_project(project: Project) -> Description:
    code = project.arches and project.arches.code
    return {
        "name": project.name,
        "version": project.version,
        "root": project.root,
        "profile": project.profile,
        "pipeline": project.pipeline,
        "flag_variables": flag_variables(project),
        "sass": list(map(str, code.sass)) if code else [],
        "ptx": list(map(str, code.ptx)) if code else [],
        "options": [
            {
                "name": name.value,
                "value": ("false", "true")[int(value)] if option.is_boolean else value,
                "choices": [choice.value for choice in option.choices],
                "help": option.help,
                "origin": str(name.position),
            }
            for name, option, _, value in project.options
        ],
        "checks": [
            {
                "name": name.value,
                "value": not complaint,
                "toolchain": toolchain or "default",
                "reason": complaint,
                "origin": str(name.position),
            }
            for name, toolchain, complaint in project.checks
        ],
        "fetched": [
            {"name": item.source.name, "from": str(item), "commit": item.commit, "folder": item.folder}
            for item in project.fetched
        ],
        "targets": list(map(_brief, project.targets)),
    }


def _compile(settings: Compile, sources: list[str]) -> Description:
    return {
        "language": settings.language,
        "sources": sources,
        "sass": list(map(str, settings.code.sass)),
        "ptx": list(map(str, settings.code.ptx)),
        "rdc": settings.rdc,
        "lto": settings.lto,
        "split_compile": settings.split_compile,
        "share_ptx": settings.share_ptx,
        "settings": {
            "std": _placed(filter(None, [settings.std])),
            "include_roots": _placed(settings.include_roots),
            "system_include_roots": _placed((*settings.system_include_roots, *map(Text, settings.toolkit_roots))),
            "defines": _placed(settings.defines),
            "undefines": _placed(settings.undefines),
            **{f"flags.{kind}": _placed(flags) for kind, flags in settings.flags.items()},
        },
    }


def _link(link: Link) -> Description:
    external = [word for library in link.libraries for word in (library.file, *library.arguments) if word]
    return {
        "libraries": [*link.built_libraries, *external],
        "settings": {
            "flags.link": _placed(link.flags),
            "flags.device_link": _placed(link.device_link.flags if link.device_link else ()),
        },
    }


def describe_target(target: Target) -> Description:
    groups: dict[Compile, list[str]] = {}
    for source in target.sources:
        groups.setdefault(source.settings, []).append(source.path)
    return _brief(target) | {
        "compiles": [_compile(*group) for group in groups.items()],
        "link": target.link and _link(target.link),
        "command": target.generator and list(target.generator.command),
    }
