"""Reads pyproject.toml."""

import email.parser
import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

from gencuda.backend.dynamic import fill_in_dynamic
from gencuda.backend.python_code import PythonCode
from gencuda.cli.output import report
from gencuda.disk.files import read
from gencuda.errors import ManifestError, ToolError, suggest
from gencuda.manifest.request import Request
from gencuda.resolve.exporting.shipping import Shipping

try:
    from packaging.version import InvalidVersion, Version
    from pyproject_metadata import ConfigurationError, StandardMetadata

    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
except ImportError as missing:
    raise ToolError(
        f"the build backend needs the module {missing.name}",
        hint="for a build without isolation: pip install pyproject-metadata (and tomli, on Python 3.10)",
    ) from None

_TOOL_KEYS = ("packages", "exclude", "include")
_LICENCE = re.compile(r"(?!.*~$)(LICEN[CS]E|COPYING|NOTICE|AUTHORS)")
_ENTRY_POINT = re.compile(r"[\w.]+ *: *[\w.]+ *(\[.*\])?")


class Distribution(NamedTuple):
    folder: str
    metadata: StandardMetadata
    build_requirements: list[str]
    code: PythonCode
    files_read: list[str]
    """Those that `tool.gencuda.dynamic` names."""
    version_of_sdist: str | None

    def request_from(self, request: Request) -> Request:
        return request._replace(wheel=self.libraries, version=self.version_of_sdist)

    @property
    def all_requirements(self) -> list[object]:
        return [*self.build_requirements, *self.metadata.dependencies]

    @property
    def libraries(self) -> str:
        """Returns the wheel's folder for shared libraries and programs."""
        return f"{self.name}.libs"

    @property
    def name(self) -> str:
        """Returns the project's name as it is spelled in the names of files."""
        return self.metadata.canonical_name.replace("-", "_")

    @property
    def stem(self) -> str:
        return f"{self.name}-{self.metadata.version}"

    @property
    def dist_info(self) -> str:
        return f"{self.stem}.dist-info"

    def metadata_files(self) -> dict[str, bytes]:
        """Returns the contents of the wheel's metadata files, by their paths in it."""
        metadata = self.metadata
        files = {"METADATA": bytes(metadata.as_rfc822())}
        licences = _usual_licence_files(self.folder) if metadata.license_files is None else metadata.license_files
        files |= {f"licenses/{path}": read(f"{self.folder}/{path}") for path in licences}
        groups = {"console_scripts": metadata.scripts, "gui_scripts": metadata.gui_scripts, **metadata.entrypoints}
        sections = [
            f"[{group}]\n" + "".join(f"{name} = {value}\n" for name, value in points.items())
            for group, points in groups.items()
            if points
        ]
        if sections:
            files["entry_points.txt"] = "\n".join(sections).encode()
        return {f"{self.dist_info}/{name}": contents for name, contents in files.items()}


def read_distribution(request: Request, *, for_sdist: bool = False) -> Distribution:
    """Reads the current folder's pyproject.toml. That is the folder in which a frontend runs each hook."""
    folder = os.getcwd()
    try:
        table = tomllib.loads(Path("pyproject.toml").read_text("utf-8-sig"))
        if not isinstance(tool := table.get("tool", {}).get("gencuda", {}), dict):
            raise _wrong("tool.gencuda must be a table")
        files_read = fill_in_dynamic(table.get("project"), tool.pop("dynamic", {}))
        metadata = StandardMetadata.from_pyproject(table, folder, allow_extra_keys=False)
    except UnicodeDecodeError as error:
        raise _wrong(f"it, or a file that it names, is not UTF-8: {error}", "save the file as UTF-8") from None
    except (ValueError, ConfigurationError) as error:
        raise _wrong(str(error)) from None
    if other := next((key for key in metadata.dynamic if key != "version"), None):
        hint = "dependencies and optional-dependencies can come from files, under [tool.gencuda.dynamic]"
        raise _wrong(f"project.dynamic lists '{other}', which nothing gives", hint)
    recorded = _version_in_pkg_info(metadata.name) if metadata.dynamic else None
    if metadata.dynamic:
        metadata.version = _version(folder, request, recorded, for_sdist=for_sdist)
    # The older forms of `license` rule out that field, and their files are shipped without it.
    if metadata.license_files is None and (metadata.license is None or isinstance(metadata.license, str)):
        metadata.license_files = _usual_licence_files(folder) or None
    _check_what_an_installer_would(metadata)
    for key, value in tool.items():
        if key not in _TOOL_KEYS:
            raise _wrong(f"unknown key 'tool.gencuda.{key}'", suggest(key, (*_TOOL_KEYS, "dynamic")))
        if not isinstance(value, list) or not all(isinstance(item, str) and item.strip("./ ") for item in value):
            raise _wrong(f"tool.gencuda.{key} takes a list of paths below the project's folder")
    requirements = table.get("build-system", {}).get("requires", [])
    code = PythonCode(folder, metadata.name, tool.get("packages"), tool.get("exclude", []), tool.get("include", []))
    return Distribution(folder, metadata, requirements, code, files_read, recorded and str(metadata.version))


def _usual_licence_files(folder: str) -> list[Path]:
    """Returns the licence files that setuptools ships unasked."""
    names = [name for name in sorted(os.listdir(folder)) if _LICENCE.match(name) and os.path.isfile(name)]
    shipping = Shipping(folder) if names else None
    return [Path(name) for name in names if shipping and shipping.allows(f"{folder}/{name}", folder)]


def _check_what_an_installer_would(metadata: StandardMetadata) -> None:
    for key, scripts in (("scripts", metadata.scripts), ("gui-scripts", metadata.gui_scripts)):
        for name, function in scripts.items():
            if not _ENTRY_POINT.fullmatch(function):
                raise _wrong(f"project.{key}.{name} is '{function}'", "write it as module:function")
    if isinstance(metadata.license, str):
        from packaging.licenses import canonicalize_license_expression

        try:
            canonicalize_license_expression(metadata.license)
        except ValueError:
            raise _wrong(f"project.license is '{metadata.license}'", "use an SPDX expression, such as MIT") from None


def _version_in_pkg_info(name: str) -> str | None:
    """Returns None unless the current folder is an unpacked sdist of this project."""
    fields = email.parser.BytesParser().parsebytes(read("PKG-INFO") if os.path.isfile("PKG-INFO") else b"")
    return fields["Version"] if fields["Name"] == name else None


def _version(folder: str, request: Request, recorded: str | None, *, for_sdist: bool) -> Version:
    """The label after `+` belongs to one build, so an sdist names no tool in it, and a wheel works it out again."""
    from gencuda.resolve.project import project_version

    unknown = (("cuda.", "torch.", "python.") if for_sdist else ()) + (("git.",) if recorded else ())
    try:
        text = project_version(folder, request, report, unknown)
    except ManifestError:
        if not (text := recorded or ""):
            raise
    public, _, label = text.partition("+")
    recorded_public, _, recorded_label = (recorded or "").partition("+")
    label = recorded_label if "?" in label or not label else label
    text = "+".join(filter(None, (recorded_public or public, label)))
    if not text:
        raise _wrong("project.dynamic lists 'version', but the manifest has none", "give gencuda.yaml a `version`")
    try:
        return Version(text)
    except InvalidVersion:
        hint = "write it as 1.2.0, 1.2.0.dev3 or 1.2.0+LABEL"
        raise ManifestError(f"the manifest's version, '{text}', is not one that Python takes", hint=hint) from None


def _wrong(message: str, hint: str = "") -> ManifestError:
    return ManifestError(f"pyproject.toml: {message}", hint=hint)
