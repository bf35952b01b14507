"""What is particular to a target that Python imports."""

import keyword
import re
import sysconfig
from collections.abc import Sequence

from gencuda.device.arch import DeviceCode
from gencuda.disk.templates import render
from gencuda.engine.settings import ENTRY_OBJECT
from gencuda.errors import ManifestError, Text, ToolError
from gencuda.manifest.blocks import ALL_LANGUAGES
from gencuda.manifest.versions import numbers
from gencuda.packages.provider import Missing
from gencuda.packages.python.environment import VERSION, python_headers
from gencuda.packages.python.torch import EXTENSION_MACRO
from gencuda.resolve.resolved import Extension, Source, Target
from gencuda.resolve.settings.layers import defines_by_name
from gencuda.resolve.settings.merge import Layer, last, merge
from gencuda.resolve.targets.outlines import Outline

_FIRST_ABI3 = (3, 5)


def resolve_extension(outline: Outline) -> Extension:
    scope, position = outline.scope, outline.declaration.position
    if not (written := last(block.module for block in outline.blocks)):
        raise ManifestError("a Python extension needs 'module'", position, "give the name to import, such as myop._C")
    module = scope.text(written)
    if not all(
        part.isidentifier() and part.isascii() and not keyword.iskeyword(part) for part in module.value.split(".")
    ):
        hint = "write it as after `import`, in ASCII, such as myop._C"
        raise ManifestError(f"'{module.value}' cannot be a module's name", module.position, hint)
    if not scope.toolchain.spec.runs_here:
        raise ManifestError("an extension is built for the Python that runs gencuda, and so for this machine", position)
    abi3 = last(block.abi3 for block in outline.blocks)
    return Extension(module.value, _abi3(scope.text(abi3)) if abi3 else "", f"{outline.generated_folder}/entry.c")


def _abi3(version: Text) -> str:
    if not version.value:
        return ""
    if not re.fullmatch(r"3\.[0-9]{1,2}", version.value) or not _FIRST_ABI3 <= numbers(version.value) <= numbers(
        VERSION
    ):
        message = f"'abi3' takes a version from 3.5 up to this Python's {VERSION}, not '{version.value}'"
        raise ManifestError(message, version.position)
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        raise ManifestError("a free-threaded Python has no stable ABI", version.position, "leave out 'abi3'")
    return version.value


def extension_layers(outline: Outline, extension: Extension, layers: Sequence[Layer]) -> list[Layer]:
    """Defaults, which a manifest may override. `layers` are the target's others."""
    scope = outline.scope
    if isinstance(python := python_headers(scope.toolchain.machine.watcher), Missing):
        raise ToolError(f"Python {python.problem}", outline.declaration.position, python.hint)
    macros = [layer.package.module_macro for layer in layers if layer.package]
    defines = [f"{macro}={extension.name}" for macro in macros if macro]
    if extension.abi3:
        defines.append("Py_LIMITED_API=0x{:02x}{:02x}0000".format(*numbers(extension.abi3)))
    common = Layer(
        system_include_roots=tuple(map(Text, python.include_roots)),
        defines=defines_by_name(tuple(map(Text, defines))),
        visibility=Text("hidden"),
    )
    # Python's own builds define NDEBUG and let signed numbers wrap. torch's tools pass both on, except to CUDA sources.
    like_python = Layer(defines={} if scope.profile in ("debug", "quick") else {"NDEBUG": Text("NDEBUG")})
    if EXTENSION_MACRO in macros:
        like_python = like_python._replace(languages=ALL_LANGUAGES - {"cuda"}, flags={"host": (Text("-fwrapv"),)})
    return [common, like_python]


def entry_point(outline: Outline, target: Target, extension: Extension) -> tuple[Source, str]:
    """Returns the entry point's compile, which has none of the manifest's settings, and its text."""
    layers = [*extension_layers(outline, extension, ()), Layer(flags={"host": (Text("-fPIC"),)})]
    settings = merge(layers, outline.scope.toolchain.compiler("c"), "c", DeviceCode())
    source = Source(extension.entry_source, f"{outline.object_folder}/{ENTRY_OBJECT}", settings, target.position)
    return source, render("python_entry.c.j2", module=extension.module, name=extension.name)
