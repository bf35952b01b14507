"""What a configure is asked to do: the flags of `gencuda configure`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from gencuda.cache.settings import checked_location
from gencuda.errors import UsageError
from gencuda.remote.settings import RECORDED_VARIABLES, checked_address

CUDA_MODES = ("auto", "require", "off")
PIPELINES = ("nvcc", "staged")


class Request(NamedTuple):
    """None means that the flag was not given."""

    arches: str | None = None
    ptx: str | None = None
    strict_arches: bool = False
    profile: str | None = None
    options: Mapping[str, str] = MappingProxyType({})
    nvcc: str | None = None
    cuda_compiler: str | None = None
    host_compiler: str | None = None
    pipeline: str | None = None
    cuda: str | None = None
    sanitize: str | None = None
    launcher: str | None = None
    cache: str | None = None
    remote: str | None = None
    remote_jobs: str | None = None
    remote_platform: str | None = None
    memory: str | None = None
    focus: str | None = None
    """The patterns, one a line."""
    offline: bool = False
    override: Mapping[str, str] = MappingProxyType({})
    """By name of a fetched source, the folder to use instead."""
    export: str | None = None
    """The only libraries to configure, for a linker that is not gencuda's; one a line."""
    for_python: bool = False
    """The build backend or `load` asks. Its Python environment may be a temporary one."""
    wheel: str | None = None
    """To install into a wheel: the folder there that holds the libraries and programs."""
    editable: bool = False
    """The wheel's files are used where they are built, and on this machine alone."""
    version: str | None = None
    """Stands for the root manifest's in an sdist, which has no checkout for a git stamp to come from."""

    @property
    def is_shipped(self) -> bool:
        return bool(self.wheel) and not self.editable

    @property
    def remote_flags(self) -> dict[str, str]:
        """Returns those that were given, each under the name of its variable."""
        flags = zip(RECORDED_VARIABLES, (self.remote, self.remote_jobs, self.remote_platform), strict=True)
        return {name: value for name, value in flags if value}

    def updated(self, newer: Request) -> Request:
        given: dict[str, Any] = {name: value for name, value in newer._asdict().items() if value}
        return self._replace(**given)._replace(
            options={**self.options, **newer.options}, override={**self.override, **newer.override}
        )

    def with_absolute_paths(self) -> Request:
        """A tool's path must still hold when Ninja regenerates from another folder."""

        def absolute(tool: str | None) -> str | None:
            return os.path.abspath(os.path.expanduser(tool)) if tool and "/" in tool else tool

        try:
            cache = self.cache and checked_location(self.cache)
            remote = self.remote and checked_address(self.remote)
        except ValueError as error:
            raise UsageError(str(error)) from None
        override = {name: os.path.realpath(os.path.expanduser(path)) for name, path in self.override.items()}
        return self._replace(
            nvcc=absolute(self.nvcc),
            cuda_compiler=absolute(self.cuda_compiler),
            host_compiler=absolute(self.host_compiler),
            cache=cache,
            remote=remote,
            override=override,
        )
