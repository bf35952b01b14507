"""What a frontend such as pip calls. Each hook runs in a process of its own, and imports only what it needs."""

import os
from typing import TYPE_CHECKING

from gencuda.backend.reporting import reporting
from gencuda.backend.settings import Given, clients_needed, read_settings
from gencuda.disk.files import write_if_changed

if TYPE_CHECKING:
    from gencuda.backend.distribution import Distribution

_METADATA_READERS = ["pyproject-metadata>=0.9", "packaging>=24.2", "tomli>=1.1; python_version < '3.11'"]


def get_requires_for_build_sdist(config_settings: Given = None) -> list[str]:
    return list(_METADATA_READERS)


@reporting()
def get_requires_for_build_wheel(config_settings: Given = None) -> list[str]:
    from gencuda.backend.compiler import wheels_needed

    request = read_settings(config_settings).request
    return [*_METADATA_READERS, *wheels_needed(request), *clients_needed(request)]


@reporting()
def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Given = None) -> str:
    from gencuda.backend.distribution import read_distribution
    from gencuda.backend.torch_version import with_torch

    request = read_settings(config_settings).request
    return _write_metadata(metadata_directory, with_torch(read_distribution(request), request))


@reporting()
def prepare_metadata_for_build_editable(metadata_directory: str, config_settings: Given = None) -> str:
    from gencuda.backend.distribution import read_distribution

    return _write_metadata(metadata_directory, read_distribution(read_settings(config_settings).request))


def _write_metadata(metadata_directory: str, distribution: "Distribution") -> str:
    for name, contents in distribution.metadata_files().items():
        write_if_changed(os.path.abspath(f"{metadata_directory}/{name}"), contents)
    return distribution.dist_info


@reporting()
def build_wheel(wheel_directory: str, config_settings: Given = None, metadata_directory: str | None = None) -> str:
    from gencuda.backend.wheel import build_wheel

    return build_wheel(wheel_directory, read_settings(config_settings))


@reporting()
def build_editable(wheel_directory: str, config_settings: Given = None, metadata_directory: str | None = None) -> str:
    from gencuda.backend.editable import build_editable

    return build_editable(wheel_directory, read_settings(config_settings))


@reporting()
def build_sdist(sdist_directory: str, config_settings: Given = None) -> str:
    from gencuda.backend.archives import write_sdist
    from gencuda.backend.distribution import read_distribution

    request = read_settings(config_settings).request
    return write_sdist(sdist_directory, read_distribution(request, for_sdist=True), request)


get_requires_for_build_editable = get_requires_for_build_wheel
